"""What the canvas shows, and moving it."""

from typing import Any

import numpy as np

from napari_pathseg.core.types import Array


def in_view(viewer: Any, layer: Any) -> Array:
    """The first and last corner of what the canvas shows, in a layer's rows and columns.

    The layer's own ``corner_pixels`` take in whole chunks of a pyramid, and lag behind a zoom.
    """
    camera, shown = viewer.scene.camera, list(viewer.dims.displayed[-2:])
    half = np.divide(viewer.canvas.viewbox_size(viewer.layers), 2 * camera.zoom)
    corners = np.tile(np.array(viewer.dims.point, float), (4, 1))
    corners[:, shown] = camera.center[-2:] + half * [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    pixels = np.array([layer.world_to_data(corner)[-2:] for corner in corners]) + 0.5
    return np.rint([pixels.min(axis=0), pixels.max(axis=0)])


def turn_to_plane(viewer: Any, layer: Any, point: Array) -> None:
    """Show the plane of a point in a layer's data coordinates."""
    world = layer.data_to_world(point)
    for axis, position in enumerate(world[:-2], viewer.dims.ndim - len(world)):
        viewer.dims.set_point(axis, position)


def go_to(viewer: Any, layer: Any, point: Array) -> None:
    """Centre the view on a point in a layer's data coordinates, on its plane."""
    turn_to_plane(viewer, layer, point)
    viewer.scene.camera.center = tuple(layer.data_to_world(point)[-2:])
