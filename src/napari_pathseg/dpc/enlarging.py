"""From labels on the working grid to the image's own pixels."""

import numpy as np

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, Plane, Window
from napari_pathseg.io.source import Source


def full_size(
    labels: Array, grid: Grid, region: Region, source: Source, lookup: Array | None = None
) -> AnyArray:
    """The labels, or their rows of `lookup`, with 0 outside the region. Lazy for a slide."""

    def looked_up(values: Array) -> Array:
        return values if lookup is None else lookup.take(values, axis=0)

    whole = Grid(source.size)
    if grid == whole and not source.is_slide:
        return looked_up(labels)

    def read(plane: Plane, window: Window) -> Array:
        tile = whole.crop(window)
        return looked_up(nearest(labels[plane], grid, tile) * region.mask(tile))

    like = looked_up(np.zeros(1, labels.dtype))
    tiled = Tiled(read, source.size, like.dtype, source.shape[:-2], like.shape[1:])
    return tiled.lazy() if source.is_slide else tiled.compute()


def nearest(labels: Array, source: Grid, target: Grid) -> Array:
    firsts = source.to_indices(np.array(target.origin))
    rows, columns = (
        np.rint(first + np.arange(count) * target.step / source.step).clip(0, side - 1).astype(int)
        for first, count, side in zip(firsts, target.shape, source.shape, strict=True)
    )
    return np.asarray(labels.take(rows, axis=0).take(columns, axis=1))
