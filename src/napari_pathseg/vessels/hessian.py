"""Vessels without training: Hessian vesselness, a level set, and the removal of blobs.

Lengths are in working pixels and grey levels in the flattened picture's units. The constants were
set on the training images of the public sets.
"""

import cv2
import numpy as np

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.vessels.preparation import hessian_eigenvalues

_SIGMAS = (1.5, 2.2, 3.3, 5.0)
# Below 2, as here, thin vessels count for more than their contrast alone would give them.
_SCALE_POWER = 1.4
_BLOB_PENALTY = 0.6
_ROUGH = 0.15
_RIM = 4
_BRIGHTEST = 1.0

_ITERATIONS = 6
_DENOISING = 0.8
_LOCAL_SIGMA = 4.5
_LEAST_STEP = 0.8
_REGION_WEIGHT = 1.0
_PRIOR_WEIGHT = 1.0
_SMOOTHING = 0.4

_LEAST_AREA = 40
_LEAST_SPAN = 24
# A part up to this span that fills more of the square around it than this is a blob.
_BLOB_SPAN, _MOST_FILL = 150, 0.11


def hessian_probability(green: Array, field: Array) -> Array:
    """From 0 to 1, and at least 0.5 inside the level set. `green` is flattened."""
    # The dim rim is a long dark line.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _RIM + 1,) * 2)
    is_whole = field.all()
    inner = cv2.erode(field.view(np.uint8), disc, borderValue=(float(is_whole),))
    # Bright lesions would make the ground beside them look like a valley.
    green = np.minimum(green, _BRIGHTEST) * inner
    level = _level_set(green, _vesselness(green))
    probability = inner / (1 + np.exp(-2 * level))
    probability[_in_blobs(probability >= 0.5)] *= 0.4
    return np.asarray(probability)


def _blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _vesselness(green: Array) -> Array:
    """How much more the picture curves across a dark line than along it, at the best scale."""
    best = np.zeros_like(green)
    for sigma in _SIGMAS:
        across, along = hessian_eigenvalues(_blurred(green, sigma))
        np.maximum(best, (across - _BLOB_PENALTY * np.abs(along)) * sigma**_SCALE_POWER, out=best)
    return best


def _level_set(green: Array, vesselness: Array) -> Array:
    """Move the rough mask's outline to where the local means of its two sides say it belongs."""
    prior = np.log(vesselness / _ROUGH + 0.05)
    level = np.where(vesselness > _ROUGH, np.float32(1), np.float32(-1))
    green = _blurred(green, _DENOISING)
    around = _blurred(green, _LOCAL_SIGMA)
    for iteration in range(_ITERATIONS):
        report("Level set", iteration / _ITERATIONS)
        inside = (level > 0).astype(np.float32)
        share, summed = _blurred(inside, _LOCAL_SIGMA), _blurred(inside * green, _LOCAL_SIGMA)
        ground = (around - summed) / (1.001 - share)
        step = np.maximum(ground - summed / (share + 0.001), _LEAST_STEP)
        # 1 at the vessels' local mean and -1 at the ground's.
        region = np.clip(2 * (ground - green) / step - 1, -2, 2)
        force = _REGION_WEIGHT * region + _PRIOR_WEIGHT * prior
        # Smoothing the level set shortens its outline, as a curvature term would.
        level = _blurred((level + force) / 2, _SMOOTHING)
    return level


def _in_blobs(mask: Array) -> Array:
    """The components that are too small, too short or too round to be vessels."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    area = boxes[:, cv2.CC_STAT_AREA]
    span = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT])
    is_round = (area > _MOST_FILL * span**2) & (span < _BLOB_SPAN)
    is_blob = (area < _LEAST_AREA) | (span < _LEAST_SPAN) | is_round
    is_blob[0] = False
    return np.asarray(is_blob[labels])
