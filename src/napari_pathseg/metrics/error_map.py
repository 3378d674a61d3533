"""The picture of the errors, and the list of where they are."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.measure import block_reduce

from napari_pathseg.core import tiling
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, Plane, Window
from napari_pathseg.metrics.alignment import Frame, Virtual, in_memory
from napari_pathseg.metrics.blocks import Block, Overlaps, totals

HIT, FALSE_ALARM, MISS, WRONG = 1, 2, 3, 4
#: Names and colours, after Okabe and Ito's colour-blind-safe set. Misses are not orange, which
#: would vanish on a fundus photograph.
LEGEND = {
    HIT: ("Hit", "#00b386"),
    FALSE_ALARM: ("False alarm", "#f0e442"),
    MISS: ("Miss", "#2040ff"),
    WRONG: ("Mismatch", "#d55e00"),
}


def error_codes(predicted: Array, true: Array, same: Array) -> Array:
    """Codes from three masks: something is predicted, something is true, and they are the same."""
    # 2 + 3 is what a pixel gets that is both; it becomes a hit or a mismatch.
    codes = predicted * np.uint8(FALSE_ALARM) + true * np.uint8(MISS)
    codes -= (predicted & true) * (np.uint8(1) + same * np.uint8(WRONG - HIT))
    return np.asarray(codes)


def drawn(read: Callable[[Block], Array], frame: Frame, *, later: bool = False) -> Array | Tiled:
    """The whole map, or for a slide the means to compute it.

    With `later`, `read` depends on nothing that the caller might change, so the work can wait.
    """
    is_small = math.prod(frame.shape) <= tiling.ONE_PIECE
    if not (frame.is_slide or (later and is_small)) or len(frame.shape) < 2:
        return in_memory(Virtual(read, frame.shape, np.uint8))

    def tile(plane: Plane, window: Window) -> Array:
        values = read((*(slice(at, at + 1) for at in plane), *window))
        return values.reshape(values.shape[-2:])

    return Tiled(tile, (frame.shape[-2], frame.shape[-1]), np.uint8, frame.shape[:-2])


def shrunk(errors: Tiled, step: int) -> Array:
    """The map at one pixel in `step`, where an error outranks a hit."""
    small = np.empty((*errors.stack, *(-(-side // step) for side in errors.size)), np.uint8)
    aligned = dataclasses.replace(errors, side=max(errors.side // step, 1) * step)
    for plane, window, tile in aligned.tiles():
        rows, columns = (slice(side.start // step, -(-side.stop // step)) for side in window)
        small[plane][rows, columns] = block_reduce(tile, step, np.max)
    return small


def coordinate_names(ndim: int) -> list[str]:
    return [*(f"axis {axis}" for axis in range(ndim - 3)), "plane", "row", "column"][-ndim:]


def mistakes_table(code: int, labels: Array, places: Array, **more: Array) -> pd.DataFrame:
    coordinates = dict(zip(coordinate_names(places.shape[1]), places.T, strict=True))
    error = pd.Series([LEGEND[code][0].lower()] * len(labels), dtype=str)
    return pd.DataFrame({"error": error, "label": labels, **more, **coordinates})


def components(mask: Array) -> Array:
    """Number the connected parts of a mask. Pixels that touch at a corner are connected."""
    return np.asarray(ndimage.label(mask, np.ones((3,) * mask.ndim))[0])


def sizes_and_centres(values: Array, overlaps: Overlaps) -> Sequence[Array]:
    """One side's distinct values, each pair's place among them, and their sizes and centres."""
    labels, group = np.unique(values, return_inverse=True)
    sizes = np.bincount(group, overlaps.pixels).astype(np.int64)
    return labels, group, sizes, totals(group, overlaps.moments, len(labels)) / sizes[:, np.newaxis]


def missed_objects(errors: Array) -> pd.DataFrame:
    objects = components((errors != 0) & (errors != FALSE_ALARM))
    overlaps = Overlaps.count(errors == HIT, objects, None, moments=True)
    labels, group, sizes, centres = sizes_and_centres(overlaps.truth, overlaps)
    missed = (np.bincount(group, overlaps.prediction) == 0) & (labels != 0)
    table = mistakes_table(MISS, labels[missed], centres[missed], pixels=sizes[missed])
    return table.sort_values("pixels", ascending=False, kind="stable", ignore_index=True)
