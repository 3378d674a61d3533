"""The tissue that was examined, and sums over squares of it."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely
from scipy.ndimage import map_coordinates

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.shapes import pixels_inside
from napari_pathseg.core.types import Array

# Sums are kept for at most about this many bins, which on a whole slide are 50 µm wide.
_MOST_BINS = 160_000


@dataclass(frozen=True, eq=False)
class CountedArea:
    """`found` says which cells of `grid` are not glass. Only those in both regions count."""

    grid: Grid
    pixel_size_um: float
    found: Array
    examined: Region
    tumour: Region | None = None
    _squares: dict[float, Array] = field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def outline(self) -> shapely.Geometry:
        """Of the part that counts."""
        return self.examined.geometry & (self.tumour or self.examined).geometry

    def holds(self, points: Array) -> Array:
        return self.examined.contains(*points.T) & (self.tumour or self.examined).contains(
            *points.T
        )

    @functools.cached_property
    def mask(self) -> Array:
        outline = shapely.transform(self.outline, self.grid.to_indices)
        mask = self.found & pixels_inside(outline, self.grid.window)
        if self.tumour and self.tumour.tissue:
            mask &= self.tumour.tissue.contains(*self.grid.coordinates())
        return np.asarray(mask)

    @functools.cached_property
    def is_partial(self) -> bool:
        """Whether the tumour's mask has tissue that was skipped as glass."""
        wanted, examined = self.tumour and self.tumour.tissue, self.examined.tissue
        if not (wanted and examined):
            return False
        return bool((wanted.mask & ~examined.contains(*wanted.grid.coordinates())).any())

    @functools.cached_property
    def area_mm2(self) -> float:
        return float(self.binned.sum())

    @functools.cached_property
    def bins(self) -> Grid:
        side = math.ceil(math.sqrt(self.found.size / _MOST_BINS))
        top, left = np.add(self.grid.origin, self.grid.step * (side - 1) / 2).tolist()
        return Grid(self.grid.every(side).shape, (top, left), self.grid.step * side)

    @functools.cached_property
    def binned(self) -> Array:
        """The mm² of tissue in each bin."""
        side = round(self.bins.step / self.grid.step)
        bands = [self.mask[top : top + side].sum(axis=0) for top in range(0, len(self.mask), side)]
        cells = np.add.reduceat(bands, np.arange(0, self.mask.shape[1], side), axis=1)
        return np.asarray(cells * self._cell_mm2)

    def measure_within(self, corners: Array) -> Callable[[Array], float]:
        """The mm² of tissue between any two corners inside these, counting parts of cells."""
        first, last = np.rint(self.grid.to_indices(corners) + 0.5).astype(int).clip(0)
        sums = cv2.integral(self.mask[first[0] : last[0], first[1] : last[1]].astype(np.uint8))

        def area_mm2(inner: Array) -> float:
            rows, columns = (self.grid.to_indices(inner) + 0.5 - first).T
            at = map_coordinates(sums, np.meshgrid(rows, columns), float, order=1, mode="nearest")
            return float((at[0, 0] + at[1, 1] - at[0, 1] - at[1, 0]) * self._cell_mm2)

        return area_mm2

    @property
    def _cell_mm2(self) -> float:
        return (self.grid.step * self.pixel_size_um / 1000) ** 2

    def bins_of(self, points: Array) -> Array:
        """N x 2 indices."""
        indices = np.floor(self.bins.to_indices(points) + 0.5)
        return np.asarray(indices.clip(0, np.subtract(self.bins.shape, 1)), np.intp)

    def histogram(self, points: Array) -> Array:
        """The number of points in each bin."""
        counts = np.zeros(self.bins.shape)
        np.add.at(counts, tuple(self.bins_of(points).T), 1)
        return counts

    def squares(self, area_mm2: float) -> Array:
        """Around each bin of tissue, the least square that holds `area_mm2`, cut at the edges."""
        if area_mm2 not in self._squares:
            centres, sums = np.argwhere(self.binned), cv2.integral(self.binned)
            shape = self.bins.shape
            too_small, enough = (np.full(len(centres), side) for side in (0, 2 * max(shape)))
            while (enough - too_small > 1).any():
                side = (too_small + enough) // 2
                is_enough = _sums(sums, _boxes(centres, side, shape)) >= area_mm2
                too_small, enough = np.where(is_enough, (too_small, side), (side, enough))
            self._squares.clear()
            self._squares[area_mm2] = _boxes(centres, enough, shape)
        return self._squares[area_mm2]


def box_sums(values: Array, boxes: Array) -> Array:
    """For 4 x N boxes: top, left, bottom and right, the last two exclusive."""
    return _sums(cv2.integral(values), boxes)


def _boxes(centres: Array, sides: Array, shape: tuple[int, int]) -> Array:
    first = centres.T - sides // 2
    return np.asarray(np.vstack([first, first + sides]).clip(0, np.tile(shape, 2)[:, np.newaxis]))


def _sums(integral: Array, boxes: Array) -> Array:
    top, left, bottom, right = boxes
    return np.asarray(
        integral[bottom, right]
        - integral[top, right]
        - integral[bottom, left]
        + integral[top, left]
    )
