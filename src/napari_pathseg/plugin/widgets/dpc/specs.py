"""The layers of superpixel clustering: what they hold and how they look."""

import functools
from dataclasses import replace

import cv2
import numpy as np

from napari_pathseg.core.palette import colour_of
from napari_pathseg.core.shapes import borders
from napari_pathseg.core.tiling import Tiled, with_halo
from napari_pathseg.core.types import Array, Plane, Window
from napari_pathseg.dpc.jigsaw import Jigsaw
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.dpc.settings import MOST_CLUSTERS
from napari_pathseg.plugin.colours import label_colours
from napari_pathseg.plugin.layers import LayerSpec, shown

# Further out, the outlines would be all that there is to see.
_OUTLINED_LEVELS = 3
# The pointer's line grows with the picture up to this side.
_WIDEST = 2048


def result_specs(result: DpcResult, name: str) -> list[LayerSpec]:
    return [regions_spec(result, name), outlines_spec(result, name)]


def regions_spec(result: DpcResult, name: str) -> LayerSpec:
    style = {
        "colormap": label_colours({n: colour_of(n) for n in range(1, MOST_CLUSTERS + 1)}),
        "opacity": 0.45,
        # napari finds a label's row by this column.
        "features": result.regions.rename_axis("index").reset_index(),
    }
    labels = shown([level.mapped(result.label_lookup.take) for level in result.mosaic.levels])
    return LayerSpec("regions", "labels", f"{name} regions", labels, result.grid, style)


def outlines_spec(result: DpcResult, name: str) -> LayerSpec:
    """The upper and left border of each superpixel. napari's own contours are far slower."""
    outlines = [
        replace(level, read=functools.partial(_borders, level), dtype=np.uint8)
        if number < _OUTLINED_LEVELS
        else Tiled.zeros(level.size, np.uint8, level.stack, level.side)
        for number, level in enumerate(result.mosaic.levels)
    ]
    colours = label_colours({}, "white")
    style = {"colormap": colours, "opacity": 0.3}
    title = f"{name} superpixel outlines"
    return LayerSpec("outlines", "labels", title, shown(outlines), result.grid, style)


def _borders(labels: Tiled, plane: Plane, window: Window) -> Array:
    outer, inner = with_halo(window, 1, labels.size)
    return np.asarray(borders(labels.read(plane, outer))[inner].view(np.uint8))


def progress_spec(jigsaw: Jigsaw, name: str) -> LayerSpec:
    """The superpixels that are cut so far, each in a colour of its own."""
    assert jigsaw.pyramid
    # For wider types, napari would compile.
    levels = [level.mapped(lambda tile: tile.astype(np.uint16)) for level in jigsaw.pyramid.levels]
    labels = [level.lazy() for level in levels]
    return LayerSpec("preview", "labels", f"{name} so far", labels, jigsaw.grid, {"opacity": 0.4})


def means_spec(result: DpcResult, name: str) -> LayerSpec:
    """Channels that are not RGB are shown as their mean."""
    lookup = result.mean_lookup
    is_rgb = result.channels == ("red", "green", "blue")
    lookup = lookup if is_rgb or lookup.ndim == 1 else lookup.mean(axis=1, dtype=np.float32)
    limits = (0, 255) if lookup.dtype == np.uint8 else (lookup.min(), lookup.max() + 1e-9)
    style = {"rgb": is_rgb, "contrast_limits": tuple(map(float, limits))}
    if not result.region.is_box:
        lookup = _clear_outside(lookup, limits[1])
    coloured = functools.partial(lookup.take, axis=0)
    means = shown([level.mapped(coloured) for level in result.mosaic.levels])
    return LayerSpec("means", "image", f"{name} region means", means, result.grid, style)


def _clear_outside(lookup: Array, white: float) -> Array:
    if lookup.ndim == 1:
        return np.asarray(np.r_[np.nan, lookup[1:]], np.float32)
    return np.asarray(np.c_[lookup, white * (np.arange(len(lookup)) > 0)], lookup.dtype)


def pointer_spec(result: DpcResult, name: str, point: int | None) -> LayerSpec:
    """A superpixel's outline as vectors, with a cross that finds it in a large picture."""
    ndim, side = len(result.source.shape), max(result.grid.shape)
    vectors = np.empty((0, 2, ndim))
    if point is not None:
        plane, window = result.mosaic.plane_of(point), result.mosaic.window_of(point)
        is_inside = (result.mosaic.tiled.read(plane, window) == point + 1).view(np.uint8)
        rings = cv2.findContours(is_inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        ring = rings[0][:, 0, ::-1] + np.array([own.start for own in window], float)
        arms = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
        gap = np.ptp(ring, axis=0).max() / 2 + side / 100
        starts = np.r_[ring, result.mosaic.centroids[point] + gap * arms]
        steps = np.r_[np.roll(ring, -1, axis=0) - ring, arms * side / 15]
        vectors = np.zeros((len(starts), 2, ndim))
        vectors[:, 0, :-2], vectors[:, 0, -2:], vectors[:, 1, -2:] = plane, starts, steps
    style = {
        "edge_color": "red",
        "edge_width": min(side, _WIDEST) / 300,
        "vector_style": "line",
        "opacity": 1.0,
    }
    return LayerSpec("pointer", "vectors", f"{name} pointer", vectors, result.grid, style)
