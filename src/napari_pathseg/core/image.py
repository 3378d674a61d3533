"""The image model: every input becomes an `Image`."""

import functools
import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.intensity import IntensityRange
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.tiling import ONE_PIECE
from napari_pathseg.core.types import AnyArray, Array, Plane, Window

#: Limits, far above any real slide, that make a damaged header fail at once.
LONGEST_SIDE = 1_000_000
MOST_CHANNELS = 256
#: Scanners of one nominal magnification differ by this share; resampling for that only blurs.
SAME_SIZE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """A picture, a stack or a slide.

    Attributes
    ----------
    levels
        The pyramid, finest first, colour last. A plain picture has one level.
    axes
        A letter an axis: any stack axes, ``YX``, then ``S`` for RGB or RGBA samples, ``C`` for
        other channels, or nothing for grey.
    pixel_size_um
        ``None`` where unknown. For pixels that are not square, the side of a square as large.
    """

    levels: tuple[AnyArray, ...]
    axes: str
    pixel_size_um: float | None = None
    channel_names: tuple[str, ...] = ()
    path: Path | None = None
    #: Where the layer that this came from lies in napari's world.
    placement: Placement | None = None

    def __post_init__(self) -> None:
        data = self.levels[0]
        if np.dtype(data.dtype).kind not in "buif":
            raise InputError(f"The image holds {data.dtype} values. It must hold real numbers.")
        require_sane_size(self.size)
        if not 0 < self.n_channels <= MOST_CHANNELS:
            raise InputError(
                f"The image has {self.n_channels} channels and the limit is {MOST_CHANNELS}. "
                f"Check channel_axis against its shape, {data.shape}."
            )

    def __repr__(self) -> str:
        data = self.levels[0]
        return (
            f"Image(shape={data.shape}, axes={self.axes!r}, dtype={data.dtype}, "
            f"levels={len(self.levels)}, pixel_size_um={self.pixel_size_um})"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the colour axis."""
        return tuple(self.levels[0].shape[: self.axes.index("X") + 1])

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns at full resolution."""
        return self.level_size(0)

    @property
    def stack(self) -> tuple[int, ...]:
        return self.shape[:-2]

    @property
    def is_rgb(self) -> bool:
        return self.axes.endswith("S")

    @property
    def n_channels(self) -> int:
        """Channels that carry signal; alpha does not count."""
        return {"X": 1, "S": 3}.get(self.axes[-1]) or int(self.levels[0].shape[-1])

    @property
    def is_slide(self) -> bool:
        """Whether it is both large and not in memory, so that results must be lazy too."""
        return math.prod(self.shape) > ONE_PIECE and not isinstance(self.levels[0], np.ndarray)

    def level_size(self, level: int) -> tuple[int, int]:
        rows, columns = self.levels[level].shape[len(self.stack) :][:2]
        return rows, columns

    def level_step(self, level: int) -> float:
        """Full-resolution pixels to one pixel of `level`."""
        longer = int(np.argmax(self.size))
        length, level_length = self.size[longer], self.level_size(level)[longer]
        # A level's size was rounded, so the ratio of sizes only approximates a whole factor.
        whole = round(length / level_length)
        return float(whole) if abs(length / whole - level_length) < 1 else length / level_length

    def level_for(self, step: float) -> int:
        """The coarsest level that is at least as fine as `step`."""
        levels = range(len(self.levels))
        return max((n for n in levels if self.level_step(n) <= step * (1 + SAME_SIZE)), default=0)

    def read(self, plane: Plane, window: Window, level: int = 0) -> Array:
        """Stored values as rows x columns x channels."""
        values = np.asarray(self.levels[level][(*plane, *window)])
        return np.atleast_3d(values)[..., : self.n_channels]

    @functools.cached_property
    def sample(self) -> Array:
        """Stored values spread over the image, as N x channels."""
        return spread_sample(self.levels[0], len(self.shape))[:, : self.n_channels]

    @functools.cached_property
    def intensity(self) -> IntensityRange:
        """Decided once for the whole image, so that tiles and planes agree."""
        data = self.levels[0]
        if data.dtype == np.uint8:
            return IntensityRange(0, 255)
        if self.is_slide:
            # The patches of the sample can miss sparse signal, which a small level still shows.
            seen = [self.sample]
            if math.prod(self.level_size(-1)) <= ONE_PIECE and len(self.levels) > 1:
                coarse = spread_sample(self.levels[-1], len(self.shape))[:, : self.n_channels]
                if coarse.max() > self.sample.max():
                    seen.append(coarse)
            return IntensityRange.of(np.concatenate(seen))
        values = np.asarray(data)
        return IntensityRange.of(values[..., :3] if self.is_rgb else values)

    @functools.cached_property
    def fingerprint(self) -> str:
        """Identifies the pixels: all of them, or a sample if there are very many."""
        whole = math.prod(self.shape) <= ONE_PIECE
        values = np.asarray(self.levels[0]) if whole else self.sample
        values = values[..., :3] if self.is_rgb else values
        digest = hashlib.sha256(repr(tuple(map(int, self.shape))).encode())
        digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)
        return digest.hexdigest()


def require_sane_size(size: tuple[int, int]) -> None:
    if min(size) < 1 or max(size) > LONGEST_SIDE:
        raise InputError(
            f"The image has shape {size}. Each side must have 1 to {LONGEST_SIDE:,} pixels."
        )


def spread_sample(data: AnyArray, spatial_axes: int) -> Array:
    """Up to a few hundred thousand pixels from all over `data`, as N x channels."""
    *stack, rows, columns = data.shape[:spatial_axes]
    count = math.prod(stack)
    planes = [np.unravel_index(i, stack) if stack else () for i in _evenly(count, 4)]
    if rows * columns <= ONE_PIECE:
        stride = math.ceil(math.sqrt(rows * columns / 65_536))
        patches = [np.asarray(data[plane])[::stride, ::stride] for plane in planes]
    else:
        # Striding would decode every tile of a slide; patches decode only a few.
        patches = [
            np.asarray(data[(*plane, slice(top, top + 48), slice(left, left + 48))])
            for plane in planes
            for top in _evenly(rows, 6)
            for left in _evenly(columns, 6)
        ]
    return np.concatenate([p.reshape(p.shape[0] * p.shape[1], -1) for p in patches])


def _evenly(length: int, count: int) -> list[int]:
    return sorted({int((index + 0.5) * length / count) for index in range(count)})
