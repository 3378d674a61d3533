"""The superpixels of all the planes and tiles, put together and numbered through."""

from typing import Any

import numpy as np

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.progress import publish
from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, Plane, Window


class Jigsaw:
    """Takes tiles of `side` pixels, row by row. Several to a plane are kept on disk."""

    def __init__(self, grid: Grid, stack: tuple[int, ...], side: int) -> None:
        self.grid, self.count = grid, 0
        self._edges: dict[Any, Array] = {}
        #: N x 2 superpixels that touch across the side of a tile.
        self.seams = [np.empty((0, 2), np.int32)]
        self._stack, self._planes = stack, list[Array]()
        nothing = Tiled.zeros(grid.shape, np.int32, stack, side)
        self.pyramid = Pyramid(nothing) if side < max(grid.shape) else None

    @property
    def labels(self) -> Array | Pyramid:
        if self.pyramid:
            return self.pyramid
        planes = np.stack(self._planes) if self._stack else self._planes[0]
        return planes.reshape(*self._stack, *self.grid.shape)

    def add(self, plane: Plane, window: Window, labels: Array) -> None:
        """`labels` count from 1, and are renumbered in place."""
        count = int(labels.max())
        if self.count:
            np.add(labels, self.count, out=labels, where=labels > 0)
        self.count += count
        if self.pyramid is None:
            self._planes.append(labels)
            return
        for axis, (own, other) in enumerate((window, window[::-1])):
            before = self._edges.pop((axis, plane, own.start, other.start), None)
            if before is not None:
                pairs = np.column_stack([before, labels.take(0, axis)])
                self.seams.append(np.unique(pairs[pairs.all(axis=1)], axis=0))
            self._edges[axis, plane, own.stop, other.start] = labels.take(-1, axis)
        self.pyramid.put(plane, window, labels)
        publish(self)
