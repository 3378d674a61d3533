"""The superpixel widget: what its controls and the viewer's events do."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from napari_pathseg.core import settings
from napari_pathseg.core.image import Image
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.dpc.jigsaw import Jigsaw
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.dpc.settings import DpcSettings
from napari_pathseg.io.inputs import as_image
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.readers import DPC_SUFFIX
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.base import guarded
from napari_pathseg.plugin.widgets.dpc import canvas, specs
from napari_pathseg.plugin.widgets.dpc.controls import Controls
from napari_pathseg.plugin.widgets.dpc.handover import hand_over
from napari_pathseg.plugin.widgets.dpc.work import Work
from napari_pathseg.plugin.widgets.per_image import PerImageWidget
from napari_pathseg.plugin.widgets.scope import Scope
from napari_pathseg.plugin.widgets.words import EXPORTS, resolution


class DpcWidget(PerImageWidget[Work]):
    """Press Run for superpixels and regions, then choose the clusters on the decision graph."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, Work, "regions", "Colour, grey or many channels.")
        self.controls = controls = Controls(
            self,
            Scope(self, self._image),
            {
                "Run": self.run,
                "Use as scribbles": self.use_as_scribbles,
                "Save…": self.save,
                "Export…": lambda: self.offer(controls.buttons["Export…"], EXPORTS, self.export),
                "Copy as Python": self.copy,
            },
        )
        controls.settings.changed.connect(self._on_settings_changed)
        controls.means.changed.connect(self._on_means_toggled)
        controls.scope.changed.connect(self._on_scope_changed)
        controls.channels.chosen.connect(self._on_channels_chosen)
        controls.decision.clicked.connect(self._toggle_centre)
        controls.gammas.clicked.connect(self._take_up_to)
        for plot in (controls.decision, controls.gammas):
            plot.hovered.connect(self._point_at)
        self.watch_layers()

    # The buttons

    @guarded
    def run(self) -> None:
        self.controls.scope.with_tissue(self.current, functools.partial(self._run, self.current))

    def _sources(self, work: Work) -> Any:
        """The image's layer, or all the layers of its channels."""
        own = work.sources(self.viewer)
        return [each for each in self.viewer.layers if each in own] if own[1:] else own[0]

    def _image(self, work: Work) -> Image:
        return as_image(self._sources(work), channel_axis=work.options.get("channel_axis"))

    def _run(self, work: Work) -> None:
        layer, name, options = (
            work.layer(self.viewer, "image"),
            work.name(self.viewer),
            work.options,
        )
        image, sources = self._image(work), self._sources(work)
        where, written = work.where(self.viewer, image, sources)
        call = Call("ps.dpc_segment", sources, **written, **options)

        def segment() -> tuple[DpcResult, list[LayerSpec]]:
            from napari_pathseg.dpc.segmentation import dpc_segment

            result = dpc_segment(image, **where, **options)
            return result, specs.result_specs(result, name)

        def on_partial(published: list[Jigsaw]) -> None:
            assert image.placement
            self.preview(specs.progress_spec(published[-1], name), image.placement)

        def done(outcome: tuple[DpcResult, list[LayerSpec]]) -> None:
            if layer in self.viewer.layers:
                work.result, work.call = outcome[0], call
                self._draw(work, outcome[1])
                if work.options.get("n_clusters") != options.get("n_clusters"):
                    self._follow_count(work)

        self.status.setText("Making the superpixels…")
        self.start(work, segment, done, on_partial=on_partial)

    @guarded
    def use_as_scribbles(self) -> None:
        work = self.current
        assert work.result
        labels = self.controls.selected_labels or work.result.regions.index.tolist()
        if hand_over(self.viewer, work, labels, self.confirm):
            self.status.setText(f"Gave {len(labels)} classes to self-training.")

    def save(self, path: Path | None = None) -> None:
        work = self.current
        result, name = work.result, work.name(self.viewer)
        if result and (path := path or self.ask_to_save("Save the regions", name, DPC_SUFFIX)):
            source = dataclasses.replace(result.source, placement=work.placement(self.viewer))
            self.start_saving(path, dataclasses.replace(result, source=source).save)

    def export(self, suffix: str, path: Path | None = None) -> None:
        result, stem = self.current.result, f"{self.current.name(self.viewer)} regions"
        if result and (path := path or self.ask_to_save("Export", stem, suffix)):
            self.start_saving(path, result.export)

    def copy(self) -> None:
        work = self.current
        assert work.call
        self.copy_script(work.call, work.script())

    # Choosing the centres

    def _on_settings_changed(self) -> None:
        if work := self.work:
            before, work.options = work.options, self.controls.settings.keywords()
            if before.get("n_clusters") != work.options.get("n_clusters"):
                self._follow_count(work)
            elif work.result:
                self._show(work)

    @guarded
    def _follow_count(self, work: Work) -> None:
        if result := work.result:
            count, picked = work.options.get("n_clusters"), result.peaks.centres.tolist()
            chosen = result.with_clusters(count)
            if count and work.has_picks:
                # The picked centres come first, and the next best after them.
                order = dict.fromkeys([*picked, *chosen.peaks.centres.tolist()])
                chosen = result.with_centres(list(order)[:count])
            self._choose(work, chosen)

    @guarded
    def _toggle_centre(self, point: int) -> None:
        result = self.current.result
        assert result
        centres = result.peaks.centres.tolist()
        if point == centres[0]:
            self.status.setText("The densest superpixel is always a centre.")
            return
        kept = [each for each in centres if each != point]
        self._choose(
            self.current, result.with_centres(kept if point in centres else [*kept, point])
        )

    def _take_up_to(self, point: int) -> None:
        result = self.current.result
        assert result
        self._choose(
            self.current, result.with_clusters(result.peaks.ranking.tolist().index(point) + 1)
        )

    def _choose(self, work: Work, result: DpcResult) -> None:
        work.result = result
        work.options = work.options | {"n_clusters": result.settings.n_clusters}
        self._draw(work, [specs.regions_spec(result, work.name(self.viewer))])

    def _draw(self, work: Work, outputs: list[LayerSpec]) -> None:
        assert work.result
        if work.layers(self.viewer, "means"):
            outputs.append(specs.means_spec(work.result, work.name(self.viewer)))
        canvas.show(self.viewer, work, outputs)
        if work is self.work:
            self._show(work)

    def _point_at(self, point: int | None) -> None:
        if self.work and self.work.result:
            canvas.point_at(self.viewer, self.work, point)

    def _on_means_toggled(self, wanted: bool) -> None:
        work = self.work
        if work and work.result and wanted != bool(work.layers(self.viewer, "means")):
            if wanted:
                name = work.name(self.viewer)
                canvas.show(self.viewer, work, [specs.means_spec(work.result, name)])
            else:
                self.viewer.layers.remove(work.layer(self.viewer, "means"))

    @guarded
    def _on_scope_changed(self) -> None:
        work = self.work
        if work and work.result and work.layers(self.viewer, "image") and not self.runner.busy:
            where, _ = work.where(self.viewer, self._image(work), None)
            mask = where["tissue"] if isinstance(where["tissue"], TissueMask) else None
            if dataclasses.replace(where["region"], tissue=mask) != work.result.region:
                self.status.setText("Press Run to use the new region or tissue.")

    def _on_channels_chosen(self) -> None:
        if self.work:
            self.work.assign(self.viewer, "channel", self.controls.channels.layers)

    # The viewer's events

    def on_layers(self, new: list[Any]) -> None:
        for layer in new:
            canvas.lock(self.viewer, layer)
        super().on_layers(new)

    def take_up(self, work: Work | None) -> None:
        controls, is_other = self.controls, work is not self.work
        self.work = work
        image = work and work.layer(self.viewer, "image")
        if work and image and is_other and not work.result:
            work.assign(self.viewer, "channel", layers.other_channels(self.viewer, image))
        grey = [
            each
            for each in layers.of_kind(self.viewer, "Image")
            if not (each.rgb or each == image or links.is_output(each))
        ]
        controls.channels.show(grey, work.layers(self.viewer, "channel") if work else [])
        controls.scope.show(work)
        controls.means.value = bool(work and work.layers(self.viewer, "means"))
        if is_other or work is None:
            self._show(work)
        self._enable()

    @guarded
    def on_image_moved(self, event: Any) -> None:
        if (work := Work.of(event.source, "image")) and work.result:
            layers.follow_image(self.viewer, work, work.placement(self.viewer))

    def _show(self, work: Work | None) -> None:
        result = work.result if work else None
        self.controls.settings.show(work.options if work else {})
        self.controls.show(result)
        idle = "Press Run." if work else "Open an image to begin."
        self.status.setText(_described(result, work.options) if work and result else idle)
        self._enable()

    def _enable(self) -> None:
        work, buttons = self.work, self.controls.buttons
        image = "" if work and work.layers(self.viewer, "image") else "an image"
        run = "" if work and work.result else "a run"
        self.enable(buttons["Run"], image)
        self.enable(buttons["Use as scribbles"], image or run)
        for control in (buttons["Save…"], buttons["Export…"], buttons["Copy as Python"]):
            self.enable(control, run)
        self.enable(self.controls.means, run)


def _described(result: DpcResult, options: dict[str, Any]) -> str:
    clusters = f"{result.n_clusters} cluster{'s' * (result.n_clusters > 1)}"
    shrunk = resolution(result.grid.step, result.source.pixel_size_um)
    used = vars(result.settings)
    is_stale = any(
        options.get(spec.name, spec.default) != used[spec.name]
        for spec in settings.specs(DpcSettings)
        if spec.name != "n_clusters"
    )
    advice = " Press Run to use the new settings." * is_stale
    return f"{len(result.mosaic.areas):,} superpixels in {clusters}{shrunk}.{advice}"
