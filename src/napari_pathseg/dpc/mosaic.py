"""An image cut into superpixels, with all that clustering needs to know of them."""

import bisect
import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from napari_pathseg.core import tiling
from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, Plane, Window
from napari_pathseg.dpc.enlarging import as_tiled


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Row i of each table is superpixel i + 1. Lengths are in working pixels."""

    #: The superpixel of each working pixel, or 0 outside the region. A slide's are on disk.
    labels: AnyArray | Pyramid
    areas: Array
    #: The means of row and column, and of row², row × column and column².
    centroids: Array
    moments: Array
    #: The mean of each channel, in the image's stored values.
    means: Array
    #: Where each lies in the space that is clustered.
    features: Array
    #: Whether each is a sliver along a blurred edge, with a blend of the colours on its sides.
    is_sliver: Array
    #: N x 2 rows of superpixels that touch. Each pair comes both ways.
    edges: Array

    @functools.cached_property
    def tiled(self) -> Tiled:
        return as_tiled(self.labels)

    @functools.cached_property
    def levels(self) -> list[Tiled]:
        """`labels` as a pyramid. One piece that is small enough to show has one level."""
        if isinstance(self.labels, Pyramid):
            return self.labels.levels
        if not self.tiled.is_wide:
            return [self.tiled]
        return Pyramid(dataclasses.replace(self.tiled, side=tiling.TILE)).filled().levels

    @property
    def count_a_plane(self) -> int:
        return len(self.areas) // math.prod(self.tiled.stack)

    def plane_of(self, row: int) -> Plane:
        """The numbers run on from plane to plane."""
        planes = list(np.ndindex(self.tiled.stack))

        def last(plane: Plane) -> int:
            return max(int(tile.max()) for _, _, tile in self.tiled.plane(plane).tiles())

        return planes[bisect.bisect_right(planes, row, hi=len(planes) - 1, key=last)]

    def window_of(self, row: int) -> Window:
        """Wide enough to hold a superpixel."""
        centre = self.centroids[row]
        spread = math.sqrt(max(self.moments[row, [0, 2]].sum() - centre @ centre, 0))
        own = [slice(at, at + 1) for at in centre.astype(int).tolist()]
        window: Window = tiling.with_halo(own, int(8 * spread) + 16, self.tiled.size)[0]
        return window

    def parts(self, clusters: Array) -> Array:
        """For each superpixel, the number of the connected part of its cluster."""
        own, other = self.edges[np.equal(*clusters[self.edges.T])].T
        graph = sparse.coo_array((np.ones(len(own)), (own, other)), (len(clusters),) * 2)
        return np.asarray(csgraph.connected_components(graph, directed=False)[1])

    def averaged(self, values: Array, groups: Array) -> Array:
        """The mean, by area, of the rows of `values` in each group."""
        sums = [np.bincount(groups, column * self.areas) for column in values.T]
        return np.column_stack(sums) / np.bincount(groups, self.areas)[:, np.newaxis]


def least_in_each(groups: Array, values: Array) -> Array:
    """The place of the least value in each group that has any."""
    order = np.lexsort((values, groups))
    return np.asarray(order[np.unique(groups[order], return_index=True)[1]])
