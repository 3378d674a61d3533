"""Making and updating the layers of the mitosis widget."""

from typing import Any

import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.io.inputs import as_image
from napari_pathseg.mitosis.scales import FINE_UM
from napari_pathseg.plugin import camera, layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.tissue import region_spec
from napari_pathseg.plugin.widgets.mitosis import specs
from napari_pathseg.plugin.widgets.mitosis.work import Work

# Screen pixels to one of stage 2's, at which chromosomes can be made out.
_ZOOM = 2
_OUTLINE = ("face_color", "edge_color", "edge_width")


def show_new_result(viewer: Any, work: Work) -> None:
    """Add the layers that are missing, and bring all up to date."""
    assert work.result
    for spec in specs.result_specs(work.result, work.name(viewer)):
        layer = work.layer(viewer, spec.role)
        with layers.keeping_selection(viewer):
            if layer is None or spec.role == "map":
                layers.put(viewer, spec, work.placement(viewer), work)
            else:
                _update(work, layer, spec)
                layers.place(layer, work.placement(viewer).on(spec.grid))
                links.link(layer, work, spec.role, spec.grid)
    work.drawn = work.result


def show_review(viewer: Any, work: Work, current: Array | None) -> None:
    """Bring the layers that the user has kept up to date."""
    if work.result and work.drawn is not work.result:
        for spec in specs.review_specs(work.result, work.name(viewer), current):
            for layer in work.layers(viewer, spec.role):
                _update(work, layer, spec)
        work.drawn = work.result


def frame(viewer: Any, work: Work, point: Array | None) -> None:
    assert work.result
    for layer in work.layers(viewer, "marks"):
        _update(work, layer, specs.marks_spec(work.result, "", point))


def go_to(viewer: Any, work: Work, point: Array) -> None:
    """Centre a cell, and zoom in if it would be too small to judge."""
    assert work.result
    own = work.layers(viewer, "image") + work.layers(viewer, "mitoses")
    layers.bring_forward(viewer, work)
    if viewer.layers.selection.active in work.layers(viewer, "region"):
        viewer.layers.selection.active = own[0]  # Or looking around would draw more tumour.
    camera.go_to(viewer, own[-1], point)
    step = FINE_UM / work.result.tissue.pixel_size_um
    here, beside = (
        np.asarray(own[-1].data_to_world(point + shift)) for shift in ((0, 0), (0, step))
    )
    zoom = _ZOOM / np.linalg.norm(beside - here)
    if viewer.scene.camera.zoom < zoom / 2:
        viewer.scene.camera.zoom = zoom


def take_pointer(viewer: Any, work: Work) -> None:
    """Start clicking missed cells."""
    if not work.layers(viewer, "mitoses"):
        show_new_result(viewer, work)
    layers.take_tool(viewer, work, work.layer(viewer, "mitoses"), "add")


def take_lasso(viewer: Any, work: Work) -> None:
    """Start drawing the tumour, making the layer if need be."""
    layer = work.layer(viewer, "region")
    if layer is None:
        image = as_image(work.layer(viewer, "image"))
        assert image.placement
        spec = region_spec(None, image.size, work.name(viewer))
        layer = layers.add(viewer, spec, image.placement.of_axes([-2, -1]), work)
    layers.take_tool(viewer, work, layer, "add_polygon_lasso")


def _update(work: Work, layer: Any, spec: LayerSpec) -> None:
    work.is_being_drawn = True
    try:
        _fill(layer, spec)
    finally:
        work.is_being_drawn = False


def _fill(layer: Any, spec: LayerSpec) -> None:
    if spec.kind == "image":
        layer.data = spec.data
        layer.contrast_limits_range = layer.contrast_limits = spec.style["contrast_limits"]
    elif spec.kind == "shapes":
        if not np.array_equal(np.float32(layer.data), np.float32(spec.data)):
            layer.data = []
            layer.add_rectangles(spec.data, **{key: spec.style[key] for key in _OUTLINE})
    else:
        layer.selected_data = set()
        layer.data = spec.data
        if "features" in spec.style:
            layer.features = spec.style["features"]
        for name in ("size", "border_color", "symbol") if len(spec.data) else ():
            setattr(layer, name, spec.style.get(name, "disc"))
        layer.current_size = spec.style["size"]
