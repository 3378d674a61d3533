"""The evaluator's widget: what its controls do."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QApplication

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.exports import spreadsheet_safe, write_table
from napari_pathseg.metrics.folders import evaluate_folders
from napari_pathseg.metrics.kinds import EVALUATORS
from napari_pathseg.metrics.operands import operand
from napari_pathseg.metrics.pairing import PairingError
from napari_pathseg.metrics.report import Report, require_free
from napari_pathseg.metrics.results import Scores, SegmentationScores
from napari_pathseg.plugin import camera, layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.readers import EVALUATION_SUFFIX
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.base import ToolWidget, guarded
from napari_pathseg.plugin.widgets.evaluator.controls import Controls
from napari_pathseg.plugin.widgets.evaluator.specs import Evaluation, error_specs, places


class EvaluatorWidget(ToolWidget):
    """Score a result against an expert's marks, and see where it is wrong."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        #: What the tables show, unless that is a report on folders.
        self.evaluation: Evaluation | None = None
        self._report_call: Call | None = None
        # Only the layer of the last run is replaced. One that was opened from a file stays.
        self._own: Evaluation | None = None
        self.controls = controls = Controls(
            self,
            {
                "Run": self.run,
                "Copy table": self.copy_table,
                "Export…": self.export,
                "Save…": self.save,
                "Copy as Python": self.copy,
                "Score folders": self.score_folders,
            },
        )
        for role in ("prediction", "truth"):
            controls.layers[role].chosen.connect(self._on_sides_chosen)
        controls.kind.changed.connect(controls.show_what_fits)
        controls.kind.changed.connect(controls.pairing.reset)
        controls.results.error_clicked.connect(self._go_to_error)
        self._sides: list[Any] = []
        self.status.setText("Choose a prediction and a truth.")
        self.watch_layers()

    def on_layers(self, new: list[Any]) -> None:
        self.controls.offer_layers()
        found = [link.work for layer in new for link in links.links(layer)]
        for work in found:
            if isinstance(work, Evaluation) and work is not self.evaluation:
                self._show(work)
                self.status.setText(
                    f"Saved scores of {work.scores.kind}: {_described(work.scores)}."
                )
        self._on_sides_chosen()

    @guarded
    def run(self) -> None:
        controls, kind = self.controls, self.controls.kind.value
        roles = ["mask", "probability"] if kind == "pixels" else ["mask"]
        extras = {role: layer for role in roles if (layer := controls.layer(role)) is not None}
        sides = [controls.layer("prediction"), controls.layer("truth")]
        options = controls.options(with_curves="probability" in extras)
        evaluate, name = EVALUATORS[kind], sides[0].name
        call = Call(f"ps.{evaluate.__name__}", *sides, **extras, **options)
        operands = [operand(sides[0], "prediction"), operand(sides[1], "truth")]
        options |= {role: operand(layer, role) for role, layer in extras.items()}

        def work() -> tuple[Scores, list[LayerSpec]]:
            scores = evaluate(*operands, **options)
            getattr(scores, "mistakes", None)  # Found here, off the GUI thread.
            return scores, error_specs(scores, name)

        def done(outcome: tuple[Scores, list[LayerSpec]]) -> None:
            if all(layer in self.viewer.layers for layer in sides):
                self._draw(Evaluation(outcome[0], call), outcome[1])
                self.status.setText(f"Scored {sides[0].name} against {sides[1].name}.")
                if isinstance(scores := outcome[0], SegmentationScores) and sides == self._sides:
                    used = scores.pairing
                    controls.pairing.show(list(used.prediction), list(used.truth), used.names, used)

        self.start("score", work, done, self._failed)

    @guarded
    def score_folders(self) -> None:
        controls = self.controls
        arguments, options = controls.folders.arguments()
        options |= controls.options(with_curves=False) | {"kind": controls.kind.value}
        out = Path(controls.folders.path("out", required=True)).expanduser()
        try:
            require_free(out, overwrite=False)
        except InputError:
            if not self.confirm(f"{out} already has a report. Replace it?"):
                return

        def work() -> Report:
            report = evaluate_folders(*arguments, **options)
            report.write(out, overwrite=True)
            return report

        def done(report: Report) -> None:
            self.evaluation = None
            self._report_call = Call("ps.evaluate_folders", *arguments, **options)
            controls.results.show_report(report)
            self._enable_buttons()
            self.status.setText(
                f"Scored {report.images['image'].nunique()} images; {len(report.unpaired)} files "
                f"are unpaired. See {out / 'report.html'}"
            )

        self.start("score", work, done, self._failed)

    def copy_table(self) -> None:
        if clipboard := QApplication.clipboard():
            table = spreadsheet_safe(self.controls.results.table)
            clipboard.setText(table.to_csv(sep="\t", index=False, lineterminator="\n"))
        self.status.setText("Copied.")

    def export(self, path: Path | None = None) -> None:
        if path := path or self.ask_to_save("Export", "scores", ".csv"):
            table = self.controls.results.table
            self.start_saving(path, lambda to: write_table(to, table))

    def save(self, path: Path | None = None) -> None:
        evaluation = self.evaluation
        if evaluation and (path := path or self.ask_to_save("Save", "scores", EVALUATION_SUFFIX)):
            self.start_saving(path, evaluation.scores.save)

    def copy(self) -> None:
        if self.evaluation:
            self.copy_script(self.evaluation.call)
        elif self._report_call:
            self.copy_script(self._report_call, then="print(result)")

    def _on_sides_chosen(self) -> None:
        sides = [self.controls.layer("prediction"), self.controls.layer("truth")]
        if sides != self._sides:
            self._sides = sides
            self.controls.pairing.reset()
            self.controls.pairing.unscored.value = ""
        self.controls.show_what_fits()
        self._enable_buttons()

    def _failed(self, error: BaseException) -> None:
        if isinstance(error, PairingError):
            self.controls.pairing.show(error.predicted, error.true, error.names, None)
            error = InputError(f"{error.finding} Choose above how they pair, then run again.")
        self.complain(error)

    def _draw(self, evaluation: Evaluation, specs: list[LayerSpec]) -> None:
        with layers.keeping_selection(self.viewer):
            for layer, _ in links.linked(self.viewer.layers, self._own):
                self.viewer.layers.remove(layer)
            for spec in specs:
                layers.add(self.viewer, spec, evaluation.placement, evaluation).editable = False
        self._own = evaluation
        self._show(evaluation)

    def _show(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.controls.results.show_scores(evaluation.scores)
        self._enable_buttons()

    def _go_to_error(self, row: int) -> None:
        for layer, link in links.linked(self.viewer.layers, self.evaluation):
            camera.go_to(self.viewer, layer, places(link.work.scores)[row])

    def _enable_buttons(self) -> None:
        buttons = self.controls.buttons
        chosen = all(layer is not None for layer in self._sides) and self._sides
        self.enable(buttons["Run"], "" if chosen else "a prediction and a truth")
        self.enable(buttons["Save…"], "" if self.evaluation else "the scores of two layers")
        for text in ("Copy table", "Export…", "Copy as Python"):
            self.enable(buttons[text], "" if self.evaluation or self._report_call else "scores")


def _described(scores: Scores) -> str:
    return ", ".join(f"{role} {Path(origin).name}" for role, origin in scores.sources.items())
