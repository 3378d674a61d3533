"""An image as an algorithm sees it: one region, at one resolution, from 0 to 1."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid, resample
from napari_pathseg.core.image import SAME_SIZE, Image
from napari_pathseg.core.intensity import IntensityRange
from napari_pathseg.core.progress import report
from napari_pathseg.core.region import Region
from napari_pathseg.core.settings import ImageSettings
from napari_pathseg.core.types import Array, Plane, Window

_MOST_ENLARGEMENT = 8
# Tissues can be told apart at this many µm a pixel. Without a pixel size, a 40x scan is assumed.
_SLIDE_UM, _ASSUMED_UM = 2.0, 0.25
_PATCHES, _PATCH = 24, 96


@dataclass(frozen=True, eq=False)
class View:
    """Reads any window of the working grid. Tiles agree with one another exactly."""

    image: Image
    region: Region
    #: Full-resolution pixels to one working pixel.
    step: float
    intensity: IntensityRange
    #: Which of the image's channels to read, in order. ``None`` is all.
    channels: tuple[int, ...] | None = None

    @functools.cached_property
    def grid(self) -> Grid:
        return Grid.covering(self.region.window, self.step)

    @property
    def pixel_size_um(self) -> float | None:
        """The width of a working pixel."""
        return self.image.pixel_size_um and self.image.pixel_size_um * self.step

    @property
    def is_lazy(self) -> bool:
        """Whether even results on the working grid are too large to compute up front."""
        pixels = math.prod((*self.image.stack, *self.grid.shape))
        return self.image.is_slide and pixels > tiling.ONE_PIECE

    @property
    def tile_side(self) -> int:
        """The side of a tile, in working pixels. Many channels make it smaller."""
        load = max(self.image.n_channels / 3, 1)
        if math.prod(self.grid.shape) * load <= tiling.ONE_PIECE:
            return max(self.grid.shape)
        return tiling.TILE if load < 4 else tiling.TILE // 2

    def sample(self) -> Array:
        """Values from all over the image, as N x channels."""
        if not self.region.tissue:
            return self._scaled(self.image.sample)
        picture, inside = self.patches()
        return np.asarray(picture[inside])

    def patches(self) -> tuple[Array, Array]:
        """Squares from all over a large region, as one picture, and which pixels are in it."""
        side = min(_PATCH, *self.grid.shape)
        extent = self.region.extent(self.grid) or self.grid.window
        lattice = self.grid.crop(extent).every(max(s.stop - s.start for s in extent) // 1024 + 1)
        cells = np.argwhere(self.region.mask(lattice))
        cells = cells if len(cells) else np.array([lattice.shape]) // 2
        random = np.random.default_rng(0)
        centres = self.grid.to_indices(lattice.to_pixels(random.choice(cells, _PATCHES)))
        corners = np.rint(centres - side // 2).clip(0, np.subtract(self.grid.shape, side))
        planes, pictures, inside = list(np.ndindex(self.image.stack)), [], []
        for number, (top, left) in enumerate(corners.astype(int).tolist()):
            window = slice(top, top + side), slice(left, left + side)
            pictures.append(self.read(planes[number * len(planes) // _PATCHES], window))
            inside.append(self.region.mask(self.grid.crop(window)))
        found = np.concatenate(inside)
        return np.concatenate(pictures), found | ~found.any()

    def read(self, plane: Plane, window: Window) -> Array:
        """A window of the working grid, as float32 rows x columns x channels."""
        target = self.grid.crop(window)
        if self.step == 1:
            return self._scaled(self.image.read(plane, Grid(self.image.size).support(target)))
        level = self.image.level_for(self.step)
        shrink = max(int(self.step / self.image.level_step(level) + 1e-6), 1)
        values = np.empty((*target.shape, len(self.channels or range(self.image.n_channels))), "f4")
        # In pieces, since the source of one window may be far larger than memory.
        pieces = tiling.windows(target.shape, max(tiling.TILE // shrink, 1))
        for done, piece in enumerate(pieces):
            report("Reading", done / len(pieces))
            values[piece] = self._resampled(plane, target.crop(piece), level, shrink)
        return values

    def _resampled(self, plane: Plane, target: Grid, level: int, shrink: int) -> Array:
        """Average blocks of `shrink` pixels of a level, then interpolate what remains."""
        step = self.image.level_step(level) * shrink
        rows, columns = (math.ceil(side / shrink) for side in self.image.level_size(level))
        blocks = Grid((rows, columns), ((step - 1) / 2, (step - 1) / 2), step)
        needed = blocks.support(target)
        source = blocks.crop(needed)
        down, across = (slice(side.start * shrink, side.stop * shrink) for side in needed)
        values = self._scaled(self.image.read(plane, (down, across), level))
        missing = np.multiply(source.shape, shrink) - values.shape[:2]
        planes = []
        for channel in np.moveaxis(values, -1, 0):
            whole = np.pad(channel, [(0, missing[0]), (0, missing[1])], mode="edge")
            averaged = cv2.resize(whole, source.shape[::-1], interpolation=cv2.INTER_AREA)
            planes.append(resample(averaged, source, target))
        return np.dstack(planes)

    def _scaled(self, values: Array) -> Array:
        return self.intensity.scaled(values[..., self.channels] if self.channels else values)


def usual_step(image: Image, region: Region, pixels: int) -> float:
    """Halves a region until it has at most so many `pixels`, but a slide not past 2 µm a pixel."""
    if image.stack or not image.is_slide:
        return Grid.fitting(region.window, pixels).step
    coarsest = _SLIDE_UM * (1 + SAME_SIZE) / (image.pixel_size_um or _ASSUMED_UM)
    fitting = Grid.fitting(region.window, tiling.ONE_PIECE).step
    return float(min(fitting, 2 ** max(math.floor(math.log2(coarsest)), 0)))


def working_step(
    image: Image,
    settings: ImageSettings,
    *,
    resolution_um: float | None = None,
    step: float = 1.0,
) -> float:
    """The step that the settings ask for; failing that, `resolution_um`; failing that, `step`."""
    if settings.downsample:
        return settings.downsample
    resolution_um = settings.resolution_um or resolution_um
    if resolution_um is None:
        return step
    if image.pixel_size_um is None:
        raise InputError(
            f"This runs at {resolution_um:g} µm per pixel, but the image's pixel size is unknown. "
            "Set the pixel size (pixel_size_um)."
        )
    ratio = resolution_um / image.pixel_size_um
    if ratio < 1 / _MOST_ENLARGEMENT:
        raise InputError(
            f"The image has {image.pixel_size_um:g} µm per pixel, far too coarse to run at "
            f"{resolution_um:g}. Check the pixel size (pixel_size_um)."
        )
    return 1.0 if abs(ratio - 1) <= SAME_SIZE else ratio
