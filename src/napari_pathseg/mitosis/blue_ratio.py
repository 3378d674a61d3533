"""The blue ratio, which is high in nuclei and highest in condensed chromatin."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array

# In coarse pixels: about the radius of a small nucleus, and the least distance between two.
_SMOOTHING, _APART = 2.5, 8
# The share of the tissue that lies below the threshold.
_BELOW = 0.9


def blue_ratio(picture: Array) -> Array:
    """Of 8-bit RGB values, channels last.

    Examples
    --------
    >>> blue_ratio(np.array([[49, 50, 100]])).round().tolist()
    [128.0]
    """
    red, green, blue = np.moveaxis(picture.astype(np.float32), -1, 0)
    return np.asarray(100 * blue / (1 + red + green) * 256 / (1 + red + green + blue))


def nuclear_threshold(tissue: Array) -> float:
    """An image's own threshold, from N x 3 pixels of its tissue."""
    return float(np.quantile(blue_ratio(tissue), _BELOW))


def find_nuclei(coarse: Array, threshold: float) -> tuple[Array, Array]:
    """The N x 2 peaks of the ratio above `threshold`, and how many times higher each is."""
    ratio = cv2.GaussianBlur(blue_ratio(coarse), (0, 0), _SMOOTHING)
    highest = cv2.dilate(ratio, np.ones((2 * _APART + 1,) * 2, np.uint8))
    # On a flat area every pixel is as high as its neighbours.
    is_peak = (ratio == highest) & (ratio > threshold) & (ratio > cv2.blur(ratio, (9, 9)) * 1.001)
    return np.argwhere(is_peak), ratio[is_peak] / max(threshold, 1e-6)
