"""A large result at several scales, on disk."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.store import Store, pasted
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, Plane, Window

# Small pieces make a screenful quick to read.
_PIECE = 512


def shrink_factors(size: tuple[int, int], shrink: int) -> list[int]:
    """Of the levels of a pyramid, down to one that fits a tile."""
    smaller = max(math.ceil(math.log(max(size) / tiling.TILE, shrink)), 0)
    return [shrink**level for level in range(smaller + 1)]


class Pyramid:
    """The tiles of `source`, and every so many of their pixels. Tiles still to come read as 0.

    The side of the source's tiles must be a power of two.
    """

    def __init__(self, source: Tiled, shrink: int = 2) -> None:
        self.source, self._store, self._is_filled = source, Store(), False
        self.factors = [each for each in shrink_factors(source.size, shrink) if each <= source.side]

    @property
    def levels(self) -> list[Tiled]:
        """Finest first."""
        return [
            dataclasses.replace(
                self._pieces(factor), read=functools.partial(self._read, factor), side=_PIECE * 2
            )
            for factor in self.factors
        ]

    def put(self, plane: Plane, window: Window, values: Array) -> None:
        for factor in self.factors:
            shrunk, (top, left) = values[::factor, ::factor], (s.start // factor for s in window)
            for rows, columns in tiling.windows(shrunk.shape[:2], self._pieces(factor).side):
                if (piece := shrunk[rows, columns]).any():
                    self._store[factor, plane, top + rows.start, left + columns.start] = piece

    def filling(self, first: Any = None) -> Iterator[None]:
        """Compute the tiles, from the point `first` outwards, pausing after each."""
        for plane, window, values in () if self._is_filled else self.source.tiles(first):
            self.put(plane, window, values)
            yield
        self._is_filled = True

    def filled(self) -> "Pyramid":
        for _ in self.filling():
            pass
        return self

    def _pieces(self, factor: int) -> Tiled:
        source = self.source
        rows, columns = (math.ceil(length / factor) for length in source.size)
        side = min(source.side // factor, _PIECE)
        is_wanted = source.is_wanted if factor == 1 else None
        return dataclasses.replace(source, size=(rows, columns), side=side, is_wanted=is_wanted)

    def _read(self, factor: int, plane: Plane, window: Window) -> Array:
        return np.asarray(
            pasted(self._pieces(factor), window, lambda *at: self._store.get((factor, plane, *at)))
        )
