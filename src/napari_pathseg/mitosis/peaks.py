"""From stage 1's map to candidates, and from candidates to one point a cell."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.scales import STRIDE


def find_peaks(outputs: Array, least_logit: float) -> tuple[Array, Array, Array]:
    """Of stage 1's 3 x rows x columns: the peaks' cells, places in coarse pixels, and logits."""
    logits = outputs[0]
    highest = cv2.dilate(logits, np.ones((3, 3), np.uint8))
    cells = np.argwhere((logits == highest) & (logits >= least_logit))
    at_peaks = outputs[:, cells[:, 0], cells[:, 1]].T
    return cells, (cells + at_peaks[:, 1:].clip(-2, 2) + 0.5) * STRIDE - 0.5, at_peaks[:, 0]


def leaders(points: Array, ranks: Array, distance: float) -> Array:
    """For each point, the number of the highest one that claims it: one within `distance`."""
    neighbours = KDTree(points).query_ball_point(points, distance)
    leader = np.full(len(points), -1)
    for number in np.lexsort((*points.T[::-1], -ranks)):
        if leader[number] < 0:
            near = np.array(neighbours[number])
            leader[near[leader[near] < 0]] = number
    return leader


def merged(points: Array, scores: Array, distance: float) -> tuple[Array, Array]:
    """One point and score a cell, best first. Two halves that score alike meet in the middle."""
    leader = leaders(points, scores, distance)
    kept, group = np.unique(leader, return_inverse=True)
    weights = scores.astype(float) ** 2 + 1e-12
    sums = np.column_stack([np.bincount(group, weights * axis) for axis in points.T])
    centres = sums / np.bincount(group, weights)[:, np.newaxis]
    order = np.lexsort((*centres.T[::-1], -scores[kept]))
    return centres[order], scores[kept][order]
