"""The user's strokes and clicks, held sparsely so that they cost nothing on a slide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.types import Array, Plane


@dataclass(frozen=True, eq=False)
class Marks:
    """Labelled places, in an image's full-resolution coordinates.

    Attributes
    ----------
    points
        N x D: the plane, if the image is a stack, then row and column.
    values
        The class of each, from 1.
    widths
        The side of the square that each covers. A click has width 0.
    """

    points: Array
    values: Array
    widths: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Array) -> "Marks":
        return Marks(self.points[chosen], self.values[chosen], self.widths[chosen])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Marks) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    __hash__ = None  # type: ignore[assignment]

    @classmethod
    def joined(cls, parts: Sequence["Marks"], ndim: int) -> "Marks":
        if len(parts) == 1:
            return parts[0]
        empty = cls(np.empty((0, ndim)), np.empty(0, np.uint8), np.empty(0, np.float32))
        return cls(
            *map(np.concatenate, zip(*(vars(p).values() for p in (empty, *parts)), strict=True))
        )

    def planes(self) -> list[Plane]:
        """The planes that have marks."""
        if self.points.shape[1] == 2:
            return [()] if len(self) else []
        return list(map(tuple, np.unique(self.points[:, :-2], axis=0).astype(int).tolist()))

    def cover(self, places: Array) -> Array:
        """Whether each of the N x D whole-pixel `places` is marked."""
        size = np.maximum(places.max(axis=0), np.rint(self.points).max(axis=0, initial=0)) + 1
        own, asked = (
            np.ravel_multi_index(np.rint(points).astype(np.intp).T, size.astype(np.intp), "clip")
            for points in (self.points, places)
        )
        return np.isin(asked, own)

    def cells(self, plane: Plane, grid: Grid) -> tuple[Array, Array]:
        """The samples of `grid` that the marks of `plane` cover, as N x 2 indices, and values."""
        marks = self[(self.points[:, :-2] == plane).all(axis=1)] if plane else self
        indices, values = grid.to_indices(marks.points[:, -2:]), marks.values
        widths = marks.widths / grid.step
        if len(marks) and widths.max() > 1.001:
            indices, values = _spread(indices, values, widths, grid.shape)
        indices = np.floor(indices + 0.5).astype(np.intp)
        inside = within(indices, grid.shape)
        return indices[inside], values[inside]


def _spread(
    indices: Array, values: Array, widths: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Replace each wide mark near the grid by enough points to hit every sample under it."""
    near = within(indices + widths.max(), tuple(np.add(shape, 2 * widths.max())))
    spread, repeated = [np.empty((0, 2))], [values[:0]]
    for width in np.unique(widths):
        count = max(math.ceil(width - 0.001), 1)
        offsets = (np.indices((count, count)).reshape(2, -1).T + 0.5 - count / 2) * width / count
        chosen = near & (widths == width)
        spread.append((indices[chosen, np.newaxis] + offsets).reshape(-1, 2))
        repeated.append(np.repeat(values[chosen], count**2))
    return np.concatenate(spread), np.concatenate(repeated)


def within(indices: Array, shape: Sequence[float]) -> Array:
    inside = np.ones(len(indices), bool)
    for axis, length in enumerate(shape):
        inside &= (indices[:, axis] >= 0) & (indices[:, axis] < length)
    return inside
