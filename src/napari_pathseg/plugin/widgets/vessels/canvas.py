"""Making and updating the layers of the vessel widget."""

import warnings
from collections.abc import Sequence
from typing import Any

from napari_pathseg.plugin import layers
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.vessels.work import Work


def show_result(viewer: Any, work: Work, specs: Sequence[LayerSpec]) -> None:
    """Update the work's layers, and add the missing ones."""
    with layers.keeping_selection(viewer):
        for spec in specs:
            layer = work.layer(viewer, spec.role)
            if layer is not None and layer.data.shape != spec.data.shape:
                viewer.layers.remove(layer)
                layer = None
            if layer is None:
                layers.add(viewer, spec, work.placement(viewer), work)
            elif spec.kind == "image":
                layer.data = spec.data
    work.show_masks(viewer)


def show_centrelines(viewer: Any, work: Work, spec: LayerSpec) -> None:
    layer = work.layer(viewer, spec.role)
    if layer is None:
        with layers.keeping_selection(viewer):
            layers.add(viewer, spec, work.placement(viewer), work)
        return
    # While the colours follow a feature, napari refuses data that does not match the features.
    layer.edge_color_mode = "direct"
    layer.data = spec.data
    with warnings.catch_warnings():
        # The feature's name changes with its unit, and the colours are set anew below.
        warnings.filterwarnings("ignore", "property used for edge_color dropped")
        layer.features = spec.style["features"]
    if len(spec.data):
        for name in ("edge_color", "edge_contrast_limits"):
            setattr(layer, name, spec.style[name])


def take_brush(viewer: Any, work: Work, mode: str) -> None:
    layer = work.layer(viewer, "mask")
    if layer.brush_size == layers.NAPARI_BRUSH:
        layer.brush_size = max(max(layer.data.shape[-2:]) // 200, 1)
    layer.selected_label = 1
    layers.take_tool(viewer, work, layer, mode)
