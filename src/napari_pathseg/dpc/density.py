"""The local density of each point, and the cut-off distance that two of the kernels need."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.special import entr

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.dpc.neighbours import Cloud, in_parts

# A ripple is how far chance lifts a peak's log density above its pass. The more points there are,
# the higher the highest one: it is this times the root of the log of their number.
_RIPPLE = 0.29
# Peaks up to this many ripples high go too, if the number of clusters asked for can spare them.
_DOUBTFUL = 1.5
# For each tenfold above this many points, densities are averaged once more with their neighbours'.
_MANY = 5000
# A stray point is this many times further from its neighbours than this sparsest share are.
_STRAY, _SPARSEST = 5, 0.05
# A slight fall at each step leads a levelled plateau to its pass.
_SLOPE = 1e-12
# How many cut-offs away a point still counts. A Gaussian is down to 1e-7 there.
_REACH = {"cutoff": 1, "gaussian": 4}
_MOST_PAIRS = 5e9
_SAMPLE, _CANDIDATES, _MOST_WITHIN_CUTOFF = 500, 12, 64


def knn_density(cloud: Cloud, n_clusters: int | None) -> Array:
    """One over the root of the mean distance to the nearest neighbours, without its ripples.

    The root keeps a sparse cluster's peak from losing to a lesser peak of a dense one.
    """
    distances, numbers = cloud.nearest
    if len(cloud) == 1:
        return np.ones(1)
    others = distances[:, 1:].clip(np.finfo(float).tiny)
    # The dimension that the points really fill (Levina and Bickel, 2004).
    filled = 1 / max(np.log(others[:, -1] / np.median(others, axis=1)).mean() / np.log(2), 1e-9)
    dimension = max(min(filled, cloud.points.shape[1]), 2)
    weight = cloud.weights[numbers].mean(axis=1) / cloud.weights.mean()
    heights = np.log(weight) / dimension - np.log(others.mean(axis=1))
    for _ in range(math.ceil(math.log10(len(cloud) / _MANY))):
        heights = heights[numbers].mean(axis=1)
    ripple = _RIPPLE * np.sqrt(np.log(len(cloud))) / dimension
    levelled, standing = _levelled(heights, cloud.links, ripple)
    if n_clusters and standing > n_clusters:
        flatter, standing = _levelled(heights, cloud.links, _DOUBTFUL * ripple)
        levelled = flatter if standing >= n_clusters else levelled
    # With the root alone, a stray point's gamma would grow with its distance.
    stray = np.quantile(heights, _SPARSEST) - np.log(_STRAY)
    return np.asarray(np.exp(levelled / 2 + np.minimum(levelled - stray, 0)))


def _levelled(heights: Array, links: Array, ripple: float) -> tuple[Array, int]:
    """Cut each peak that is less than `ripple` above its pass down to the height of the pass.

    The best routes between points form a spanning tree. Any point may also be reached from an
    extra one, at `ripple` below its height, and the peaks that stand are those that are.
    Returns the heights and the number of those peaks.
    """
    count, each = links.shape
    passes = np.minimum(heights[:, np.newaxis], heights[links])
    costs = heights.max() + 1 - np.r_[passes.ravel(), heights - ripple]
    starts = np.r_[np.arange(count + 1) * each, len(costs)].astype(np.int32)
    ends = np.r_[links.ravel(), np.arange(count, dtype=np.int32)]
    graph = sparse.csr_array((costs, ends, starts), (count + 1, count + 1))
    tree = csgraph.minimum_spanning_tree(graph, overwrite=True)
    way = csgraph.breadth_first_order(tree, count, directed=False)[1][:count]
    is_standing = way == count
    way = np.where(is_standing, np.arange(count), way)
    lowest, steps = np.minimum(heights, heights[way]), (~is_standing).astype(np.intp)
    while (way[way] != way).any():
        lowest, steps, way = np.minimum(lowest, lowest[way]), steps + steps[way], way[way]
    return lowest - _SLOPE * steps, int(is_standing.sum())


def kernel_density(cloud: Cloud, kernel: str, cutoff: float) -> Array:
    """The weight around each point, its own included."""
    reach = cutoff * _REACH[kernel]
    around = cloud.tree.query_ball_point(_sample(cloud), reach, return_length=True)
    if around.mean() * len(cloud) > _MOST_PAIRS:
        raise InputError(
            f"With cutoff={cutoff:g}, each of the {len(cloud):,} points has about "
            f"{around.mean():,.0f} neighbours, and the limit is {_MOST_PAIRS:,.0f} pairs. "
            "Give a smaller one, or leave it unset."
        )
    rho = np.empty(len(cloud))
    for part in in_parts(cloud.tree.indices, around.max(), "Measuring the density"):
        (rho[part],) = _densities(cloud, cloud.points[part], kernel, np.array([cutoff]))
    return rho


def entropy_cutoff(cloud: Cloud, kernel: str) -> float:
    """The cut-off at which the densities have the least entropy, and so differ the most.

    It is sought among those that give the usual point from 4 to 64 neighbours.
    """
    sample = _sample(cloud)
    counts = np.geomspace(4, np.clip(len(cloud) / 25, 4, _MOST_WITHIN_CUTOFF), _CANDIDATES)
    counts = np.unique(np.minimum(counts.round().astype(int) + 1, len(cloud)))
    cutoffs = np.median(cloud.tree.query(sample, counts)[0], axis=0)
    if not cutoffs.all():
        return 1.0
    densities = _densities(cloud, sample, kernel, cutoffs)
    return float(cutoffs[entr(densities / densities.sum(axis=1, keepdims=True)).sum(1).argmin()])


def _sample(cloud: Cloud) -> Array:
    return np.asarray(cloud.points[cloud.tree.indices[:: len(cloud) // _SAMPLE + 1]])


def _densities(cloud: Cloud, points: Array, kernel: str, cutoffs: Array) -> Array:
    reach = cutoffs.max() * _REACH[kernel]
    pairs = KDTree(points).sparse_distance_matrix(cloud.tree, reach, output_type="ndarray")
    weights, found = cloud.weights[pairs["j"]], []
    for cutoff in cutoffs:
        ratios = pairs["v"] / cutoff
        shares = np.exp(-(ratios**2)) if kernel == "gaussian" else ratios < 1
        found.append(np.bincount(pairs["i"], shares * weights, len(points)))
    return np.array(found)
