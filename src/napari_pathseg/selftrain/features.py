"""Per-pixel features of colour, stain and texture, as a Gaussian pyramid.

Level ``l`` has one sample every ``2**l`` pixels and sees about that far around it. Its *tone*
features are smoothed colour. Its *texture* features are the smoothed detail that the finer levels
lost. Storing wide features sparsely is what makes them cheap.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from napari_pathseg.core.types import Array

DEEPEST_LEVEL = 7
_TEXTURE_BANDS = 3
_FIRST_TEXTURE_LEVEL = 3
# Optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston, 2001).
_UNMIX = np.linalg.inv([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]]).T.astype("f4")
#: Prior importance of each feature, set on the development cases.
_RGB_TONES = {
    "L": 0.8,
    "a": 0.8,
    "b": 2.5,
    "H": 2.0,
    "E": 0.7,
    "DAB": 0.7,
    "dark": 1.5,
    "pale": 1.0,
}
_RGB_TEXTURES = {"L": 2.0, "a": 0.6, "b": 1.1, "a with L": 1.5}


def halo(level: int) -> int:
    """How far away a pixel can be and still affect features interpolated from `level`."""
    return 4 << level


class Importance(NamedTuple):
    tone: Array
    texture: Array


@dataclass(frozen=True)
class Palette:
    """What counts as dark and pale. It belongs to the model, so tiles and images agree."""

    rgb: bool
    #: Of lightness for RGB; otherwise of each channel.
    mean: tuple[float, ...]
    spread: tuple[float, ...]

    @classmethod
    def of(cls, sample: Array, rgb: bool) -> "Palette":
        values = cv2.cvtColor(sample[np.newaxis], cv2.COLOR_RGB2Lab)[0, :, :1] if rgb else sample
        mean, spread = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        return cls(rgb, tuple(mean.tolist()), tuple(np.where(spread > 1e-9, spread, 1).tolist()))

    @property
    def n_channels(self) -> int:
        return 3 if self.rgb else len(self.mean)

    def standardised(self, planes: Array) -> Array:
        mean, spread = (np.array(v, "f4").reshape(-1, 1, 1) for v in (self.mean, self.spread))
        return np.asarray((planes - mean) / spread)

    def tones(self, planes: Array) -> Array:
        """Tone features of channels x rows x columns. The first `n_channels` carry the texture."""
        if self.rgb:
            colour = np.stack(cv2.split(cv2.cvtColor(cv2.merge(list(planes)), cv2.COLOR_RGB2Lab)))
            stains = np.tensordot(-_UNMIX, np.log(np.maximum(planes, 0) + 0.02), 1)
            plain, brightness = [colour, stains], self.standardised(colour[:1])
        else:
            brightness = self.standardised(planes)
            plain = [brightness * 20]  # About the spread of Lab, which the floors below assume.
        # Smoothed, these become the shares of dark and of pale pixels nearby.
        return np.concatenate(
            [*plain, np.tanh(-2 * (brightness + 1)), np.tanh(2 * (brightness - 1))]
        )

    def importance(self, level: int) -> Importance:
        """The prior weight of each of a level's features."""
        if self.rgb:
            tone, band = list(_RGB_TONES.values()), list(_RGB_TEXTURES.values())
        else:
            tone = np.repeat([4, 2.5, 2.5], self.n_channels) / self.n_channels
            band = [4 / self.n_channels] * self.n_channels
        bands = min(level - 1, _TEXTURE_BANDS)
        texture = [_RGB_TEXTURES["L"], *band * bands] if level >= _FIRST_TEXTURE_LEVEL else []
        return Importance(np.array(tone), np.array(texture))

    def by_channel(self, level: int, values: Array) -> Array:
        """For each of a level's features, the value of its channel. Not for RGB."""
        tone, texture = map(len, self.importance(level))
        # The first texture belongs to all the channels together.
        textures = [values.mean(), *np.resize(values, texture - 1)] if texture else []
        return np.concatenate([np.resize(values, tone), textures])


