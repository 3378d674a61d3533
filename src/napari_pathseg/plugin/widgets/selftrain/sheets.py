"""The layers of strokes on a slide, where one layer cannot be both wide and fine."""

import math
from collections.abc import Iterator

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.types import Array
from napari_pathseg.selftrain.marks import Marks

# A layer is fine enough if the view is an eighth of a new layer's side across, in its cells.
_VIEWS_TO_A_SIDE = 8
#: In pieces of 4096 x 4096. Graphics cards show no larger layer in full.
_MOST_PAINTABLE = 16
_MOST_SHEETS = 32


def serves(grid: Grid, view: Array, finest: float) -> bool:
    """Whether a layer covers the two corners of `view`, in as much detail as is of use."""
    first, last = grid.to_indices(view - 0.5)
    covers = (first > -1.5).all() and (last < np.add(grid.shape, 0.5)).all()
    is_fine = grid.step <= finest or (last - first).max() * _VIEWS_TO_A_SIDE >= tiling.TILE
    return bool(covers and is_fine)


def around(view: Array, size: tuple[int, int], finest: float) -> Grid:
    """A grid on an image of `size`, with room to pan on all sides of `view`."""
    needed = 2 * np.ptp(view, axis=0).max() / tiling.TILE
    step = 2.0 ** max(math.ceil(math.log2(needed)), math.floor(math.log2(finest)), 0)
    whole = Grid.covering(Grid(size).window, step)
    shape = np.minimum(whole.shape, tiling.TILE)
    corner = np.clip(whole.to_indices(view.mean(axis=0)) - shape / 2, 0, whole.shape - shape)
    (top, left), (rows, columns) = corner.astype(int).tolist(), shape.tolist()
    return whole.crop((slice(top, top + rows), slice(left, left + columns)))


def regrouped(strokes: Marks, size: tuple[int, int]) -> list[tuple[Grid, Marks]]:
    """Saved strokes in layers that lose no detail, coarsest first. None if it takes too many."""
    if not len(strokes):
        return []
    if math.prod(size) <= tiling.ONE_PIECE:
        grid = _holding(strokes, size, _MOST_PAINTABLE)
        return [(grid, strokes)] if grid else []
    widths = np.unique(strokes.widths)[::-1]
    found = [each for width in widths for each in _split(strokes[strokes.widths == width], size)]
    return found if len(found) <= _MOST_SHEETS else []


def _split(strokes: Marks, size: tuple[int, int]) -> Iterator[tuple[Grid, Marks]]:
    if grid := _holding(strokes, size, 1):
        yield grid, strokes
        return
    points = strokes.points[:, -2:]
    along = points[:, np.ptp(points, axis=0).argmax()]
    is_first = along < (along.min() + along.max()) / 2
    yield from _split(strokes[is_first], size)
    yield from _split(strokes[~is_first], size)


def _holding(strokes: Marks, size: tuple[int, int], pieces: int) -> Grid | None:
    """The grid that the strokes were painted on, over the whole image or else just around them."""
    step, points = float(strokes.widths.min()), strokes.points[:, -2:]
    whole = np.array([(0, 0), np.subtract(size, 1)])
    for corners in (whole, np.array([points.min(axis=0), points.max(axis=0)])):
        first, last = np.floor((corners - points[0]) / step + 0.5)
        rows, columns = (last - first + 1).astype(int).tolist()
        if rows * columns <= pieces * tiling.ONE_PIECE:
            top, left = (points[0] + first * step).tolist()
            return Grid((rows, columns), (top, left), step)
    return None
