"""Distances between borders, and the overlap of centrelines."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial import KDTree

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.metrics.formulas import ratio
from napari_pathseg.metrics.settings import DISTANCES

# Most of one border lies this near the other, where looking around beats searching a tree.
_NEAR = {1: 4, 2: 4, 3: 2}


def border_scores(
    prediction: Array, truth: Array, spacing: Sequence[float], tolerance: float
) -> dict[str, float]:
    has_pixels = bool(prediction.any()), bool(truth.any())
    if not all(has_pixels):
        distance, share = (math.inf, 0.0) if any(has_pixels) else (math.nan, math.nan)
        return dict.fromkeys(DISTANCES, distance) | {"surface_dice": share}
    steps = np.array(spacing)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda mask: _Border(mask, steps), (prediction, truth))
        directed = list(pool.map(_Border.distances_to, (one, other), (other, one)))
    pooled = np.concatenate(directed)
    return {
        "hausdorff": float(pooled.max()),
        "hd95": float(max(np.percentile(distances, 95) for distances in directed)),
        "assd": float(pooled.mean()),
        # The slack keeps a distance of exactly the tolerance inside, whatever the rounding.
        "surface_dice": float(np.mean(pooled <= tolerance * (1 + 1e-9))),
    }


class _Border:
    """The pixels of a mask with a face on the outside, which includes the image's edge."""

    def __init__(self, mask: Array, spacing: Array) -> None:
        self._spacing, self._reach = spacing, _NEAR.get(mask.ndim, 1)
        # With a margin, a neighbour is a fixed step away in the flat array.
        padded = np.pad(np.ascontiguousarray(mask), self._reach)
        self._shape, self._strides = padded.shape, np.array(padded.strides)
        flat = padded.ravel()
        self._pixels = inner = flat.copy()
        for stride in self._strides:
            inner[stride:] &= flat[:-stride]
            inner[:-stride] &= flat[stride:]
        self._pixels ^= flat
        self._indices = np.flatnonzero(self._pixels)

    def distances_to(self, other: "_Border") -> Array:
        """From each of these pixels to the nearest of the other's, in no particular order."""
        offsets = np.argwhere(np.ones((2 * self._reach + 1,) * len(self._shape))) - self._reach
        lengths = np.linalg.norm(offsets * self._spacing, axis=1)
        left, distances = self._indices, []
        for length in np.unique(lengths[lengths < (self._reach + 1) * self._spacing.min()]):
            near = np.zeros(len(left), bool)
            for step in offsets[lengths == length] @ self._strides:
                near |= other._pixels.take(left + step)
            distances.append(np.full(np.count_nonzero(near), length))
            left = left[~near]
        if len(left):
            tree = KDTree(
                self._points(other._indices), 32, compact_nodes=False, balanced_tree=False
            )
            distances.append(tree.query(self._points(left))[0])
        return np.concatenate(distances)

    def _points(self, indices: Array) -> Array:
        return np.asarray(np.stack(np.unravel_index(indices, self._shape), axis=1) * self._spacing)


def cldice(prediction: Array, truth: Array) -> float:
    """Centreline Dice (Shit et al., 2021)."""
    if truth.ndim not in (2, 3):
        raise InputError(f"cldice needs 2 or 3 axes, but the labels have shape {truth.shape}.")
    if not (prediction.any() and truth.any()):
        return ratio(0, bool(prediction.any() or truth.any()))
    precision, sensitivity = (
        _centreline_inside(prediction, truth),
        _centreline_inside(truth, prediction),
    )
    return ratio(2 * precision * sensitivity, precision + sensitivity or 1)


def _centreline_inside(mask: Array, other: Array) -> float:
    from skimage.morphology import skeletonize

    centreline = skeletonize(mask)
    # Thinning in 3-D can erase an even-sided block altogether.
    return float(other[centreline if centreline.any() else mask].mean())