class FeaturePyramid:
    """The features of one window of an image. Levels are made when first needed."""

    def __init__(self, pixels: Array, palette: Palette, *, keep_finest: bool = False) -> None:
        self._palette = palette
        planes = np.ascontiguousarray(np.moveaxis(pixels, -1, 0))
        grey = (
            planes.mean(axis=0) * 100 if palette.rgb else palette.standardised(planes).mean(0) * 20
        )
        # Until a level is finished, its texture stays linear so that it can be averaged further.
        self._tones = {1: palette.tones(_halved(planes))}
        self._textures = {1: _halved(np.abs(_detail(grey[np.newaxis])))}
        self._levels = {0: palette.tones(planes)} if keep_finest else {}

    @property
    def nbytes(self) -> int:
        # Deeper levels add about as much again, whether or not they exist yet.
        return 2 * self._tones[1].nbytes + (self._levels[0].nbytes if 0 in self._levels else 0)

    def level(self, level: int) -> Array:
        """Features x rows x columns: the tones, then the textures."""
        if level not in self._levels:
            for finer in range(max(self._tones), level):
                self._deepen(finer)
            tones = self._tones[level]
            self._levels[level] = (
                np.concatenate([tones, self._finished(self._textures[level])])
                if level >= _FIRST_TEXTURE_LEVEL
                else tones
            )
        return self._levels[level]

    def sample(self, level: int, points: Array) -> Array:
        """Features x N at N x 2 pixel positions, by the cubic B-spline of ``cv2.pyrUp``."""
        planes = self.level(level)
        cell, offset = np.divmod(points.T / 2**level, 1)
        if level <= 1:
            taps, weights = np.arange(2), np.stack([1 - offset, offset], axis=1)
        else:
            taps = np.arange(-1, 3)
            gap = np.abs(offset[:, np.newaxis] - taps[:, np.newaxis])
            weights = np.where(gap < 1, 2 / 3 - gap**2 * (1 - gap / 2), (2 - gap) ** 3 / 6)
        rows, columns = (
            np.clip(start.astype(np.intp) + taps[:, np.newaxis], 0, length - 1)
            for start, length in zip(cell, planes.shape[1:], strict=True)
        )
        flat = (rows[:, np.newaxis] * planes.shape[2] + columns).reshape(-1, len(points))
        both = (weights[0][:, np.newaxis] * weights[1]).reshape(flat.shape).astype("f4")
        gathered = planes.reshape(len(planes), -1).take(flat, axis=1)
        return np.asarray(np.einsum("ftn,tn->fn", gathered, both))

    def _deepen(self, finer: int) -> None:
        tones, textures = self._tones[finer], [self._textures[finer]]
        if finer <= _TEXTURE_BANDS:
            detail = _detail(tones[: self._palette.n_channels])
            textures.append(np.abs(detail))
            if self._palette.rgb:
                # Whether the dark specks are redder or bluer than what surrounds them.
                textures.append(detail[1:2] * np.sign(detail[:1]))
        self._textures[finer + 1] = np.concatenate([_halved(part) for part in textures])
        self._tones[finer + 1] = _halved(tones)

    def _finished(self, textures: Array) -> Array:
        finished = np.log(np.abs(textures) + 0.1)
        if self._palette.rgb:
            finished[4::4] = textures[4::4] / (textures[1::4] + 0.5)
        return np.asarray(finished)


def _halved(planes: Array) -> Array:
    coarser = np.empty((len(planes), *((side + 1) // 2 for side in planes.shape[1:])), np.float32)
    for plane, target in zip(planes, coarser, strict=True):
        cv2.pyrDown(plane, target, borderType=cv2.BORDER_REFLECT)
    return coarser


def _detail(planes: Array) -> Array:
    detail = np.empty_like(planes)
    for plane, target in zip(planes, detail, strict=True):
        np.subtract(
            plane, cv2.GaussianBlur(plane, (5, 5), 0, borderType=cv2.BORDER_REFLECT), target
        )
    return detail
