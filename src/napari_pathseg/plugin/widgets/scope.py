"""The controls that say where to run: the region and, on a slide, the tissue."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from psygnal import Signal

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.glass import is_whole_slide, survey
from napari_pathseg.core.image import Image
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.io.inputs import as_image, unproxied
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.forms import LayerChoice, button
from napari_pathseg.plugin.tissue import ScopedWork, SharedTissue, tissue_spec
from napari_pathseg.plugin.widgets.base import ToolWidget, row

_BRUSHES_ACROSS = 40


class Scope:
    """`image_of` opens a work's image as its algorithm reads it."""

    #: The user may have changed where the work runs.
    changed = Signal()

    def __init__(self, widget: ToolWidget, image_of: Callable[[Any], Image]) -> None:
        self._widget, self._viewer, self._image_of = widget, widget.viewer, image_of
        self._work: ScopedWork | None = None
        #: What is to be done when a slide's tissue has been found.
        self._waiting: dict[SharedTissue, list[Callable[[], None]]] = {}
        for ended in (widget.runner.idle, widget.cancel_button.native.clicked):
            ended.connect(self._stop_waiting)
        self.region = LayerChoice(
            "Region",
            "Where to run: everywhere, on what the canvas shows, or inside shapes.",
            empty="whole image",
            other="current view",
        )
        self.skip: Any = CheckBox(text="Skip glass", tooltip="Run only inside the tissue mask.")
        self.edit = button("Edit tissue", "Paint or erase the tissue mask.", self._edit)
        self.glass = row(self.skip, self.edit)
        self._mask_timer = widget.deferred(self.changed.emit)
        self.region.chosen.connect(self._on_change)
        self.skip.native.clicked.connect(self._on_change)

    def show(self, work: ScopedWork | None) -> None:
        self._work, viewer = work, self._viewer
        shapes = [each for each in layers.of_kind(viewer, "Shapes") if not links.is_output(each)]
        chosen = work.layers(viewer, "region") if work else []
        self.region.show(shapes, chosen, bool(work and work.is_in_view))
        self.skip.value = bool(work and work.skips_glass)
        is_slide = work is not None and self._is_on_slide(work)
        self.glass.setVisible(is_slide)
        if work and is_slide:
            image = work.layer(viewer, "image")
            for mask in work.shared_tissue(viewer).layers(viewer, "tissue"):
                # Undo emits set_data, and no paint.
                for emitter in (mask.events.paint, mask.events.set_data):
                    self._widget.listen(emitter, self._on_mask_event)
            self._widget.listen(image.events.data, self._on_other_pixels)
            for name in layers.PLACEMENT_EVENTS:
                self._widget.listen(image.events[name], self._on_image_moved)

    def with_tissue(self, work: ScopedWork, action: Callable[[], None]) -> None:
        """Act at once or, on a slide whose glass is to be skipped, when its tissue is known."""
        is_needed = work.skips_glass and self._is_on_slide(work)
        if is_needed and not work.shared_tissue(self._viewer).mask(self._viewer):
            self._find(work, action)
        else:
            action()

    def _find(self, work: ScopedWork, then: Callable[[], None]) -> None:
        image, shared = self._image_of(work), work.shared_tissue(self._viewer)
        actions = self._waiting.setdefault(shared, [])
        actions.append(then)

        def done(found: TissueMask) -> None:
            shared.found = found
            for action in actions if shared.layers(self._viewer, "image") else ():
                try:
                    self._layer(work)
                    action()
                except InputError as error:
                    self._widget.complain(error)

        if len(actions) == 1:
            self._widget.start(shared, lambda: survey(image).tissue, done)

    def _stop_waiting(self) -> None:
        self._waiting.clear()

    def _layer(self, work: ScopedWork) -> Any:
        """The mask's layer. A new one lies just above the image, under any result."""
        viewer, shared = self._viewer, work.shared_tissue(self._viewer)
        if not shared.layers(viewer, "tissue"):
            placement, stack = self._image_of(work).placement, viewer.layers
            assert shared.found
            assert placement
            own = work.sources(viewer)
            with layers.keeping_selection(viewer):
                layers.add(viewer, tissue_spec(shared.found, work.name(viewer)), placement, shared)
                stack.move(len(stack) - 1, max(map(stack.index, own)) + 1)
        return shared.layer(viewer, "tissue")

    def _edit(self) -> None:
        work = self._work
        assert work

        def take_brush() -> None:
            layer = self._layer(work)
            if layer.brush_size == layers.NAPARI_BRUSH:
                layer.brush_size = max(*layer.data.shape, _BRUSHES_ACROSS) // _BRUSHES_ACROSS
            layers.take_tool(self._viewer, work, layer, "paint")
            self._widget.status.setText("Paint to add tissue, and erase what is to be skipped.")

        if not work.skips_glass:
            self.skip.native.click()
        self.with_tissue(work, take_brush)

    def _is_on_slide(self, work: ScopedWork) -> bool:
        layer = work.layer(self._viewer, "image")
        if layer is None or isinstance(unproxied(layer.data), np.ndarray):
            return False  # At once: opening the image would stack its channels.
        try:
            return is_whole_slide(self._image_of(work))
        except InputError:
            return False  # A run will say what is wrong with the image.

    def _on_mask_event(self) -> None:
        self._mask_timer.start()

    def _on_change(self) -> None:
        if work := self._work:
            work.assign(self._viewer, "region", self.region.layers)
            work.is_in_view, work.skips_glass = self.region.is_other, self.skip.value
            self.changed.emit()

    def _on_image_moved(self, event: Any) -> None:
        shared, placement = SharedTissue.of(event.source, "image"), as_image(event.source).placement
        if shared and placement:
            layers.follow_image(self._viewer, shared, placement)

    def _on_other_pixels(self, event: Any) -> None:
        """The mask was of the old ones. Its layer is left to the user."""
        if shared := SharedTissue.of(event.source, "image"):
            for layer, _ in links.linked(self._viewer.layers, shared):
                links.unlink(layer, shared)
