"""Turning whatever the user passes as ``image`` into an `Image`."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_pathseg.core.axes import arrange, infer_axes, stack_axes
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.types import AnyArray
from napari_pathseg.io.calibration import plausible
from napari_pathseg.io.files import IMAGE_SUFFIXES, read_header, read_image

#: In a layer's metadata, the file of one that did not come through a reader.
PATH_KEY = "napari-pathseg file"


def as_image(
    source: Any,
    *,
    axes: str | None = None,
    channel_axis: int | None = None,
    pixel_size_um: float | None = None,
) -> Image:
    """Describe an image once, for any function that takes one.

    Parameters
    ----------
    source
        A NumPy, Dask or Zarr array, a path, an `Image`, a napari Image layer, or a list of grey
        ones that are the channels of one image.
    axes
        A letter an axis, where the shape leaves doubt: ``"ZYX"`` for a stack, ``"CYX"`` for
        channels, ``"YXS"`` for RGB.

    Examples
    --------
    >>> as_image(np.zeros((5, 40, 60), np.uint8), axes="ZYX").stack
    (5,)
    """
    if isinstance(source, str | os.PathLike):
        source = read_image(source)
    if isinstance(source, Image):
        image = _relabelled(source, axes, channel_axis)
    elif isinstance(source, list | tuple):
        image = _merged([as_image(channel) for channel in source], source)
    elif layer_kind(source):
        image = _from_layer(source, axes, channel_axis)
    elif hasattr(source, "shape") and hasattr(source, "dtype"):
        image = arrange([source], axes or infer_axes(source, channel_axis))
    else:
        raise InputError(
            f"A {type(source).__name__} is not an image. Give an array, a path or an Image layer."
        )
    if pixel_size_um and pixel_size_um != image.pixel_size_um:
        return dataclasses.replace(image, pixel_size_um=pixel_size_um)
    return image


def bare_shape(source: Any) -> tuple[int, ...]:
    """The shape of an array that has no axes of its own; empty for any other source."""
    has_axes = layer_kind(source) or isinstance(source, Image)
    return () if has_axes else tuple(getattr(source, "shape", ()))


def _relabelled(image: Image, axes: str | None, channel_axis: int | None) -> Image:
    """Apply the keywords to an image that has axes. Channels that it knows of stay as they are."""
    if axes is None and (channel_axis is None or image.n_channels > 1):
        return image
    axes = axes or infer_axes(image.levels[0], channel_axis)
    return arrange(image.levels, axes, pixel_size_um=image.pixel_size_um, path=image.path)


def _from_layer(layer: Any, axes: str | None, channel_axis: int | None) -> Image:
    if layer_kind(layer) != "Image":
        raise InputError(
            f"{layer.name!r} is a {layer_kind(layer)} layer. Choose an Image layer to work on."
        )
    # np.asarray on multiscale data would silently give the coarsest level.
    levels = [unproxied(level) for level in (layer.data if layer.multiscale else [layer.data])]
    shape = tuple(levels[0].shape)
    file = source_image(layer)
    if PATH_KEY in layer.metadata and file:
        # Any further levels skip pixels, and are good only for looking at.
        levels = levels[: len(file.levels)]
    if axes is None and channel_axis is not None:
        axes = infer_axes(levels[0], channel_axis)
    axes = axes or (stack_axes(len(shape), "S") if layer.rgb else _file_axes(shape, file))
    if "Y" not in axes[: layer.ndim] or "X" not in axes[: layer.ndim]:
        raise InputError(f"channel_axis does not fit {layer.name!r}, whose last axis is colour.")
    image = arrange(levels, axes)
    stack = [i for i, c in enumerate(axes) if shape[i] > 1 and c not in "YX" + image.axes[-1] + "S"]
    placement = Placement.of(layer).of_axes([*stack, axes.index("Y"), axes.index("X")])
    recorded = file.pixel_size_um if file and file.size == image.size else None
    whole = file if file and file.levels[0].shape == image.levels[0].shape else None
    return dataclasses.replace(
        image,
        placement=placement,
        pixel_size_um=plausible(placement.pixel_size_um) or recorded,
        channel_names=whole.channel_names if whole else (),
        path=whole.path if whole else None,
    )


def unproxied(data: AnyArray) -> AnyArray:
    return getattr(data, "__wrapped__", data)


def source_image(layer: Any) -> Image | None:
    """The file behind a layer: napari's own reader drops its pixel size and axes."""
    path = layer.source.path or layer.metadata.get(PATH_KEY)
    if not path or not path.lower().endswith(IMAGE_SUFFIXES):
        return None
    try:
        return read_header(path)
    except InputError:
        return None  # The layer still has its pixels, even if the file has gone.


def _file_axes(shape: tuple[int, ...], file: Image | None) -> str:
    """The axes of a layer that napari does not show as RGB: a stack, unless its file disagrees."""
    if file and file.n_channels > 1:
        letter, count = file.axes[-1], file.levels[0].shape[-1]
        for position in (len(file.stack), len(file.shape), max(len(file.stack) - 1, 0)):
            if shape == (*file.shape[:position], count, *file.shape[position:]):
                return file.axes[:position] + letter + file.axes[position:-1]
    return stack_axes(len(shape))


def _merged(channels: Sequence[Image], sources: Sequence[Any]) -> Image:
    shapes = [channel.levels[0].shape for channel in channels]
    if len(channels) == 1:
        return channels[0]
    if len(set(shapes)) != 1 or any(channel.n_channels > 1 for channel in channels):
        raise InputError(
            f"The channels of one image must be grey and of one shape, but these have {shapes}."
        )
    first = channels[0]
    if all(isinstance(channel.levels[0], np.ndarray) for channel in channels):
        stack: Any = np.stack
    else:
        from dask.array import stack
    levels = [stack(level, axis=-1) for level in zip(*(c.levels for c in channels), strict=False)]
    names = [source.name for source in sources if layer_kind(source)]
    return dataclasses.replace(
        first,
        levels=tuple(levels),
        axes=first.axes + "C",
        channel_names=_marker_names(names) if len(names) == len(sources) else (),
        path=None,
    )


def _marker_names(layer_names: list[str]) -> tuple[str, ...]:
    """Layers' names without the words they share, which name the image and not the channel."""
    # Names such as "cells [1]" are napari's numbering and say nothing about the marker.
    if any(re.search(r"\[\d+\]$", name) for name in layer_names):
        return ()
    shared = re.match(r".*[\s_:-]|", os.path.commonprefix(layer_names))  # noqa: RUF071
    return tuple(name[shared.end() if shared else 0 :] for name in layer_names)
