"""Making and updating the layers of a piece of work."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.types import Array
from napari_pathseg.io.layer_annotations import CLASS_FEATURE
from napari_pathseg.plugin import camera, layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.selftrain import specs
from napari_pathseg.plugin.widgets.selftrain.brush import Brush
from napari_pathseg.plugin.widgets.selftrain.request import Inputs
from napari_pathseg.plugin.widgets.selftrain.work import Work
from napari_pathseg.selftrain import annotated
from napari_pathseg.selftrain.classes import LabelClass, describe_classes


class Canvas:
    """The widget's hand in the viewer. It never replaces the data of a layer of marks."""

    def __init__(self, viewer: Any, inputs: Inputs) -> None:
        self._viewer, self._inputs = viewer, inputs
        self._brush = Brush(viewer, inputs)

    def name(self, work: Work) -> str:
        return str(work.layer(self._viewer, "image").name)

    def take_brush(self, work: Work, value: int) -> None:
        """Start painting class `value`, making the layer if need be."""
        layer = work.layer(self._viewer, "strokes")
        if layer is None:
            layer = self._add(work, self._blank_strokes(work))
        if layer.multiscale:
            raise InputError(f"napari cannot paint in {layer.name!r}. Set Strokes to a new layer.")
        if layer.brush_size == layers.NAPARI_BRUSH:
            layer.brush_size = specs.marker_size(layer.data.shape)
        self._take(work, self._brush.layer_for_view(work, layer), "paint", value)

    def follow_view(self, work: Work) -> None:
        active = self._viewer.layers.selection.active
        if active in work.layers(self._viewer, "strokes") and active.mode == "paint":
            layer = self._brush.layer_for_view(work, active)
            if layer != active:
                self._take(work, layer, "paint", active.selected_label)

    def copy_annotations(self, work: Work, layer: Any) -> None:
        """Paint them into a new layer of strokes. Named classes keep their values."""
        image = self._inputs.image(work)
        found = annotated.opened(layer, image)
        is_marked = work.base or self._inputs.marks(work)
        known = [
            each for each in work.classes if is_marked or each != LabelClass.default(each.value)
        ]
        names = annotated.named_classes(found, None, known)
        marks = annotated.annotated_marks(found, image, names)
        work.classes = describe_classes(sorted({1, 2, *names}), names, None, known)
        spec = self._blank_strokes(work)
        cells, values = marks.cells((), spec.grid)
        spec.data[tuple(cells.T)] = values
        work.assign(self._viewer, "strokes", [])
        self._add(work, spec)

    def _blank_strokes(self, work: Work) -> LayerSpec:
        image = self._inputs.image(work)
        # napari cannot paint a pyramid, and a slide's full size would not fit in memory.
        grid = Grid.fitting(Grid(image.size).window, tiling.ONE_PIECE)
        if grid.step > 1:
            grid = Grid.fitting(self._inputs.region(work).window, tiling.ONE_PIECE)
        return specs.strokes_spec(self.name(work), grid, image.stack, work.classes)

    def take_pointer(self, work: Work, value: int) -> None:
        """Start clicking class `value`, making the layer if need be."""
        layer = work.layer(self._viewer, "clicks")
        if layer is None:
            shape = self._inputs.image(work).shape
            none = np.empty((0, len(shape))), np.empty(0)
            layer = self._add(work, specs.clicks_spec(self.name(work), shape, *none, work.classes))
        self._take(work, layer, "add", value)

    def set_class(self, work: Work, value: int) -> None:
        """The class of the next stroke or click."""
        for layer in work.layers(self._viewer, "strokes"):
            layer.selected_label = value
        for layer in work.layers(self._viewer, "clicks"):
            if CLASS_FEATURE in layer.features:
                layer.selected_data = set()
                layer.feature_defaults = layer.feature_defaults.assign(**{CLASS_FEATURE: value})
                layer.current_face_color = specs.click_colours(np.array([value]), work.classes)[0]

    def recolour(self, work: Work) -> None:
        colours = {f"probability {each.value}": each.colour for each in work.classes}
        for layer, link in links.linked(self._viewer.layers, work):
            if link.role in ("strokes", "labels"):
                selected = layer.selected_label
                layer.colormap = specs.class_colormap(work.classes)
                layer.selected_label = selected
            elif link.role == "clicks" and len(layer.data) and CLASS_FEATURE in layer.features:
                layer.face_color = specs.click_colours(layer.features[CLASS_FEATURE], work.classes)
            elif link.role in colours:
                layer.colormap = specs.fading(colours[link.role])

    def show_result(self, work: Work, outputs: Sequence[LayerSpec]) -> None:
        """Update the result's layers in place, add the missing ones and remove the rest."""
        wanted = {spec.role for spec in outputs}
        with layers.keeping_selection(self._viewer):
            for layer, link in links.linked(self._viewer.layers, work):
                if link.role not in (*links.INPUT_ROLES, *wanted):
                    self._viewer.layers.remove(layer)
            for spec in outputs:
                self._put(work, spec)

    def show_partial(self, work: Work, spec: LayerSpec) -> None:
        with layers.keeping_selection(self._viewer):
            self._put(work, spec)

    def point_at(self, work: Work, place: Array) -> None:
        spec = specs.suggestion_spec(self.name(work), self._inputs.image(work).shape, place)
        with layers.keeping_selection(self._viewer):
            layer = self._put(work, spec)
        camera.go_to(self._viewer, layer, place)

    def follow_image(self, work: Work) -> None:
        layers.follow_image(self._viewer, work, self._placement(work))

    def _placement(self, work: Work) -> Placement:
        image = self._inputs.image(work)
        return image.placement or Placement.plain(len(image.shape))

    def _add(self, work: Work, spec: LayerSpec) -> Any:
        return layers.add(self._viewer, spec, self._placement(work), work)

    def _put(self, work: Work, spec: LayerSpec) -> Any:
        is_new = not work.layers(self._viewer, spec.role)
        layer = layers.put(self._viewer, spec, self._placement(work), work)
        if is_new:
            stack = self._viewer.layers
            marks = [stack.index(each) for each in work.mark_layers(self._viewer)]
            if marks and min(marks) > stack.index(work.layer(self._viewer, "image")):
                stack.move(stack.index(layer), min(marks))
        # The next update would wipe out any edit. A duplicate of the layer can be edited.
        layer.editable = False
        return layer

    def _take(self, work: Work, layer: Any, mode: str, value: int) -> None:
        layers.take_tool(self._viewer, work, layer, mode)
        self.set_class(work, value)
