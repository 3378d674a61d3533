"""Keeping an image's features between fits."""

import math
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.progress import report
from napari_pathseg.core.region import Region
from napari_pathseg.core.types import Array, Plane, Window
from napari_pathseg.core.view import View
from napari_pathseg.selftrain.features import DEEPEST_LEVEL, FeaturePyramid, Palette, halo
from napari_pathseg.selftrain.samples import POOL_SIZE, lattice

# A slide needs room for the tiles that are being segmented too.
_BUDGET_BYTES, _BUDGET_ON_SLIDE = 600 * 2**20, 200 * 2**20


class Tile(NamedTuple):
    """One tile of the working grid, by its plane and its top left pixel."""

    plane: Plane
    top: int
    left: int


class Patch(NamedTuple):
    """The features of a tile and its halo. `corner` is the halo's top left pixel."""

    pyramid: FeaturePyramid
    corner: tuple[int, int]


def make_patch(
    view: View, palette: Palette, plane: Plane, window: Window, deepest: int, finest: bool
) -> Patch:
    """Features that are exact inside `window`, down to level `deepest`."""
    outer, _ = tiling.with_halo(window, halo(deepest), view.grid.shape, align=2**deepest)
    pyramid = FeaturePyramid(view.read(plane, outer), palette, keep_finest=finest)
    return Patch(pyramid, (outer[0].start, outer[1].start))


class FeatureBank:
    """The features of the tiles that have marks. The least recently used are dropped."""

    def __init__(self, view: View, palette: Palette, *, finest: bool) -> None:
        self.view, self.palette, self.finest = view, palette, finest
        self._patches: OrderedDict[Tile, Patch] = OrderedDict()
        self._pools: dict[Tile, tuple[Array, dict[int, Array]]] = {}
        self._marked: dict[Tile, tuple[Array, dict[int, Array]]] = {}

    def emptied(self) -> "FeatureBank":
        return FeatureBank(self.view, self.palette, finest=self.finest)

    def window(self, tile: Tile) -> Window:
        rows, columns = (
            slice(start, min(start + self.view.tile_side, length))
            for start, length in zip(tile[1:], self.view.grid.shape, strict=True)
        )
        return rows, columns

    def split(self, plane: Plane, cells: Array) -> dict[Tile, Array]:
        """Which of the N x 2 `cells` fall in each tile."""
        side = self.view.tile_side
        across = math.ceil(self.view.grid.shape[1] / side)
        numbers = cells[:, 0] // side * across + cells[:, 1] // side
        return {
            Tile(plane, number // across * side, number % across * side): numbers == number
            for number in np.unique(numbers).tolist()
        }

    def cached(self, plane: Plane) -> Patch | None:
        """The features of a whole plane, if it is one tile and they are at hand."""
        whole = self.view.tile_side >= max(self.view.grid.shape)
        return self._patches.get(Tile(plane, 0, 0)) if whole else None

    def marked(self, tile: Tile, cells: Array) -> dict[int, Array]:
        """F x N features, by level, at N x 2 pixels of the working grid."""
        # Remembered, so that a stroke in one tile does not recompute the others.
        if tile not in self._marked or not np.array_equal(self._marked[tile][0], cells):
            self._marked[tile] = cells, self._sample(tile, cells)
        return self._marked[tile][1]

    def pool(self, tile: Tile) -> tuple[Array, dict[int, Array]]:
        """Unlabelled pixels spread over the part of a tile that is in the region.

        Returns their N x D image coordinates, and their features by level.
        """
        if tile not in self._pools:
            grid = self.view.grid.crop(self.window(tile))
            cells = lattice(grid.shape, 20 * POOL_SIZE)
            inside = self.view.region.contains(*grid.to_pixels(cells).T)
            cells = (cells[inside] if inside.any() else cells)[:POOL_SIZE]
            pixels = np.minimum(
                np.rint(grid.to_pixels(cells)), np.subtract(self.view.image.size, 1)
            )
            planes = np.tile(tile.plane, (len(cells), 1))
            places = np.hstack([planes, np.maximum(pixels, 0)]).astype(np.int64)
            self._pools[tile] = places, self._sample(tile, cells + tile[1:])
        return self._pools[tile]

    def central_tile(self, covered: Region) -> Tile:
        """That of the middle of what is `covered`, counting row by row."""
        grid, plane = self.view.grid, tuple(length // 2 for length in self.view.image.stack)
        stride = max(grid.shape) // 512 + 1
        cells = np.argwhere(covered.mask(grid.every(stride))) * stride
        middle = cells[len(cells) // 2] if len(cells) else np.array(grid.shape) // 2
        return next(iter(self.split(plane, middle[np.newaxis])))

    def _sample(self, tile: Tile, cells: Array) -> dict[int, Array]:
        pyramid, corner = self._patch(tile)
        levels = range(0 if self.finest else 1, DEEPEST_LEVEL + 1)
        return {level: pyramid.sample(level, cells - corner) for level in levels}

    def _patch(self, tile: Tile) -> Patch:
        if tile not in self._patches:
            report("Computing features", 0)
            self._patches[tile] = make_patch(
                self.view, self.palette, tile.plane, self.window(tile), DEEPEST_LEVEL, self.finest
            )
        self._patches.move_to_end(tile)
        budget = _BUDGET_ON_SLIDE if self.view.is_lazy else _BUDGET_BYTES
        while (
            len(self._patches) > 1
            and sum(patch.pyramid.nbytes for patch in self._patches.values()) > budget
        ):
            self._patches.popitem(last=False)
        return self._patches[tile]
