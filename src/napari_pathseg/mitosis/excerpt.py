"""Part of an image as 8-bit RGB, read once and sampled at several scales."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.grid import Grid, resample
from napari_pathseg.core.image import SAME_SIZE, Image
from napari_pathseg.core.settings import ImageSettings
from napari_pathseg.core.types import Array
from napari_pathseg.core.view import working_step
from napari_pathseg.mitosis.scales import FINE_UM, PATCH, SEEN


@dataclass(frozen=True, eq=False)
class Excerpt:
    """`values` lie on `grid`."""

    values: Array
    grid: Grid

    @classmethod
    def under(cls, image: Image, target: Grid, step: float | None = None) -> "Excerpt":
        """All that `target` covers, with detail down to `step`: by default, the target's own."""
        step = step or target.step
        level = image.level_for(step)
        own = image.level_step(level)
        whole = Grid(image.level_size(level), ((own - 1) / 2, (own - 1) / 2), own)
        # Blocks are averaged from the excerpt's corner, so all excerpts must agree on them.
        first = _factor(own, step)
        block = first * _factor(own * first, target.step)
        rows, columns = (
            slice(max(side.start // block - 1, 0) * block, min(side.stop + 2 * block, length))
            for side, length in zip(whole.support(target), whole.shape, strict=True)
        )
        values = as_rgb(image, image.read((), (rows, columns), level))
        return cls(values, whole.crop((rows, columns))).shrunk(step)

    def shrunk(self, step: float) -> "Excerpt":
        """With blocks of pixels averaged, as far as stays at least as fine as `step`."""
        factor = _factor(self.grid.step, step)
        if factor == 1:
            return self
        values = self.values
        if min(values.shape[:2]) < factor:
            values = np.pad(values, [(0, factor), (0, factor), (0, 0)], mode="edge")
        values = cv2.resize(
            values, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA
        )
        top, left = np.add(self.grid.origin, self.grid.step * (factor - 1) / 2)
        return Excerpt(values, Grid(values.shape[:2], (top, left), self.grid.step * factor))

    def on(self, target: Grid) -> Array:
        """Past the edge, the picture is mirrored."""
        source = self.shrunk(target.step)
        return resample(source.values, source.grid, target, mirror=True)

    def patches(self, centres: Array, step: float) -> Array:
        """N x 101 x 101 x 3, around points in the image's pixels."""
        source = self.shrunk(step)
        cuts = [enlarged(source.on(square_around(centre, SEEN, step))) for centre in centres]
        return np.array(cuts, np.uint8).reshape(-1, PATCH, PATCH, 3)


def enlarged(cut: Array) -> Array:
    return cv2.resize(cut, (PATCH, PATCH), interpolation=cv2.INTER_LINEAR)


def fine_step(image: Image) -> float:
    """The image's pixels to one that stage 2 sees."""
    return working_step(image, ImageSettings(), resolution_um=FINE_UM)


def square_around(centre: Array, side: int, step: float) -> Grid:
    top, left = centre - step * (side - 1) / 2
    return Grid((side, side), (top, left), step)


def as_rgb(image: Image, values: Array) -> Array:
    """An image's stored values, channels last."""
    values = image.intensity.as_bytes(values)
    return np.repeat(values, 3, axis=-1) if image.n_channels == 1 else values


def _factor(own: float, step: float) -> int:
    return max(math.floor(step / own * (1 + SAME_SIZE)), 1)
