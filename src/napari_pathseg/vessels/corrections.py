"""Brush corrections, kept apart from the mask so that they outlast a new threshold or run."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array

#: A pixel's mark. 0 leaves it to the threshold, and odd marks make it vessel.
PAINTED, ERASED, BESIDE_PAINTED, BESIDE_ERASED = 1, 2, 3, 4


def applied(marks: Array | None, automatic: Array) -> Array:
    if marks is None:
        return automatic
    return np.asarray(automatic & (marks == 0) | (marks & 1).view(bool))


def updated(marks: Array | None, automatic: Array, wanted: Array, *, is_undo: bool) -> Array | None:
    """The marks that turn `automatic` into `wanted`, keeping those that still hold.

    An undo puts back the values from before a stroke, perhaps those of another threshold. So it
    only lifts the marks from the pixels that it changes.
    """
    changed = np.flatnonzero(wanted != applied(marks, automatic))
    marks = np.zeros(wanted.shape, np.uint8) if marks is None else marks * (marks <= ERASED)
    now = wanted.flat[changed]
    is_needed = (now != automatic.flat[changed]) & ~(is_undo & (marks.flat[changed] != 0))
    marks.flat[changed] = np.where(now, PAINTED, ERASED) * is_needed
    # A stroke also holds its surroundings as they are. Otherwise a lower threshold would bring back
    # an erased vessel's outline, and a higher one would cut a painted bridge loose.
    reach = np.ones((max(wanted.shape[-2:]) // 400 * 2 + 5,) * 2, np.uint8)
    for plane in np.ndindex(wanted.shape[:-2]):
        own = marks[plane]
        for mark, beside, state in ((PAINTED, BESIDE_PAINTED, 1), (ERASED, BESIDE_ERASED, 0)):
            near = cv2.dilate((own == mark).view(np.uint8), reach).view(bool)
            own[near & (wanted[plane] == state) & (own == 0)] = beside
    return marks if marks.any() else None
