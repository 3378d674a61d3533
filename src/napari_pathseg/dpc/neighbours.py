"""The distinct points of a set, and the searches among them. No N x N matrix is ever made."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array

_MOST_NEIGHBOURS, _MOST_LINKS = 24, 8
_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Cloud:
    """Distinct points in sorted order, so that neither copies nor the input's order matter."""

    points: Array
    #: The total weight of each point's copies.
    weights: Array
    #: Where each point first came in the input, and the point that each input row is.
    first: Array
    of_row: Array

    @classmethod
    def of(cls, rows: Array, weights: Array | None = None) -> "Cloud":
        order = np.lexsort(rows.T[::-1])
        ordered = rows[order]
        is_new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
        of_row = np.empty(len(rows), np.intp)
        of_row[order] = np.cumsum(is_new) - 1
        return cls(ordered[is_new], np.bincount(of_row, weights), order[is_new], of_row)

    def __len__(self) -> int:
        return len(self.points)

    @functools.cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, leafsize=24)

    @functools.cached_property
    def nearest(self) -> tuple[Array, Array]:
        """Distances and numbers of each point and its nearest others, N x (1 + k)."""
        count = min(max(len(self) // 4, 2), _MOST_NEIGHBOURS, len(self) - 1) + 1
        distances, numbers = np.empty((len(self), count)), np.empty((len(self), count), np.int32)
        # In the tree's own order, one search after another meets the same leaves.
        for part in in_parts(self.tree.indices, count, "Finding neighbours"):
            distances[part], numbers[part] = _query(self.tree, self.points[part], count)
        return distances, numbers

    @property
    def links(self) -> Array:
        """For each point, the few others that count as next to it."""
        return self.nearest[1][:, 1 : 1 + min(max(len(self) // 8, 3), _MOST_LINKS)]

    def nearest_denser(self, rho: Array) -> tuple[Array, Array]:
        """Each point's nearest denser point, and how far that is.

        Of two equally dense points the earlier is denser, and of two equally near the denser is
        nearer. The densest is its own, at the distance of the point furthest from it.
        """
        order = np.argsort(-rho, kind="stable")
        rank = np.empty(len(self), np.int32)
        rank[order] = np.arange(len(self))
        distances, numbers = self.nearest
        parent, delta, is_found = _first_denser(rank, distances, rank[numbers])
        for level in range(math.ceil(math.log2(len(self)))):
            # Those ranked n to 2n search among the densest 2n alone, of which half will do.
            searching = np.flatnonzero(~is_found & (rank >> level == 1))
            tree = KDTree(self.points[order[: 2 << level]]) if len(searching) else None
            count = 8
            while len(searching):
                for part in in_parts(searching, count, "Finding denser points"):
                    found = _query(tree, self.points[part], count)
                    parent[part], delta[part], is_found[part] = _first_denser(rank[part], *found)
                searching, count = searching[~is_found[searching]], count * 4
        top = order[0]
        parent[top], delta[top] = 0, np.linalg.norm(self.points - self.points[top], axis=1).max()
        return order[parent], delta


def in_parts(items: Array, pairs_each: float, step: str) -> Iterator[Array]:
    size = max(int(_PAIRS_AT_ONCE / pairs_each), 1)
    for start in range(0, len(items), size):
        report(step, start / len(items))
        yield items[start : start + size]


def _query(tree: KDTree, points: Array, count: int) -> tuple[Array, Array]:
    workers = -1 if len(points) > 500 else 1
    distances, numbers = tree.query(points, np.arange(1, count + 1), workers=workers)
    return distances, numbers


def _first_denser(own: Array, distances: Array, ranks: Array) -> tuple[Array, Array, Array]:
    """The rank and distance of the best in each list, and whether none outside can match it."""
    is_denser = ranks < own[:, np.newaxis]
    delta = distances.min(axis=1, where=is_denser, initial=np.inf)
    is_nearest = distances == delta[:, np.newaxis]
    best = ranks.min(axis=1, where=is_nearest, initial=np.iinfo(ranks.dtype).max)
    return best, delta, delta < distances[:, -1]
