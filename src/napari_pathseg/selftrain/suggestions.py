"""Where one more mark would teach the most."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array

_WIDTH = 2.0
_APART = 0.6
_COUNT = 20


def uncertainty(posterior: Array) -> Array:
    """One minus the lead of the likeliest class over the next, for classes-last probabilities."""
    first, second = np.zeros((2, *posterior.shape[:-1]), np.float32)
    for probability in np.moveaxis(posterior, -1, 0):
        np.maximum(second, np.minimum(first, probability), out=second)
        np.maximum(first, probability, out=first)
    return np.asarray(np.clip(1 - (first - second), 0, 1))


def suggest(posterior: Array, allowed: Array, marked: Array, scale: float, count: int) -> tuple[Array, Array]:
    doubt = cv2.GaussianBlur(uncertainty(posterior), (0, 0), scale * _WIDTH) * allowed
    radius = _APART * np.sqrt(allowed.sum() / count)
    rows, columns = np.indices(doubt.shape)
    out=[];v=[]
    for _ in range(count):
        i = np.unravel_index(doubt.argmax(), doubt.shape)
        out.append(i);v.append(doubt[i])
        doubt[(rows-i[0])**2+(columns-i[1])**2<radius**2]=-1
    return np.array(out), np.array(v)
