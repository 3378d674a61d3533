"""Guards for prepared pictures that are unlike any photograph: blank, or flat in part."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.vessels.preparation import Prepared

# In flattened units. Grain stays under 0.4, and photographs reach 2 or more.
_FAINTEST_STRUCTURE = 0.45
_FLAT = 0.05


def is_blank(prepared: Prepared) -> bool:
    """Whether there is only shading and grain, which stretching would turn into vessels."""
    smooth = cv2.GaussianBlur(prepared.values[::2, ::2, 1].copy(), (0, 0), 2)[::2, ::2]
    # Near the rim, shading is not wholly removed.
    depth = cv2.distanceTransform(np.pad(prepared.field[::4, ::4], 1).view("u1"), cv2.DIST_L1, 3)
    inner = smooth[depth[1:-1, 1:-1] >= min(20, depth.max() / 3)]
    return bool(np.quantile(np.abs(inner), 0.998) < _FAINTEST_STRUCTURE)


def textured(prepared: Prepared) -> Array:
    """Where there is anything to see. On a perfectly flat area, the network only guesses."""
    flat = cv2.inRange(prepared.values, (-_FLAT,) * 3, (_FLAT,) * 3)
    return np.asarray(cv2.erode(flat, np.ones((9, 9), np.uint8)) == 0)
