"""The mitosis widget: what its controls and the viewer's events do."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array
from napari_pathseg.io.exports import write_table
from napari_pathseg.io.inputs import as_image
from napari_pathseg.mitosis.detection import detect_mitoses
from napari_pathseg.mitosis.result import MitosisResult
from napari_pathseg.mitosis.settings import CSV_EXPORT, GEOJSON_EXPORT, SAVED_SUFFIX
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.base import guarded
from napari_pathseg.plugin.widgets.mitosis import canvas, report, specs
from napari_pathseg.plugin.widgets.mitosis.controls import OWN_SETTINGS, Controls, ask_pixel_size
from napari_pathseg.plugin.widgets.mitosis.training import MitosisTraining
from napari_pathseg.plugin.widgets.mitosis.work import Work
from napari_pathseg.plugin.widgets.per_image import PerImageWidget
from napari_pathseg.plugin.widgets.scope import Scope

_EXPORTS = {
    CSV_EXPORT: "Mitoses as CSV…",
    GEOJSON_EXPORT: "Mitoses and hotspot for QuPath…",
    ".counts.csv": "Counts and score as CSV…",
}
# napari announces an edit before it begins, and all through a drag.
_FINISHED = ("added", "removed", "changed")


class MitosisWidget(PerImageWidget[Work]):
    """Press Run on H&E, review the mitoses that it finds, and read off the count."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, Work, "mitoses", "A field or slide of H&E, at 20x or 40x.")
        self.controls = controls = Controls(
            self,
            Scope(self, self._image),
            {
                "Draw tumour": self.draw_tumour,
                "Run": self.run,
                "Accept": lambda: self.decide(is_mitosis=True),
                "Reject": lambda: self.decide(is_mitosis=False),
                "Undo": self.undo,
                "Add": lambda: canvas.take_pointer(self.viewer, self.current),
                "Save…": self.save,
                "Export…": lambda: self.offer(controls.buttons["Export…"], _EXPORTS, self.export),
                "Copy as Python": self.copy,
            },
        )
        self.training = MitosisTraining(self, controls.model)
        self._edit_timer = self.deferred(self._update)
        for control in (controls.settings, controls.threshold, controls.shown):
            control.changed.connect(self._on_change)
        controls.scope.changed.connect(self._update)
        controls.gallery.picked.connect(self._on_cell_picked)
        self.runner.idle.connect(self._on_change)
        self.listen(self.viewer.layers.selection.events.active, self._on_change)
        self.watch_layers()

    # The buttons

    @guarded
    def run(self) -> None:
        work, controls = self.current, self.controls
        options = controls.options()
        if not (self._image(work).pixel_size_um or "pixel_size_um" in options):
            if not (size := ask_pixel_size(self, work.name(self.viewer))):
                self.status.setText("Set the pixel size, then press Run.")
                return
            options["pixel_size_um"] = controls.pixel_size.value = size
        controls.scope.with_tissue(work, functools.partial(self._run, work, options))

    def _image(self, work: Work) -> Image:
        channel_axis = self.controls.options().get("channel_axis")
        return as_image(work.layer(self.viewer, "image"), channel_axis=channel_axis)

    def _run(self, work: Work, options: dict[str, Any]) -> None:
        layer, image = work.layer(self.viewer, "image"), self._image(work)
        where, written = work.where(self.viewer, image, layer)
        tumour = None if work.shapes(self.viewer) is None else where["region"]
        call = Call("ps.detect_mitoses", layer, **written, **options)
        counting, so_far = self.controls.counting(), list[Array]()

        def detect() -> MitosisResult:
            result = detect_mitoses(image, **where, **options, **counting).within(tumour)
            # Both take a moment at first, and the pixels may be replaced later.
            _ = result.hotspot, result.source.identity
            return result

        def on_partial(published: list[Array]) -> None:
            so_far.extend(each[each[:, 3] >= counting["threshold"], :2] for each in published)
            size = options.get("pixel_size_um") or image.pixel_size_um
            assert size
            assert image.placement
            self.preview(specs.progress_spec(np.vstack(so_far), size, layer.name), image.placement)

        def done(result: MitosisResult) -> None:
            if layer not in self.viewer.layers:
                return
            self._update()
            before = work.result
            result = result.with_review_of(before) if before else result
            work.result, work.call = result, call
            canvas.show_new_result(self.viewer, work)
            self.status.setText(report.after_run(result, before))
            self._update()

        self.status.setText("Finding the mitoses…")
        self.start(work, detect, done, on_partial=on_partial)

    @guarded
    def draw_tumour(self) -> None:
        self.current.is_in_view = False
        canvas.take_lasso(self.viewer, self.current)

    @guarded
    def decide(self, *, is_mitosis: bool) -> None:
        self._update()
        work, gallery = self.current, self.controls.gallery
        if work.result and (point := gallery.point) is not None:
            following = gallery.next_unreviewed()
            work.result = (work.result.accept if is_mitosis else work.result.reject)(point)
            if following is None:
                # Otherwise one key too many would reverse the last decision.
                gallery.clearSelection()
            self._go_on_at(following)
            if following is None:
                self.status.setText("All the cells in the gallery are reviewed.")

    def undo(self) -> None:
        self._update()
        if self.work and (result := self.work.result) and len(result.review):
            self.work.result = result.undo()
            self._go_on_at(point := result.review.points[-1])
            if not result.tissue.holds(point[np.newaxis]).all():
                self.status.setText("Undid a decision outside the tumour.")

    def _go_on_at(self, point: Array | None) -> None:
        self._update()
        gallery = self.controls.gallery
        if point is not None:
            gallery.go_to(point)
        gallery.setFocus()
        self._on_cell_picked()

    def save(self, path: Path | None = None) -> None:
        self._update()
        work = self.current
        result, name = work.result, work.name(self.viewer)
        if result and (path := path or self.ask_to_save("Save the review", name, SAVED_SUFFIX)):

            def write(file: Path) -> None:
                result.save(file)
                work.saved_review = result.review

            self.start_saving(path, write)

    def export(self, suffix: str, path: Path | None = None) -> None:
        self._update()
        result, name = self.current.result, self.current.name(self.viewer)
        if result and (path := path or self.ask_to_save("Export", name, suffix)):
            counts = functools.partial(write_table, table=result.summary)
            self.start_saving(path, counts if suffix == ".counts.csv" else result.export)

    def copy(self) -> None:
        self._update()
        work = self.current
        assert work.call
        self.copy_script(work.call, work.script(self.viewer))

    # Following the controls and the layers

    def _on_change(self) -> None:
        self._edit_timer.start()

    def _on_edit(self, event: Any) -> None:
        work = Work.of(event.source, "mitoses") or Work.of(event.source, "region")
        if work and str(event.action) in _FINISHED and not work.is_being_drawn:
            self.turn_to(work)
            self._on_change()

    def _on_cell_picked(self) -> None:
        point = self.controls.gallery.point
        canvas.frame(self.viewer, self.current, point)
        self.status.setText(report.KEYS_HINT)
        if point is not None:
            canvas.go_to(self.viewer, self.current, point)
        self._show_state()

    def _update(self) -> None:
        """Take in the edits, the region and the settings, then draw and count."""
        work, controls = self.work, self.controls
        if work:
            given = controls.settings.keywords()
            work.own_settings = {name: given[name] for name in OWN_SETTINGS if name in given}
        if work and work.result:
            for step in (work.take_edits, work.follow_region, self._follow_settings):
                try:
                    step(self.viewer)
                except InputError as error:
                    self.complain(error)
        result, counts = work.result if work else None, ""
        if work and result:
            is_stale = work.is_stale(self.viewer)
            counts = report.described(result, is_stale=is_stale, is_unsaved=work.is_unsaved)
        controls.show_result(result, counts)
        if work and result:
            canvas.show_review(self.viewer, work, controls.gallery.point)
        self._show_state()

    def _follow_settings(self, viewer: Any) -> None:
        work = self.current
        assert work.result
        work.result = work.result.with_settings(**self.controls.counting())

    def on_layers(self, new: list[Any]) -> None:
        for layer in new:
            if Work.of(layer, "mitoses") or layer in layers.of_kind(self.viewer, "Shapes"):
                self.listen(layer.events.data, self._on_edit)
        super().on_layers(new)

    def take_up(self, work: Work | None) -> None:
        controls = self.controls
        controls.scope.show(work)
        if work is not self.work:
            self._update()
            self.work = work
            shown = controls.settings.keywords()
            if work and work.result:
                shown = work.result.settings.changed()
                controls.threshold.value = work.result.settings.threshold
            shown = {name: value for name, value in shown.items() if name not in OWN_SETTINGS}
            controls.settings.show(shown | (work.own_settings if work else {}))
            self.status.setText("Press Run." if work and not work.result else "")
        if work is None:
            self.status.setText("Open a field or slide of H&E to begin.")
        self._update()

    @guarded
    def on_image_moved(self, event: Any) -> None:
        if (work := Work.of(event.source, "image")) and work.result:
            layers.follow_image(self.viewer, work, work.placement(self.viewer))
            self._on_change()

    def _show_state(self) -> None:
        work, buttons = self.work, self.controls.buttons
        result = work and work.result
        needs = dict.fromkeys(buttons, "" if result else "a run")
        has_image = work and work.layers(self.viewer, "image")
        needs["Run"] = needs["Draw tumour"] = "" if has_image else "an image"
        if result and self.controls.gallery.point is None:
            needs["Accept"] = needs["Reject"] = "a cell chosen in the gallery"
        if result and not len(result.review):
            needs["Undo"] = "a decision"
        if work and work.is_stale(self.viewer):
            needs["Export…"] = "a run at the new pixel size"
        # In the user's other layers, the keys are napari's.
        active = self.viewer.layers.selection.active
        is_ours = active is None or any(
            Work.of(active, role) is work for role in ("image", "mitoses", "marks")
        )
        for text, shortcut in self.controls.shortcuts.items():
            shortcut.setEnabled(is_ours and not needs[text])
        for text, button in buttons.items():
            self.enable(button, needs[text])
        self.training.enable_buttons()
