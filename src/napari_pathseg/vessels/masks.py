"""Whatever the user gives as a vessel mask or a field of view."""

from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import layer_kind
from napari_pathseg.core.types import Array
from napari_pathseg.io.calibration import plausible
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
