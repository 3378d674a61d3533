"""The layers of superpixel clustering: what they hold and how they look."""

import cv2
import numpy as np
from napari.utils import DirectLabelColormap

from napari_pathseg.core.palette import colour_of
from napari_pathseg.core.types import Array
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.dpc.settings import MOST_CLUSTERS
from napari_pathseg.plugin.layers import LayerSpec


def result_specs(result: DpcResult, name: str) -> list[LayerSpec]:
    return [regions_spec(result, name), outlines_spec(result, name)]


def regions_spec(result: DpcResult, name: str) -> LayerSpec:
    colours: dict[int | None, str] = {n: colour_of(n) for n in range(1, MOST_CLUSTERS + 1)}
    style = {
        "colormap": DirectLabelColormap(color_dict={None: "transparent", **colours}),
        "opacity": 0.45,
        # napari finds a label's row by this column.
        "features": result.regions.rename_axis("index").reset_index(),
    }
    labels = result.label_lookup.take(result.mosaic.labels)
    return LayerSpec("regions", "labels", f"{name} regions", labels, result.grid, style)


def outlines_spec(result: DpcResult, name: str) -> LayerSpec:
    """The upper and left border of each superpixel. napari's own contours are far slower."""
    labels = result.mosaic.labels
    is_border = np.zeros(labels.shape, bool)
    is_border[..., 1:, :] = labels[..., 1:, :] != labels[..., :-1, :]
    is_border[..., 1:] |= labels[..., 1:] != labels[..., :-1]
    colours = DirectLabelColormap(color_dict={None: "white", 0: "transparent"})
    style = {"colormap": colours, "opacity": 0.3}
    outlines = is_border.view(np.uint8)
    return LayerSpec(
        "outlines", "labels", f"{name} superpixel outlines", outlines, result.grid, style
    )


def means_spec(result: DpcResult, name: str) -> LayerSpec:
    """Channels that are not RGB are shown as their mean."""
    lookup = result.mean_lookup
    is_rgb = result.channels == ("red", "green", "blue")
    lookup = lookup if is_rgb or lookup.ndim == 1 else lookup.mean(axis=1, dtype=np.float32)
    limits = (0, 255) if lookup.dtype == np.uint8 else (lookup.min(), lookup.max() + 1e-9)
    style = {"rgb": is_rgb, "contrast_limits": tuple(map(float, limits))}
    if result.region.outline:
        lookup = _clear_outside(lookup, limits[1])
    means = lookup.take(result.mosaic.labels, axis=0)
    return LayerSpec("means", "image", f"{name} region means", means, result.grid, style)


def _clear_outside(lookup: Array, white: float) -> Array:
    if lookup.ndim == 1:
        return np.asarray(np.r_[np.nan, lookup[1:]], np.float32)
    return np.asarray(np.c_[lookup, white * (np.arange(len(lookup)) > 0)], lookup.dtype)


def region_spec(result: DpcResult, name: str) -> LayerSpec:
    style = {"shape_type": "polygon", "face_color": "transparent", "edge_color": "white"}
    # A stack's region lies on its first plane, and holds for all.
    lead = [(0, 0), (len(result.source.shape) - 2, 0)]
    polygons = [np.pad(each, lead) for each in result.region.polygons()]
    return LayerSpec("region", "shapes", f"{name} region", polygons, style=style)


def pointer_spec(result: DpcResult, name: str, point: int | None) -> LayerSpec:
    """A superpixel's outline as vectors, with a cross that finds it in a large picture."""
    labels, side = result.mosaic.labels, max(result.grid.shape)
    vectors = np.empty((0, 2, labels.ndim))
    if point is not None:
        plane = result.mosaic.plane_of(point)
        is_inside = (labels[plane] == point + 1).view(np.uint8)
        rings = cv2.findContours(is_inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        ring = rings[0][:, 0, ::-1].astype(float)
        arms = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
        gap = np.ptp(ring, axis=0).max() / 2 + side / 100
        starts = np.r_[ring, result.mosaic.centroids[point] + gap * arms]
        steps = np.r_[np.roll(ring, -1, axis=0) - ring, arms * side / 15]
        vectors = np.zeros((len(starts), 2, labels.ndim))
        vectors[:, 0, :-2], vectors[:, 0, -2:], vectors[:, 1, -2:] = plane, starts, steps
    style = {"edge_color": "red", "edge_width": side / 300, "vector_style": "line", "opacity": 1.0}
    return LayerSpec("pointer", "vectors", f"{name} pointer", vectors, result.grid, style)
