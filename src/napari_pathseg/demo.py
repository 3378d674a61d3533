"""The demonstration: scikit-image's colon sample, with a few strokes drawn by a program."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array

CLASS_NAMES = {1: "Epithelium", 2: "Stroma"}
#: Each stroke's (x, y) corners, by class.
_STROKES = {
    1: [[(40, 110), (75, 70), (120, 50)], [(265, 75), (300, 110), (315, 160)]],
    2: [[(255, 300), (300, 280), (345, 275)], [(190, 400), (205, 440), (200, 480)]],
}


def sample() -> tuple[Array, Array]:
    """The picture, and its strokes as a label array."""
    import skimage.data

    picture: Array = skimage.data.immunohistochemistry()
    strokes = np.zeros(picture.shape[:2], np.uint8)
    for value, lines in _STROKES.items():
        cv2.polylines(strokes, [np.array(line) for line in lines], False, (value,), thickness=6)
    return picture, strokes
