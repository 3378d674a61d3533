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


def border(mask: Array) -> Array:
    """The pixels of `mask` with a face on the outside, which includes the image's edge."""
    inner = mask.copy()
    for axis in range(mask.ndim):
        along, source = np.moveaxis(inner, axis, 0), np.moveaxis(mask, axis, 0)
        along[1:] &= source[:-1]
        along[:-1] &= source[1:]
        along[[0, -1]] = False
    return np.asarray(np.logical_xor(mask, inner, out=inner))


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
    def __init__(self, mask: Array, spacing: Array) -> None:
        self._pixels = border(mask).ravel()
        self._indices = np.flatnonzero(self._pixels)
        self._points = np.stack(np.unravel_index(self._indices, mask.shape), axis=1) * spacing
        self._tree = KDTree(self._points, leafsize=24, balanced_tree=False)

    def distances_to(self, other: "_Border") -> Array:
        distances = np.zeros(len(self._points))
        apart = ~other._pixels[self._indices]
        distances[apart] = other._tree.query(self._points[apart])[0]
        return distances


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
