"""Working out what an array's axes mean, and putting them in the image model's order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image, spread_sample
from napari_pathseg.core.intensity import looks_like_alpha
from napari_pathseg.core.types import AnyArray


def stack_axes(ndim: int, colour: str = "") -> str:
    """Axes for an array that ends in rows, columns and perhaps `colour`."""
    return "Q" * (ndim - 2 - len(colour)) + "YX" + colour


def infer_axes(data: AnyArray, channel_axis: int | None = None) -> str:
    """The axes of a bare array. Refuses to guess between channels and planes."""
    shape = tuple(data.shape)
    if len(shape) < 2 or 0 in shape:
        raise InputError(f"An image needs rows and columns, but this one has shape {shape}.")
    if channel_axis is not None:
        if len(shape) < 3 or not -len(shape) <= channel_axis < len(shape):
            raise InputError(
                f"channel_axis={channel_axis} does not fit an image of shape {shape}. "
                "Leave it out for a grey picture."
            )
        position = channel_axis % len(shape)
        letters = list(stack_axes(len(shape) - 1))
        letters.insert(position, "S" if shape[position] == 3 else "C")
        return "".join(letters)
    if len(shape) == 2:
        return "YX"
    if shape[-1] in (1, 3) or (shape[-1] == 4 and _has_alpha(data)):
        return stack_axes(len(shape), "S")
    if all(length == 1 for length in shape[:-2]):
        return stack_axes(len(shape))
    raise InputError(
        f"An image of shape {shape} could be channels or a stack. Pass channel_axis for "
        "channels, or wrap a stack as ps.as_image(array, axes='ZYX')."
    )


def arrange(levels: Sequence[AnyArray], axes: str, **details: Any) -> Image:
    """Make an `Image`: drop axes of length one and move the channels last."""
    shape = tuple(levels[0].shape)
    if len(axes) != len(shape) or axes.count("Y") != 1 or axes.count("X") != 1:
        raise InputError(
            f"axes={axes!r} does not describe shape {shape}. Give one letter an axis, "
            "including Y and X, such as 'ZYX' or 'CYX'."
        )
    kept = [i for i, letter in enumerate(axes) if shape[i] != 1 or letter in "YX"]
    # With samples present, further channels can only be planes of a stack.
    colour = next((c for c in "SC" if any(axes[i] == c for i in kept)), "")
    last = [axes.index(letter) for letter in "YX" + colour]
    order = [i for i in kept if i not in last] + last
    arranged = tuple(_reordered(level, order) for level in levels)
    if colour == "S" and shape[last[-1]] != 3:
        is_rgba = shape[last[-1]] == 4 and _has_alpha(arranged[0])
        colour = "S" if is_rgba else "C"
    return Image(arranged, "".join(axes[i] for i in order[: -len(last)]) + "YX" + colour, **details)


def _reordered(data: AnyArray, order: list[int]) -> AnyArray:
    if order == list(range(data.ndim)):
        return data
    if not isinstance(data, np.ndarray):
        import dask.array as da

        data = da.asarray(data)
    data = data[tuple(slice(None) if axis in order else 0 for axis in range(data.ndim))]
    return data.transpose([sorted(order).index(axis) for axis in order])


def _has_alpha(data: AnyArray) -> bool:
    return looks_like_alpha(spread_sample(data, data.ndim - 1))
