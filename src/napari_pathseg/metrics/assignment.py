"""The cheapest assignment in a large sparse matrix, by shortest augmenting paths.

SciPy's solver visits every column for each path, so its time is quadratic. Here a search touches
only what is nearer than the first free column.
"""

import heapq
from typing import Any

import numba
import numpy as np

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array

_FAR = 2**62
_STEPS = 200


def assigned_columns(weights: Any) -> Array:
    """Each row's column in a CSR matrix of whole weights, in which every row can have one."""
    n_rows, n_columns = weights.shape
    edges = tuple(each.astype(np.int64) for each in (weights.indptr, weights.indices, weights.data))
    chosen, owners = np.full(n_rows, -1), np.full(n_columns, -1)
    prices = np.zeros(n_columns, np.int64)
    # In a random order, free columns stay near every row for as long as possible.
    order = np.random.default_rng(0).permutation(n_rows)
    for done, rows in enumerate(np.array_split(order, _STEPS)):
        report("Matching", done / _STEPS)
        _assign(rows, edges, chosen, owners, prices)
    return np.asarray(weights.indices[chosen])


@numba.njit(cache=True, nogil=True)
def _assign(
    rows: Array, edges: tuple[Array, ...], chosen: Array, owners: Array, prices: Array
) -> None:
    """Dijkstra's search from each of `rows`. `chosen` is each row's edge, and `owners` the reverse.

    The `prices` keep each row's own column its best offer, so that no step has a negative length.
    """
    starts, columns, weights = edges
    distances = np.full(len(owners), _FAR)
    # The row and the edge by which the search came to each column.
    came_from = np.empty((len(owners), 2), np.int64)
    for first in rows:
        row, so_far = first, 0
        # Typed by example, as numba needs.
        queue, seen = [(0, 0)][:0], [0][:0]
        while row >= 0:
            for edge in range(starts[row], starts[row + 1]):
                column = columns[edge]
                distance = so_far + weights[edge] + prices[column]
                if distance < distances[column]:
                    seen.append(column)
                    distances[column] = distance
                    came_from[column, 0], came_from[column, 1] = row, edge
                    # Of equally near columns, a free one comes first and ends the search.
                    heapq.heappush(queue, (2 * distance + (owners[column] >= 0), column))
            key, column = heapq.heappop(queue)
            while key // 2 > distances[column]:
                key, column = heapq.heappop(queue)
            row = owners[column]
            if row >= 0:
                so_far = distances[column] - weights[chosen[row]] - prices[column]
        reach = distances[column]
        for each in seen:
            prices[each] += max(reach - distances[each], 0)
            distances[each] = _FAR
        while row != first:
            row, edge = came_from[column]
            owners[column], column, chosen[row] = row, columns[chosen[row]], edge
