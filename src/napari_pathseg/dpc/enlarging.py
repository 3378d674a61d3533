"""From labels on the working grid to any other grid."""

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, Plane, Window
from napari_pathseg.io.source import Source


def as_tiled(labels: AnyArray | Pyramid) -> Tiled:
    return labels.levels[0] if isinstance(labels, Pyramid) else Tiled.of(labels)


def full_size(
    labels: AnyArray | Pyramid, grid: Grid, region: Region, source: Source, lookup: Array | None
) -> AnyArray:
    """The labels, or their rows of `lookup`, with 0 outside the region. Lazy for a slide."""

    def looked_up(values: Array) -> Array:
        return values if lookup is None else lookup.take(values, axis=0)

    whole = Grid(source.size)
    if grid == whole and isinstance(labels, np.ndarray) and not source.is_slide:
        return looked_up(labels)
    return source.output(sampled(labels, grid, region, whole).mapped(looked_up))


def sampled(labels: AnyArray | Pyramid, grid: Grid, region: Region, target: Grid) -> Tiled:
    """The nearest label to each sample of `target`, and 0 outside the region."""
    stored = as_tiled(labels)

    def read(plane: Plane, window: Window) -> Array:
        tile = target.crop(window)
        needed = grid.support(tile)
        values = _nearest(stored.read(plane, needed), grid.crop(needed), tile)
        return np.asarray(values * region.mask(tile))

    return Tiled(
        read,
        target.shape,
        stored.dtype,
        stored.stack,
        side=tiling.side_over(grid.step, target.step),
        step="Drawing",
        is_wanted=lambda window: region.touches(target.crop(window)),
    )


def _nearest(labels: Array, source: Grid, target: Grid) -> Array:
    firsts = source.to_indices(np.array(target.origin))
    rows, columns = (
        np.floor(first + 0.5 + np.arange(count) * target.step / source.step).clip(0, side - 1)
        for first, count, side in zip(firsts, target.shape, source.shape, strict=True)
    )
    return np.asarray(labels.take(rows.astype(int), axis=0).take(columns.astype(int), axis=1))
