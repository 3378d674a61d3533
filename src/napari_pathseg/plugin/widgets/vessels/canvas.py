"""Making and updating the layers of the vessel widget."""

import warnings
from collections.abc import Sequence
from typing import Any

from napari_pathseg.core.placement import Placement
from napari_pathseg.io.inputs import as_image
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.vessels.work import Work


def name_of(viewer: Any, work: Work) -> str:
    image = work.layer(viewer, "image")
    return "Image" if image is None else str(image.name)


def show_result(viewer: Any, work: Work, specs: Sequence[LayerSpec]) -> None:
    """Update the work's layers, and add the missing ones."""
    with layers.keeping_selection(viewer):
        for spec in specs:
            layer = work.layer(viewer, spec.role)
            if layer is not None and layer.data.shape != spec.data.shape:
                viewer.layers.remove(layer)
                layer = None
            if layer is None:
                layers.add(viewer, spec, _placement(viewer, work), work)
            elif spec.kind == "image":
                layer.data = spec.data
    work.show_masks(viewer)


def show_centrelines(viewer: Any, work: Work, spec: LayerSpec) -> None:
    layer = work.layer(viewer, spec.role)
    if layer is None:
        with layers.keeping_selection(viewer):
            layers.add(viewer, spec, _placement(viewer, work), work)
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


def follow_image(viewer: Any, work: Work) -> None:
    """Move the result's layers to where their image now lies."""
    placement = _placement(viewer, work)
    for layer, link in links.linked(viewer.layers, work):
        if link.role not in links.INPUT_ROLES and layer.ndim == placement.ndim:
            layers.place(layer, placement)


def take_brush(viewer: Any, work: Work, mode: str) -> None:
    layer = work.layer(viewer, "mask")
    layers.bring_forward(viewer, work)
    layer.visible = True
    viewer.layers.selection.active = layer
    if layer.brush_size == layers.NAPARI_BRUSH:
        layer.brush_size = max(max(layer.data.shape[-2:]) // 200, 1)
    layer.selected_label, layer.mode = 1, mode


def _placement(viewer: Any, work: Work) -> Placement:
    assert work.result
    source, image = work.result.source, work.layer(viewer, "image")
    now = image and as_image(image, channel_axis=work.result.settings.channel_axis).placement
    return now or source.placement or Placement.plain(len(source.shape), source.pixel_size_um)
