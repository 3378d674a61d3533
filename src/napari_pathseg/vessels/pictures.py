"""Reading an image as the vessel methods need it: grey or RGB, whole, with its field of view."""

import math
from typing import Any

import cv2
import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array, Plane

#: Far above any fundus camera's.
MOST_PIXELS = 100_000_000


def require_photograph(image: Image) -> None:
    if image.n_channels not in (1, 3):
        raise InputError(
            f"The image has {image.n_channels} channels. Vessels are found in a grey or RGB "
            "picture, so choose one channel."
        )
    require_small_enough(image)


def require_small_enough(image: Image) -> None:
    if math.prod(image.shape) > MOST_PIXELS:
        raise InputError(
            f"The image has shape {image.shape}, and the limit is {MOST_PIXELS:,} "
            "pixels. Shrink it, or take its planes one at a time."
        )


def read_picture(image: Image, plane: Plane = ()) -> Array:
    """Rows x columns, or rows x columns x 3. It is uint8 where that loses nothing, else float32."""
    values: Any = image.read(plane, Grid(image.size).window)
    if values.dtype != np.uint8:
        values = image.intensity.scaled(values)
        if image.intensity.eight_bit:
            values = np.rint(values.clip(0, 1) * 255).astype(np.uint8)
    values = np.ascontiguousarray(values)
    some = values[::7, ::7]
    is_grey = (some == some[..., :1]).all()
    return np.ascontiguousarray(values[..., 0]) if is_grey else np.asarray(values)


def green(picture: Array) -> Array:
    return picture if picture.ndim == 2 else cv2.extractChannel(picture, 1)
