"""From the scattered pixels of SLIC's centres to a given number of connected superpixels."""

import numpy as np
import skimage.measure

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.dpc import pieces
from napari_pathseg.dpc.kernels import kernel

_SHARE_A_ROUND = 0.7
# Of SLIC's compactness: it keeps long chains of one colour from forming.
_STIFFNESS = 0.5
# Below this share of the mean area, a fragment gives way ever more easily.
_SMALLEST = 1 / 12


def connected(labels: Array, planes: Array, count: int, compactness: float) -> Array:
    """Split the labels into fragments, and join the most alike until `count` are left.

    A small, distinct fragment so outlives the border between two superpixels of one colour.
    """
    fragments, alive = skimage.measure.label(labels, connectivity=1, return_num=True)
    fragments = fragments.astype(np.int32, copy=False)
    totals, pairs = pieces.sums(planes, fragments, alive), pieces.touching(fragments)
    area = totals[1:, 0].sum() / count
    totals[:, 1:3] *= _STIFFNESS * compactness / np.sqrt(area)
    steps = []
    while (excess := len(totals) - 1 - count) > 0 and len(pairs):
        report("Joining fragments", count / len(totals))
        costs, partners = _cheapest_partners(totals, pairs, area * _SMALLEST)
        # A region can have parts that touch nothing.
        wanted = min(int(np.ceil(excess * _SHARE_A_ROUND)), np.isfinite(costs).sum())
        cheapest = np.argpartition(costs, wanted - 1)[:wanted]
        step, totals, pairs = _joined(totals, pairs, cheapest, partners)
        steps.append(step)
    numbers = np.arange(len(totals), dtype=np.int32)
    for step in reversed(steps):
        numbers = numbers[step]
    return np.asarray(numbers.take(fragments))


@kernel
def _cheapest_partners(totals: Array, pairs: Array, smallest: float) -> tuple[Array, Array]:
    """By Ward's cost. The smaller of two pieces is the one that moves."""
    costs, partners = np.full(len(totals), np.inf), np.arange(len(totals))
    means = np.empty((len(totals), totals.shape[1]), np.float32)
    for piece in range(len(totals)):
        for axis in range(totals.shape[1]):
            means[piece, axis] = totals[piece, axis] / (totals[piece, 0] if axis else 1)
    for at in range(len(pairs)):
        small, large = pairs[at, 0], pairs[at, 1]
        if (means[small, 0], small) > (means[large, 0], large):
            small, large = large, small
        apart = 0.0
        for axis in range(1, means.shape[1]):
            apart += (means[small, axis] - means[large, axis]) ** 2
        own, other = means[small, 0], means[large, 0]
        cost = apart * own * other / (own + other) * min(own / smallest, 1) ** 2
        if cost < costs[small]:
            costs[small], partners[small] = cost, large
    return costs, partners


@kernel
def _joined(
    totals: Array, pairs: Array, movers: Array, partners: Array
) -> tuple[Array, Array, Array]:
    """The new number of each piece, and the totals and pairs under those numbers."""
    target = np.arange(len(totals))
    for piece in movers:
        target[piece] = partners[piece]
    numbers, count = np.empty(len(totals), np.int32), 0
    for piece in range(len(totals)):
        numbers[piece] = count
        count += target[piece] == piece
    joined = np.zeros((count, totals.shape[1]))
    for piece in range(len(totals)):
        # Pieces move only to larger ones, so there is no cycle.
        while target[target[piece]] != target[piece]:
            target[piece] = target[target[piece]]
        numbers[piece] = numbers[target[piece]]
        for axis in range(totals.shape[1]):
            joined[numbers[piece], axis] += totals[piece, axis]
    kept = 0
    for at in range(len(pairs)):
        pairs[kept, 0], pairs[kept, 1] = numbers[pairs[at, 0]], numbers[pairs[at, 1]]
        kept += pairs[kept, 0] != pairs[kept, 1]
    return numbers, joined, pairs[:kept]
