"""Reading an image as the vessel methods need it: grey or RGB, and whole."""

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
    return np.ascontiguousarray(values[..., values.shape[-1] // 2] if _is_grey(values) else values)


def _is_grey(values: Array) -> bool:
    """Allowing for the coloured noise and captions of an angiogram that was saved as RGB."""
    stride = max(math.isqrt(values.size) // 150, 1)
    some = values[::stride, ::stride].astype(np.float32)
    return bool(np.ptp(some, axis=-1).sum() <= 0.08 * some.max(axis=-1).sum())


def green(picture: Array) -> Array:
    return picture if picture.ndim == 2 else cv2.extractChannel(picture, 1)
