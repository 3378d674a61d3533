"""Scores of an image's noise, in its own stored values. Channels are scored alone and averaged."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.intensity import require_finite
from napari_pathseg.core.tiling import TILE, Tiled
from napari_pathseg.core.types import Array
from napari_pathseg.io.inputs import as_image
from napari_pathseg.metrics.alignment import Frame
from napari_pathseg.metrics.blocks import Block

_QUIETEST = 0.01


def noise_variance(image: Any, *, block: int = 8, channel_axis: int | None = None) -> float:
    """The mean of the lowest 1% of the variances of non-overlapping square blocks.

    Being the lowest, they understate the true variance of pure noise, by about 40% at the default
    size. Use it to compare versions of one picture.

    Examples
    --------
    >>> noise_variance(np.tile([[0, 2]], (16, 8)))
    1.0
    """
    opened = as_image(image, channel_axis=channel_axis)
    if not isinstance(block, int | np.integer) or not 2 <= block <= min(*opened.size, TILE):
        raise InputError(
            f"block={block!r} does not fit an image of shape {opened.size}. Use a whole number "
            "from 2 to its shorter side."
        )
    variances = []
    for _, values in _tiles(opened, TILE // block * block):
        rows, columns = (side // block for side in values.shape[:2])
        whole = values[: rows * block, : columns * block]
        squares = whole.reshape(rows, block, columns, block, opened.n_channels)
        variances.append(squares.var(axis=(1, 3), dtype=float).mean(axis=-1).ravel())
    pooled = np.concatenate(variances)
    count = math.ceil(_QUIETEST * len(pooled))
    return float(np.partition(pooled, count - 1)[:count].mean())


def background_variance(image: Any, mask: Any, *, channel_axis: int | None = None) -> float:
    """The variance of the pixels outside `mask`.

    Examples
    --------
    >>> background_variance(np.array([[1, 3, 90]]), [[0, 0, 1]])
    1.0
    """
    opened = as_image(image, channel_axis=channel_axis)
    foreground = Frame(opened.shape, opened.placement, (), "px", False).place(mask, "mask")
    counts, means, variances = [], [], []
    for block, values in _tiles(opened, TILE):
        outside = values[np.asarray(foreground[block]).reshape(values.shape[:2]) == 0]
        if len(outside):
            counts.append(len(outside))
            means.append(outside.mean(axis=0, dtype=float))
            variances.append(outside.var(axis=0, dtype=float))
    if not counts:
        raise InputError("The mask covers the whole image, so there is no background. Check it.")
    between = (means - np.average(means, axis=0, weights=counts)) ** 2
    return float(np.average(variances + between, axis=0, weights=counts).mean())


def _tiles(image: Image, side: int) -> Iterator[tuple[Block, Array]]:
    tiled = Tiled(image.read, image.size, image.levels[0].dtype, image.stack, side=side)
    for plane, window, values in tiled.tiles():
        require_finite(values)
        yield (*(slice(at, at + 1) for at in plane), *window), values
