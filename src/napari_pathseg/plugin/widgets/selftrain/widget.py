"""The self-training widget: what its controls and the viewer's events do."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.readers import SELFTRAIN_SUFFIX
from napari_pathseg.plugin.widgets.base import ToolWidget, guarded
from napari_pathseg.plugin.widgets.selftrain.controls import Controls
from napari_pathseg.plugin.widgets.selftrain.segmenter import Segmenter
from napari_pathseg.plugin.widgets.selftrain.work import Work
from napari_pathseg.plugin.widgets.words import EXPORTS
from napari_pathseg.selftrain.annotated import is_named
from napari_pathseg.selftrain.classes import LabelClass

_MARK_EVENTS = ("paint", "set_data", "data", "features", *layers.PLACEMENT_EVENTS)
_VIEW_SETTLES_MS = 250


class SelfTrainWidget(ToolWidget):
    """Paint a few strokes, and the segmentation follows."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.work: Work | None = None
        self.segmenter = Segmenter(self, self._show_state)
        self.inputs, self.canvas = self.segmenter.inputs, self.segmenter.canvas
        self.controls = Controls(
            self,
            self.segmenter.scope,
            {
                "Paint": self.paint,
                "Click": self.click,
                "Add class": self.add_class,
                "Remove": self.remove_class,
                "Run": self.run,
                "Next suggestion": self.suggest,
                "Open model…": self.open_model,
                "Apply model": self.apply_model,
                "Save…": self.save,
                "Export…": lambda: self.offer(
                    self.controls.buttons["Export…"], EXPORTS, self.export
                ),
                "Copy as Python": self.copy,
            },
        )
        self._connect_controls()
        self._live_timer = self.deferred(self._update_live)
        self._selection_timer = self.deferred(self._on_layer_selected)
        self._view_timer = self.deferred(self._on_view_settled, _VIEW_SETTLES_MS)
        for name in ("center", "zoom"):
            self.listen(self.viewer.scene.camera.events[name], self._on_view_event)
        self.listen(self.viewer.layers.selection.events.active, self._on_selection_event)
        self.watch_layers()

    def _connect_controls(self) -> None:
        controls = self.controls
        controls.image.chosen.connect(self._on_image_picked)
        for choice in controls.layers.values():
            choice.chosen.connect(self._on_layer_chosen)
        controls.scope.changed.connect(self._on_marks_changed)
        controls.classes.picked.connect(self._on_class_picked)
        controls.classes.edited.connect(self._on_classes_edited)
        controls.settings.changed.connect(self._on_settings_changed)
        controls.together.native.clicked.connect(self._on_settings_changed)
        controls.on_base.native.clicked.connect(self._drop_base)
        controls.live.changed.connect(self._on_marks_changed)
        for extra in controls.extras.values():
            extra.changed.connect(self._on_extras_changed)

    # The buttons

    @guarded
    def paint(self) -> None:
        self.canvas.take_brush(self._current, self.controls.classes.value)

    @guarded
    def click(self) -> None:
        self.canvas.take_pointer(self._current, self.controls.classes.value)

    def add_class(self) -> None:
        value = self._current.classes[-1].value + 1
        self._current.include([value])
        self._on_classes_edited(self._current.classes)
        self.controls.classes.select(value)
        self._on_class_picked(value)

    @guarded
    def remove_class(self) -> None:
        work, value = self._current, self.controls.classes.value
        if any(value in marks.values for marks in self.inputs.marks(work)):
            raise InputError(f"Class {value} still has marks. Erase them first.")
        self._on_classes_edited(tuple(each for each in work.classes if each.value != value))
        self.canvas.set_class(work, self.controls.classes.value)

    @guarded
    def run(self) -> None:
        # Pixels changed in place announce nothing, so Run reads those in memory afresh.
        if not self.inputs.image(self._current).is_slide:
            self.inputs.forget(self._current)
        self.segmenter.train(self._current)

    @guarded
    def suggest(self) -> None:
        self.segmenter.next_suggestion(self._current)

    @guarded
    def save(self, path: Path | None = None) -> None:
        name = self.canvas.name(self._current)
        if path := path or self.ask_to_save("Save the work", name, SELFTRAIN_SUFFIX):
            self.segmenter.save(self._current, path)

    @guarded
    def export(self, suffix: str, path: Path | None = None) -> None:
        name = self.canvas.name(self._current)
        if path := path or self.ask_to_save("Export", f"{name} classes", suffix):
            self.segmenter.export(self._current, path)

    @guarded
    def copy(self) -> None:
        work = self._current
        self.copy_script(self.inputs.training_call(work, self.inputs.training(work)))

    @guarded
    def open_model(self, path: Path | None = None) -> None:
        if path := path or self.ask_to_open("Open a model", SELFTRAIN_SUFFIX):
            self.segmenter.open_model(self._current, path)

    @guarded
    def apply_model(self) -> None:
        self.segmenter.apply_model(self._current)

    # The other controls

    @property
    def _current(self) -> Work:
        if self.work is None:
            raise InputError("There is no image. Open one first.")
        return self.work

    def _on_image_picked(self) -> None:
        self._take_up(self.controls.image.layer)
        layers.bring_forward(self.viewer, self._current)

    def _take_up(self, image: Any) -> None:
        previous, self.work = self.work, image and Work.of(image, "image")
        if image is not None and self.work is None:
            self.work = previous.for_another_image() if previous else Work()
            links.link(image, self.work, "image")
            self.work.assign(self.viewer, "channel", layers.other_channels(self.viewer, image))
        if self.work and self.work is not previous:
            self.segmenter.adopt(self.work)
        self._show_state()
        self._on_marks_changed()

    @guarded
    def _on_layer_chosen(self) -> None:
        work, choices = self._current, self.controls.layers
        if is_named(choices["strokes"].layer):
            try:
                self.canvas.copy_annotations(work, choices["strokes"].layer)
            finally:
                self._show_state()
        for role in ("strokes", "clicks"):
            owner = choices[role].layers and Work.of(choices[role].layer, role)
            if owner and owner.result and owner.layer(self.viewer, "image") is None:
                self._take_up(self.segmenter.reunite(owner, work))
                return
        for role, choice in choices.items():
            # A slide may have further layers of strokes, which stay while the first one does.
            if role != "strokes" or choice.layer not in work.layers(self.viewer, role):
                work.assign(self.viewer, role, choice.layers)
        self._on_classes_edited(work.classes)
        self._on_marks_changed()

    def _drop_base(self) -> None:
        self._current.base = None
        self._show_state()
        self._on_marks_changed()

    @guarded
    def _on_class_picked(self, value: int) -> None:
        clicking = self.viewer.layers.selection.active in self._current.layers(
            self.viewer, "clicks"
        )
        (self.canvas.take_pointer if clicking else self.canvas.take_brush)(self._current, value)

    def _on_classes_edited(self, classes: tuple[LabelClass, ...]) -> None:
        self.segmenter.set_classes(self._current, classes)
        self._show_state()

    def _on_settings_changed(self) -> None:
        if self.work:
            self.work.options = self.controls.settings.keywords()
            self.segmenter.set_together(self.work, self.controls.together.value)
            self._on_marks_changed()

    def _on_extras_changed(self) -> None:
        self.segmenter.extras = [name for name, box in self.controls.extras.items() if box.value]
        if self.work:
            self.segmenter.redraw(self.work)

    # The viewer's events

    def on_layers(self, new: list[Any]) -> None:
        images = layers.input_images(self.viewer)
        self.segmenter.drop_deleted()
        for layer in new:
            self._watch(layer)
        # A new image covers the others, so it is the one that the user will paint on.
        current = self.work.layers(self.viewer, "image") if self.work else []
        arrived = [layer for layer in images if layer in new and not Work.of(layer, "channel")]
        chosen = (arrived or current or images)[-1:]
        if chosen and not Work.of(chosen[0], "image"):
            group = [*layers.other_channels(self.viewer, chosen[0]), *chosen]
            chosen = [next(layer for layer in images if layer in group)]
        self.controls.image.show(images, chosen)
        self._take_up(self.controls.image.layer)

    def _watch(self, layer: Any) -> None:
        if layer in layers.of_kind(self.viewer, "Image"):
            for name in () if links.is_output(layer) else ("data", *layers.PLACEMENT_EVENTS):
                self.listen(layer.events[name], self._on_image_changed)
        elif not links.is_output(layer):
            for name in _MARK_EVENTS:
                if name in layer.events:
                    self.listen(layer.events[name], self._on_marks_changed)
            if "selected_label" in layer.events:
                self.listen(layer.events.selected_label, self._on_label_selected)

    @guarded
    def _on_image_changed(self, event: Any) -> None:
        for role in ("image", "channel"):
            if work := Work.of(event.source, role):
                self.inputs.forget(work)
                self.canvas.follow_image(work)
        self._on_marks_changed()

    def _on_view_event(self) -> None:
        self._view_timer.start()

    def _on_view_settled(self) -> None:
        if self.work and self.work.layers(self.viewer, "image"):
            with suppress(InputError):  # The live update says what is wrong.
                self.canvas.follow_view(self.work)
            if self.work.is_in_view:
                self._on_marks_changed()

    def _on_selection_event(self) -> None:
        self._selection_timer.start()

    def _on_layer_selected(self) -> None:
        """Taking up another image's strokes by hand means working on that image."""
        active = self.viewer.layers.selection.active
        work = active and (Work.of(active, "strokes") or Work.of(active, "clicks"))
        if work and work is not self.work and (image := work.layers(self.viewer, "image")):
            self.controls.image.select(image[0])

    def _on_label_selected(self, event: Any) -> None:
        if self.work and Work.of(event.source, "strokes") is self.work:
            self.controls.classes.select(event.source.selected_label)

    def _on_marks_changed(self) -> None:
        self._live_timer.start()

    def _update_live(self) -> None:
        if self.controls.live.value and self.work:
            self.segmenter.train_if_changed(self.work)

    def _show_state(self) -> None:
        self.controls.show(self.work, has_model=self.segmenter.model is not None)
        if self.work is None:
            self.status.setText("Open an image to begin.")
