"""A drawn slide: two kinds of tissue on glass, with a lumen."""

from typing import NamedTuple

import cv2
import numpy as np
import tifffile

SHAPE = (900, 1200)
#: A place in each kind of tissue, far apart, and places in the lumen and on the glass.
PINK, PURPLE, LUMEN, GLASS = (200, 300), (600, 760), (420, 330), (60, 1100)
CLICKS = {1: [PINK, (650, 250), (250, 420)], 2: [PURPLE, (220, 700), (430, 800)]}


class Slide(NamedTuple):
    image: np.ndarray
    #: 0 on the glass and in the lumen.
    truth: np.ndarray


def drawn(seed=0):
    rows, columns = np.indices(SHAPE)
    truth = np.where(columns < 520 + rows / 8, 1, 2).astype(np.uint8)
    truth[(abs(rows - 420) > 300) | (abs(columns - 520) > 380)] = 0
    truth[np.hypot(rows - LUMEN[0], columns - LUMEN[1]) < 50] = 0
    colours = np.array([[242, 242, 242], [232, 160, 200], [120, 70, 160]])
    grain = np.random.default_rng(seed).normal(size=(*SHAPE, 3)) * np.where(truth, 8, 1)[..., None]
    return Slide(np.clip(colours[truth] + grain, 0, 255).astype(np.uint8), truth)


def written(path, image, pixel_size_um=1.0):
    """As a tiled pyramid."""
    shared = {"tile": (128, 128), "photometric": "rgb", "resolutionunit": "centimeter"}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(image, subifds=1, resolution=(1e4 / pixel_size_um,) * 2, **shared)
        small = cv2.resize(image, None, None, 0.25, 0.25, cv2.INTER_AREA)
        tiff.write(small, subfiletype=1, **shared)
    return path
