"""Choosing the number of clusters from the decision graph."""

import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.dpc.graph import DensityPeaks

_CLEAR_FALL = 2.5
# Of a picture's features, which are scaled alike in every picture.
_DISTINCT_GAMMA, _MOST_IN_IMAGE = 13, 30


def count_for_points(peaks: DensityPeaks, reach: Array) -> int:
    """Up to the last clear fall in gamma or, if there is none, knn's steepest.

    It stops at the first point that has a denser one within its `reach`, which is no peak.
    """
    ranked = peaks.ranking
    most = int(np.argmin(np.r_[True, (peaks.delta > reach)[ranked][1:-1], False]))
    if most < 2:
        return 1
    gamma = peaks.gamma[ranked[: most + 1]]
    falls = gamma[1:-1] / gamma[2:]
    if peaks.cutoff and falls.max() < _CLEAR_FALL:
        return 1  # Only the knn density is rid of its chance peaks.
    return int(np.flatnonzero(falls >= min(falls.max(), _CLEAR_FALL))[-1]) + 2


def count_for_image(peaks: DensityPeaks) -> int:
    """The distinct peaks, and those half as distinct if a clear fall in gamma follows them."""
    ranked = peaks.ranking[: _MOST_IN_IMAGE + 1]
    gamma = np.r_[peaks.gamma[ranked], 0][: _MOST_IN_IMAGE + 1]
    if peaks.cutoff is None:
        # The knn density is no share of the picture, and has no scale of its own.
        gamma /= peaks.rho.max()
    before_fall = (gamma[:-1] > _DISTINCT_GAMMA / 2) & (gamma[:-1] > _CLEAR_FALL * gamma[1:])
    return int(np.flatnonzero((gamma[:-1] > _DISTINCT_GAMMA) | before_fall).max(initial=0)) + 1
