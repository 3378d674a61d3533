"""The scores, the confusion matrix, the list of errors and the curves, as tabs."""

from typing import Any

from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QLabel, QTabWidget, QVBoxLayout, QWidget

from napari_pathseg.metrics.error_map import LEGEND
from napari_pathseg.metrics.results import Scores, SegmentationScores
from napari_pathseg.metrics.settings import DISTANCES
from napari_pathseg.plugin.tables import TableView

_SCORES, _ERRORS, _CONFUSION, _CURVES = range(4)


class ResultsView(QTabWidget):
    #: The user clicked this row of the list of errors.
    error_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.scores, self.errors, self.confusion = TableView(), TableView(), TableView()
        self.errors.setToolTip("Click a row to go there.")
        self.confusion.setToolTip("Pixels, by true class in rows and predicted class in columns.")
        self.errors.clicked.connect(lambda index: self.error_clicked.emit(index.row()))
        self._plots = QVBoxLayout(page := QWidget())
        self._plots.setContentsMargins(0, 0, 0, 0)
        self._canvas: Any = None
        self._exports: list[Any] = []
        tabs = {
            "Scores": self.scores,
            "Errors": self.errors,
            "Confusion": self.confusion,
            "Curves": page,
        }
        for title, tab in tabs.items():
            self.addTab(tab, title)
        self.setMinimumHeight(260)
        self._offer([None] * 4)

    @property
    def table(self) -> Any:
        """The table behind the tab in view, or ``None``."""
        return self._exports[self.currentIndex()]

    def show_scores(self, scores: Scores) -> None:
        summary = scores.summary
        unit = getattr(scores, "unit", "")
        shown = summary.rename(columns={name: f"{name}, {unit}" for name in DISTANCES})
        names = scores.pairing.names if isinstance(scores, SegmentationScores) else {}
        titles = [
            names.get(own, f"class {own}") if isinstance(own, int) else own for own in summary.index
        ]
        self.scores.show_table(shown.set_axis(titles).astype(object).T)
        exports: list[Any] = [summary.reset_index(), getattr(scores, "mistakes", None), None, None]
        if exports[_ERRORS] is not None:
            self.errors.show_table(exports[_ERRORS].round(0), row_titles=False)
        if isinstance(scores, SegmentationScores):
            confusion = scores.confusion.add_prefix("predicted ").add_prefix("true ", axis=0)
            self.confusion.show_table(confusion)
            exports[_CONFUSION] = confusion.reset_index()
            if len(scores.curves):
                exports[_CURVES] = scores.curves
                self._plot(scores.curves)
        self._offer(exports)

    def show_report(self, report: Any) -> None:
        shown = report.side_by_side
        several = len(shown.index.unique("class")) > 1
        titles = [f"{own}: {metric}" if several else metric for own, metric in shown.index]
        self.scores.show_table(shown.set_axis(titles))
        self._offer([report.summary, None, None, None])

    def _offer(self, exports: list[Any]) -> None:
        self._exports = exports
        for tab, table in enumerate(exports):
            self.setTabVisible(tab, table is not None or tab == _SCORES)

    def _plot(self, curves: Any) -> None:
        # Matplotlib takes a while to import, and most evaluations have no curves.
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        if self._canvas is None:
            self._canvas = FigureCanvasQTAgg(Figure((3.4, 2.2), layout="constrained"))
            self._plots.addWidget(self._canvas)
        self._canvas.figure.clear()
        pairs = [
            ("fpr", "sensitivity", "ROC"),
            ("sensitivity", "precision", "Precision and recall"),
        ]
        for axes, (across, up, title) in zip(
            self._canvas.figure.subplots(1, 2), pairs, strict=True
        ):
            for own, curve in curves.groupby("class"):
                axes.plot(curve[across], curve[up], linewidth=1.2, label=f"class {own}")
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1)
            axes.set_title(title, size=8)
            axes.set_xlabel(across.replace("fpr", "false-positive rate"), size=8)
            axes.set_ylabel(up, size=8)
            axes.tick_params(labelsize=7)
        if curves["class"].nunique() > 1:
            axes.legend(fontsize=7)
        self._canvas.draw_idle()


def legend() -> QLabel:
    entries = (
        f'<span style="color: {colour}">■</span>&nbsp;{name}' for name, colour in LEGEND.values()
    )
    label = QLabel(" &nbsp; ".join(entries))
    label.setToolTip("Mismatch: marked on both sides, but as another class or an unmatched object.")
    return label
