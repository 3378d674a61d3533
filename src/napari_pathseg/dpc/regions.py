"""The table of a segmentation's regions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.types import Array
from napari_pathseg.dpc.mosaic import Mosaic


def region_table(
    mosaic: Mosaic,
    clusters: Array,
    grid: Grid,
    channels: Sequence[str],
    pixel_size_um: float | None,
) -> pd.DataFrame:
    """A row for each cluster, indexed by its label."""
    pixels = np.bincount(clusters, mosaic.areas) * grid.step**2
    table = pd.DataFrame({"pixels": np.rint(pixels).astype(np.int64)})
    if pixel_size_um:
        table["area_um2"] = pixels * pixel_size_um**2
    table["share"] = pixels / pixels.sum()
    count = mosaic.means.shape[1]
    names = channels or ([f"channel_{n}" for n in range(count)] if count > 1 else ["value"])
    names = names if len(set(names)) == count else [f"{n}_{name}" for n, name in enumerate(names)]
    means = pd.DataFrame(mosaic.averaged(mosaic.means, clusters), columns=names)
    table = table.join(means.add_prefix("mean_"))

    parts = mosaic.parts(clusters)
    table["parts"] = np.bincount(clusters[np.unique(parts, return_index=True)[1]])
    table[["roundness", "eccentricity"]] = mosaic.averaged(_shapes(mosaic, parts)[parts], clusters)
    table[["row", "column"]] = grid.to_pixels(mosaic.averaged(mosaic.centroids, clusters))
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="label"))


def _shapes(mosaic: Mosaic, parts: Array) -> Array:
    """Each part's roundness, which is a disc's moment of inertia over its own, and eccentricity."""
    row, column, *moments = mosaic.averaged(np.c_[mosaic.centroids, mosaic.moments], parts).T
    # A pixel is a square, with a spread of its own.
    down, across = moments[0] - row**2 + 1 / 12, moments[2] - column**2 + 1 / 12
    total, difference = down + across, np.hypot(down - across, 2 * (moments[1] - row * column))
    roundness = np.bincount(parts, mosaic.areas) / (2 * np.pi * total)
    return np.column_stack([roundness, np.sqrt(2 * difference / (total + difference))])
