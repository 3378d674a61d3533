"""Optimal one-to-one matching on a sparse graph."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array

# SciPy's solver is quadratic, so separate clusters go to it in small batches.
_BATCH_EDGES = 1000
# From here on, a cluster is worth the wait for a compiled solver.
_MANY_EDGES = 50_000


def best_matching(left: Array, right: Array, cost: Array) -> Array:
    """The edges of the largest one-to-one matching; among those, of the cheapest.

    Edge ``i`` joins ``left[i]`` to ``right[i]`` at a cost from 0 to 1. Returns sorted edge numbers.
    """
    if not len(left):
        return np.empty(0, np.intp)
    n_nodes = left.max() + right.max() + 2
    graph = sparse.coo_array(
        (np.ones(len(left), bool), (left, right + left.max() + 1)), (n_nodes,) * 2
    )
    cluster = csgraph.connected_components(graph, directed=False)[1][left]
    sizes = np.bincount(cluster)
    chosen, contested = [np.flatnonzero(sizes[cluster] == 1)], np.flatnonzero(sizes[cluster] > 1)
    contested = contested[np.argsort(cluster[contested], kind="stable")]
    batch = (np.cumsum(sizes * (sizes > 1)) // _BATCH_EDGES)[cluster[contested]]
    groups = np.split(contested, np.flatnonzero(np.diff(batch)) + 1) if len(contested) else []
    for done, edges in enumerate(groups):
        report("Matching", done / len(groups))
        chosen.append(edges[_solved(left[edges], right[edges], cost[edges])])
    return np.sort(np.concatenate(chosen))


def _solved(left: Array, right: Array, cost: Array) -> Array:
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in (left, right))
    n_rows, n_columns = rows.max() + 1, columns.max() + 1
    # Each row may stay single, at a price above all the real costs together. Whole-number
    # weights keep the solver from creeping on by rounding errors.
    unit = 2**20
    weights = sparse.csr_array((1 + np.rint(cost * unit), (rows, columns)))
    single = sparse.eye_array(n_rows) * float((n_rows + 1) * (unit + 1))
    weights = sparse.hstack([weights, single], "csr")
    if len(cost) < _MANY_EDGES:
        _, partners = csgraph.min_weight_full_bipartite_matching(weights)
    else:
        from napari_pathseg.metrics.assignment import assigned_columns

        partners = assigned_columns(weights)
    return np.flatnonzero((partners[rows] == columns) & (columns < n_columns))
