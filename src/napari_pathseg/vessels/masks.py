"""Whatever the user gives as a vessel mask or a field of view."""

from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import layer_kind
from napari_pathseg.core.types import Array
from napari_pathseg.io.calibration import plausible
from napari_pathseg.metrics.alignment import Frame, in_memory
from napari_pathseg.metrics.operands import operand

# Arteries, veins and crossings may have a value each. A picture has far more.
_MOST_VALUES = 16


def binary_mask(source: Any, name: str) -> tuple[Array, float | None]:
    """An array, a mask file or a layer as a new 2-D bool array, and its pixel size in µm.

    Every value but 0 is true. `name` is what error messages call the source.
    """
    given = operand(source, name)
    if given.array is None:
        raise InputError(f"The {name} holds shapes or points. Convert it to labels.")
    shape = tuple(given.array.shape)
    if len(shape) != 2 or 0 in shape:
        raise InputError(
            f"The {name} has shape {shape}, but must be one picture of rows and columns. "
            "Give one plane of a stack, or one channel, at a time."
        )
    values = np.asarray(given.array)
    mask = values != 0
    if values.dtype != bool:
        _check_values(values[mask], name, is_labels=layer_kind(source) == "Labels")
    calibrated = given.placement and plausible(given.placement.pixel_size_um)
    return mask, calibrated or given.pixel_size_um


def mask_on(image: Image, source: Any, name: str) -> Array:
    """A mask on the pixels of `image`, or of each of its planes. Layers meet in the world."""
    given = operand(source, name)
    shape = None if given.array is None else tuple(given.array.shape)
    own = given.placement
    # One that nobody has moved, and that fits, belongs to an image that was calibrated alone.
    is_unmoved = own is not None and np.array_equal(own.matrix(), np.eye(own.ndim + 1))
    wanted = image.shape if shape and len(shape) == len(image.shape) else image.size
    if shape is None or (own and image.placement and not (is_unmoved and shape == wanted)):
        placement = image.placement and image.placement.of_axes(range(-len(wanted), 0))
        values = in_memory(Frame(wanted, placement, (), "px", False).place(given, name))
    elif shape != wanted:
        raise InputError(
            f"The image has shape {image.shape} and the {name} {shape}. They must be the same."
        )
    else:
        values = np.asarray(given.array)
    mask = np.ascontiguousarray(values != 0)
    if shape and values.dtype != bool:
        _check_values(values[mask], name, is_labels=layer_kind(source) == "Labels")
    return np.broadcast_to(mask, image.shape)


def _check_values(values: Array, name: str, *, is_labels: bool) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"The {name} holds NaN or infinity. Set those pixels to 0.")
    if values.dtype.kind == "f" and (values % 1).any():
        raise InputError(
            f"The {name} holds fractions, so it is a probability map or an image and not a mask. "
            "Threshold it, as in probability > 0.5."
        )
    if (values < 0).any():
        raise InputError(f"The {name} holds negative values. Set the background to 0.")
    if not is_labels and (values != values[:1]).any() and len(np.unique(values)) > _MOST_VALUES:
        raise InputError(
            f"The {name} holds over {_MOST_VALUES} different values, so it is a probability map "
            "or an image and not a mask. Threshold it, as in image > 127, or labels > 0."
        )
