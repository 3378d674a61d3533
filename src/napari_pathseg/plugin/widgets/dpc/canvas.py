"""Making and updating the layers of the superpixel widget."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_pathseg.plugin import camera, layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.dpc import specs
from napari_pathseg.plugin.widgets.dpc.work import Work


def show(viewer: Any, work: Work, outputs: Sequence[LayerSpec]) -> None:
    """Update the work's layers, and add the missing ones."""
    placement = work.placement(viewer)
    with layers.keeping_selection(viewer):
        for spec in outputs:
            is_new = not work.layers(viewer, spec.role)
            layer = layers.put(viewer, spec, placement, work)
            if "features" in spec.style:
                layer.features = spec.style["features"]
            if is_new and spec.role == "means" and (regions := work.layers(viewer, "regions")):
                viewer.layers.move(*map(viewer.layers.index, (layer, regions[0])))
            # The next choice of centres would wipe out any edit. A duplicate can be edited.
            layer.editable = False
            layer.visible |= spec.role != "means"


def lock(viewer: Any, layer: Any) -> None:
    """A reader cannot lock a layer. One that was painted since is left to the user."""
    if (work := Work.of(layer, "regions")) and work.result and layer.editable:
        spec = specs.regions_spec(work.result, work.name(viewer))
        if not np.array_equal(layer.data, spec.data):
            links.unlink(layer, work)
            layer.name += " (painted)"
        show(viewer, work, [spec])


def point_at(viewer: Any, work: Work, point: int | None) -> None:
    """Outline a superpixel, or none. In a stack, turn to its plane."""
    assert work.result
    if point is None and not work.layers(viewer, "pointer"):
        return
    spec = specs.pointer_spec(work.result, work.name(viewer), point)
    show(viewer, work, [spec])
    if point is not None:
        camera.turn_to_plane(viewer, work.layer(viewer, "pointer"), spec.data[0, 0])
