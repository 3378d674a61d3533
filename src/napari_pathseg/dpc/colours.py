"""A picture as the planes that superpixels are grown on, with its noise averaged away."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.types import Array

# Hue tells tissues apart better than lightness, which also follows thickness and shadow.
_LAB_WEIGHTS = np.array([1, 1.6, 1.6], np.float32)
# Noise is that of the block at this quantile.
_QUIET, _BLOCK, _MOST_BLOCKS = 0.25, 12, 1500
# Noise is averaged down to this, in units of colour, if a neighbourhood this wide can do that.
_TOLERATED, _WIDEST = 1.7, 3.0
# A channel's range leaves out this share at each end, so that hot pixels do not flatten it.
_RARE, _SAMPLES = 0.002, 250_000
_SPAN, _LEAST_SPAN_IN_NOISE = 100, 12


@dataclass(frozen=True)
class Colours:
    """How values from 0 to 1 become units in which about 2 is a just visible difference."""

    weights: Array
    #: The standard deviation of each plane's noise, in those units.
    noise: Array
    #: The least and the most that each channel counts as. ``None`` is RGB, which becomes CIELAB.
    limits: Array | None = None

    @classmethod
    def of(cls, pictures: Sequence[Array], inside: Array, *, is_rgb: bool) -> "Colours":
        """RGB becomes CIELAB. Other channels are stretched, unless they are only noise."""
        blocks = np.concatenate([_blocks(each, inside) for each in pictures])
        if is_rgb:
            return cls(_LAB_WEIGHTS, _noise(_lab(blocks), blocks) * _LAB_WEIGHTS)
        noise = _noise(blocks, blocks)
        places = np.flatnonzero(inside)
        places = places[:: len(places) // _SAMPLES + 1]
        sample = np.concatenate([each.reshape(inside.size, -1)[places] for each in pictures])
        low, high = np.quantile(sample, [_RARE, 1 - _RARE], axis=0)
        spans = np.maximum(high - low, _LEAST_SPAN_IN_NOISE * noise)
        # A faint channel is raised, but never to more than a hundred times its share.
        spans = spans.clip(max(spans.max() / 100, 1e-4))
        weights = _SPAN / spans / len(spans) ** 0.25
        limits = np.array([low - spans, high + spans], np.float32)
        return cls(weights.astype(np.float32), noise * weights, limits)

    def planes(self, picture: Array) -> Array:
        """Channels x rows x columns. The noisier one is, the wider its pixels are blended.

        Comparing centres with the blend picks the same one as summing their weighted distances
        from the pixel and each neighbour, at a fraction of the cost.
        """
        values = _lab(picture) if self.limits is None else picture.clip(*self.limits)
        values = np.moveaxis(values, -1, 0)
        planes = np.multiply(values, self.weights[:, np.newaxis, np.newaxis], order="C")
        for plane, noise in zip(planes, self.noise, strict=True):
            if noise > _TOLERATED:
                width = min(noise / _TOLERATED / (2 * np.sqrt(np.pi)), _WIDEST)
                cv2.GaussianBlur(plane, (0, 0), max(width, 0.5), dst=plane)
        return np.asarray(planes)

    def brightness(self, picture: Array) -> Array:
        weights = np.full(3, _SPAN / 3, np.float32) if self.limits is None else self.weights
        return np.asarray(picture.reshape(-1, len(weights)) @ weights).reshape(picture.shape[:2])


def _lab(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)


def _blocks(picture: Array, inside: Array) -> Array:
    """Squares from all over the region, as one row of pixels each."""
    if min(inside.shape) < _BLOCK:
        return np.zeros((1, _BLOCK**2, picture.shape[-1]), np.float32)
    middles = inside[_BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
    corners = np.argwhere(middles) if middles.any() else np.zeros((1, 2), int)
    corners = corners[:: len(corners) // _MOST_BLOCKS + 1] * _BLOCK
    corners = np.minimum(corners, np.subtract(inside.shape, _BLOCK))
    rows, columns = corners.T[..., np.newaxis] + np.indices((_BLOCK, _BLOCK)).reshape(2, 1, -1)
    return np.asarray(picture[rows, columns])


def _noise(blocks: Array, stored: Array) -> Array:
    """Of the quieter blocks, since texture is not everywhere and noise is."""
    squares = blocks.reshape(len(blocks), _BLOCK, _BLOCK, -1)
    # Blind to ramps and to straight edges, and white noise keeps its size (Immerkær, 1996).
    residual = np.diff(np.diff(squares, 2, axis=1), 2, axis=2) / 6
    spreads = np.sqrt(np.square(residual).mean(axis=(1, 2)))
    # Blank or burnt-out areas show no noise, whatever the rest has.
    is_live = np.ptp(stored, axis=1).any(axis=1)
    return np.asarray(np.quantile(spreads[is_live | ~is_live.any()], _QUIET, axis=0))
