"""The vessel widget: what its controls and the viewer's events do."""

import dataclasses
from pathlib import Path
from typing import Any

from napari_pathseg.io.exports import write_table
from napari_pathseg.io.inputs import as_image
from napari_pathseg.metrics.operands import operand
from napari_pathseg.plugin import camera, layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.readers import VESSELS_SUFFIX
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.base import guarded
from napari_pathseg.plugin.widgets.per_image import PerImageWidget
from napari_pathseg.plugin.widgets.vessels import canvas
from napari_pathseg.plugin.widgets.vessels.controls import Controls
from napari_pathseg.plugin.widgets.vessels.specs import centreline_spec, result_specs
from napari_pathseg.plugin.widgets.vessels.training import VesselTraining
from napari_pathseg.plugin.widgets.vessels.work import Work
from napari_pathseg.plugin.widgets.words import EXPORTS
from napari_pathseg.vessels.model import VesselModel
from napari_pathseg.vessels.result import VesselResult
from napari_pathseg.vessels.segmentation import segment_vessels
from napari_pathseg.vessels.tables import Tables


class VesselWidget(PerImageWidget[Work]):
    """Press Run on a fundus photograph, and get its vessels and their measurements."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, Work, "mask", "The fundus photograph or angiogram.")
        self.controls = controls = Controls(
            self,
            {
                "Run": self.run,
                "Paint": lambda: canvas.take_brush(self.viewer, self.current, "paint"),
                "Erase": lambda: canvas.take_brush(self.viewer, self.current, "erase"),
                "Clear edits": self.clear_edits,
                "Save…": self.save,
                "Export…": lambda: self.offer(controls.buttons["Export…"], EXPORTS, self.export),
                "Copy as Python": self.copy,
            },
        )
        self.training = VesselTraining(self, controls.model)
        self._edit_timer = self.deferred(self._update)
        controls.fov.chosen.connect(self._on_field_chosen)
        controls.threshold.changed.connect(self._on_edit)
        controls.pixel_size.changed.connect(self._on_edit)
        controls.segments.clicked.connect(self._go_to_segment)
        self.watch_layers()

    # The buttons

    @guarded
    def run(self) -> None:
        work, options = self.current, self.controls.options()
        self._update()
        layer, field = work.layer(self.viewer, "image"), self.controls.fov.layer
        before = work.result
        if field is None and before and before.fov_is_given:
            field = work.layer(self.viewer, "fov")
        given = {} if field is None else {"fov": field}
        call = Call("ps.segment_vessels", layer, **given, **options)
        image = as_image(layer, channel_axis=options.get("channel_axis"))
        options |= {"fov": operand(field, "field of view")} if given else {}
        threshold = self._threshold
        if work.saved_model and options.get("method") != "hessian":
            is_same = VesselModel.of(options.get("model")).fingerprint == work.saved_model
            if not (is_same or self.confirm("The saved vessels came from another model. Go on?")):
                return

        def done(result: VesselResult) -> None:
            if layer not in self.viewer.layers:
                return
            work.take_edits(self.viewer)
            work.replace_result(result, before)
            work.call = call
            name = work.name(self.viewer)
            canvas.show_result(self.viewer, work, result_specs(result, name))
            self.status.setText(_described(result, name))
            self._update()

        self.status.setText("Finding the vessels…")
        self.start(work, lambda: segment_vessels(image, threshold=threshold, **options), done)

    def clear_edits(self) -> None:
        work = self.current
        if work.result and self.confirm("Drop all your corrections of this image?"):
            finds_field = work.result.fov_is_given and work.layers(self.viewer, "image")
            work.result = dataclasses.replace(work.result, corrections=None, fov_is_given=False)
            work.show_masks(self.viewer)
            self.run() if finds_field else self._update()

    def save(self, path: Path | None = None) -> None:
        self._update()
        result, name = self.current.result, self.current.name(self.viewer)
        if result and (path := path or self.ask_to_save("Save the vessels", name, VESSELS_SUFFIX)):
            # The command writes these side by side, and the evaluator reads the mask.
            mask = path.with_suffix(".tif")
            question = f"Update {mask.name} too? The evaluator and other programs read that."
            is_updated = mask.exists() and self.confirm(question)

            def write(to: Path) -> None:
                result.save(to)
                if is_updated:
                    result.export(mask)

            self.start_saving(path, write)

    def export(self, suffix: str, path: Path | None = None) -> None:
        self._update()
        result, name = self.current.result, self.current.name(self.viewer)
        which = ("summary", "segments")[self.controls.tabs.currentIndex()]
        stem = f"{name} {which}" if suffix == ".csv" else f"{name}.vessels"
        if result and (path := path or self.ask_to_save("Export", stem, suffix)):

            def write_in_view(to: Path) -> None:
                # Measured afresh, since the table may still be catching up with the brush.
                write_table(to, getattr(Tables.of(result), which))

            self.start_saving(path, write_in_view if suffix == ".csv" else result.export)

    def copy(self) -> None:
        self._update()
        work = self.current
        assert work.call
        self.copy_script(work.call, work.script(self.viewer))

    # Following the threshold and the brush

    @property
    def _threshold(self) -> float:
        return round(float(self.controls.threshold.value), 3)

    def _on_edit(self) -> None:
        self._edit_timer.start()

    def _on_paint(self, event: Any) -> None:
        if work := Work.of(event.source, "mask") or Work.of(event.source, "fov"):
            work.was_brushed = True
            self.turn_to(work)
        self._on_edit()

    def _on_field_chosen(self) -> None:
        work = self.work
        if work and work.result and self.controls.fov.layer is None:
            work.result = dataclasses.replace(work.result, fov_is_given=False)

    def _update(self) -> None:
        """Take in the brush, the threshold and the pixel size, then draw and measure."""
        if work := self.work:
            work.pixel_size_um = self.controls.settings.keywords().get("pixel_size_um")
            work.take_edits(self.viewer)
        if work and work.result:
            work.result = work.adjusted(self.viewer, self._threshold)
            work.show_masks(self.viewer)
            if work.measured is not work.result or (work.is_measuring and not self.runner.busy):
                self._measure(work, work.result)
        self._show_state()

    def _measure(self, work: Work, result: VesselResult) -> None:
        name = work.name(self.viewer)
        work.measured, work.is_measuring = result, True

        def measure() -> tuple[Tables, LayerSpec]:
            tables = Tables.of(result)
            return tables, centreline_spec(tables, result.fov.shape, name)

        def done(outcome: tuple[Tables, LayerSpec]) -> None:
            work.tables, work.is_measuring = outcome[0], False
            if work.layers(self.viewer, "mask"):
                canvas.show_centrelines(self.viewer, work, outcome[1])
            if work is self.work:
                self.controls.show_tables(work.tables)

        def failed(error: BaseException) -> None:
            self._drop_tables(work)
            self.complain(error)

        self.start((work, "measure"), measure, done, failed)

    def _drop_tables(self, work: Work) -> None:
        work.tables, work.is_measuring = None, False
        if work is self.work:
            self.controls.show_tables(None)

    def _go_to_segment(self, index: Any) -> None:
        work = self.current
        if work.tables and (mask := work.layer(self.viewer, "mask")):
            line = work.tables.centrelines[index.row()]
            camera.go_to(self.viewer, mask, line[len(line) // 2])

    # The viewer's events

    def on_layers(self, new: list[Any]) -> None:
        for layer in new:
            if Work.of(layer, "mask") or Work.of(layer, "fov"):
                # Undo emits set_data, and no paint.
                self.listen(layer.events.set_data, self._on_edit)
                self.listen(layer.events.paint, self._on_paint)
        super().on_layers(new)

    def take_up(self, work: Work | None) -> None:
        layer = self.image_choice.layer
        controls = self.controls
        masks = layers.of_kind(self.viewer, "Labels") + layers.of_kind(self.viewer, "Image")
        fields = [each for each in masks if each != layer and not links.is_output(each)]
        controls.fov.show(fields, controls.fov.layers if work is self.work else [])
        if work is not self.work:
            self._update()
            self.work = work
            if work and work.result:
                controls.threshold.value = work.result.settings.threshold
                controls.settings.show(work.result.settings.changed())
            controls.pixel_size.value = (work and work.pixel_size_um) or 0
            controls.show_tables(work.tables if work else None)
            self.status.setText("Press Run." if work and not work.result else "")
        if work is None:
            self.status.setText("Open a fundus photograph to begin.")
        self.training.show(work, [each for each in masks if not Work.of(each, "probability")])
        self._update()

    @guarded
    def on_image_moved(self, event: Any) -> None:
        if (work := Work.of(event.source, "image")) and work.result:
            layers.follow_image(self.viewer, work, work.placement(self.viewer))
            self._on_edit()

    def cancel(self) -> None:
        super().cancel()
        if (work := self.work) and work.is_measuring:
            # The last table must not pass for the present one.
            work.measured = None
            self._drop_tables(work)

    def _show_state(self) -> None:
        work, buttons = self.work, self.controls.buttons
        result = work and work.result
        has_image = work and work.layers(self.viewer, "image")
        self.enable(buttons["Run"], "" if has_image else "an image")
        for text in ("Save…", "Export…", "Copy as Python"):
            self.enable(buttons[text], "" if result else "a run")
        for text in ("Paint", "Erase"):
            self.enable(buttons[text], "" if work and work.layers(self.viewer, "mask") else "a run")
        has_edits = result and (result.corrections is not None or result.fov_is_given)
        self.enable(buttons["Clear edits"], "" if has_edits else "a correction")


def _described(result: VesselResult, name: str) -> str:
    found = f"Found the vessels of {name}." if result.mask.any() else "No vessels were found."
    is_whole = result.fov_origin == "whole picture"
    return found + " It shows no rim, so the whole picture is the field of view." * is_whole
