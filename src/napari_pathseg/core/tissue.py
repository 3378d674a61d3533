"""Where a slide has tissue, as a coarse mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class TissueMask:
    """`mask` says which cells of `grid` are worked on. Beyond the grid there is no tissue."""

    mask: Array
    grid: Grid

    def __repr__(self) -> str:
        cells = f"{self.grid.shape} cells of {self.grid.step:g} px"
        return f"TissueMask({self.mask.mean():.1%} of {cells})"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, TissueMask)
            and self.grid == other.grid
            and np.array_equal(self.mask, other.mask)
        )

    def __hash__(self) -> int:
        return hash(self.grid)

    @classmethod
    def of(cls, given: Any, size: tuple[int, int], placement: Placement | None) -> "TissueMask":
        """A Labels layer, or an array of any size that covers an image of `size`."""
        if isinstance(given, TissueMask):
            if (np.array(given.box[2:]) > np.add(size, 2 * given.grid.step)).any():
                raise InputError(f"The tissue mask is of a larger image than this one of {size}.")
            return given
        is_layer = layer_kind(given) == "Labels" and not given.multiscale
        values = given.data if is_layer else given
        if len(getattr(values, "shape", ())) != 2 or 0 in values.shape:
            raise InputError(
                "tissue must be True, False, the value of find_tissue, or a mask of one plane: an "
                "array or a Labels layer."
            )
        shape = values.shape[0], values.shape[1]
        if is_layer and placement:
            grid = _grid_of(Placement.of(given).into(placement.of_axes([-2, -1])), shape)
        else:
            grid = _stretched(shape, size)
        return cls(np.asarray(values) != 0, grid)

    @property
    def box(self) -> list[float]:
        """Top, left, bottom and right of the pixels under the grid."""
        corners = self.grid.to_pixels(np.array([(0, 0), self.grid.shape]) - 0.5) + 0.5
        return list(corners.flat)

    def contains(self, rows: Array, columns: Array) -> Array:
        """Whether each full-resolution coordinate is in tissue. The two arguments broadcast."""
        (row, in_rows), (column, in_columns) = self._cells(rows, 0), self._cells(columns, 1)
        if row.ndim == 2 and column.ndim == 1:
            # A lattice, which is far quicker to pick a side at a time.
            return np.asarray((self.mask[row[:, 0]] & in_rows).take(column, axis=1) & in_columns)
        return np.asarray(self.mask[row, column] & in_rows & in_columns)

    def narrowed(self, corners: Array) -> Array | None:
        """The corners of the tissue that lies between two corners, if there is any."""
        first, last = np.floor(self.grid.to_indices(corners) + 0.5).astype(int)
        (top, left), (bottom, right) = first.clip(0), (last + 1).clip(0)
        found = np.argwhere(self.mask[top:bottom, left:right]) + np.array([top, left])
        if not len(found):
            return None
        own = self.grid.to_pixels(np.array([found.min(axis=0) - 0.5, found.max(axis=0) + 0.5]))
        return np.asarray(own.clip(*corners))

    def _cells(self, pixels: Array, axis: int) -> tuple[Array, Array]:
        cells = np.floor((pixels - self.grid.origin[axis]) / self.grid.step + 0.5).astype(np.intp)
        clipped = cells.clip(0, self.grid.shape[axis] - 1)
        return clipped, clipped == cells


def _grid_of(matrix: Array, shape: tuple[int, int]) -> Grid:
    step, (top, left) = round(float(matrix[0, 0]), 6), matrix[:2, 2].round(6).tolist()
    if step <= 0 or not np.allclose(matrix[:2, :2], step * np.eye(2), atol=1e-3 * abs(step)):
        raise InputError("The tissue layer is turned or stretched against its image. Line them up.")
    return Grid(shape, (top, left), step)


def _stretched(shape: tuple[int, int], size: tuple[int, int]) -> Grid:
    steps = np.divide(size, shape)
    step = float(steps.max())
    if (np.abs(np.divide(size, step) - shape) > 2).any():
        raise InputError(
            f"A tissue mask of shape {shape} does not cover an image of shape {size}. It may be "
            "smaller, but must have the same proportions."
        )
    return Grid(shape, ((step - 1) / 2, (step - 1) / 2), step)
