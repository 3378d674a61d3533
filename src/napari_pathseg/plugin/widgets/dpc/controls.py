"""The controls of the superpixel widget."""

from collections.abc import Callable, Mapping
from typing import Any

from magicgui.widgets import CheckBox

from napari_pathseg.core.palette import colour_of
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.dpc.settings import DpcSettings
from napari_pathseg.plugin.forms import LayerChoice, SettingsForm, button, step_from
from napari_pathseg.plugin.tables import TableView, column_title
from napari_pathseg.plugin.widgets.base import row
from napari_pathseg.plugin.widgets.dpc.plots import DecisionPlot, GammaPlot
from napari_pathseg.plugin.widgets.per_image import PerImageWidget
from napari_pathseg.plugin.widgets.scope import Scope

_BUTTONS = {
    "Run": "Make the superpixels and cluster them.",
    "Use as scribbles": "Give the surest superpixels of the selected rows, or of all, to "
    "self-training.",
    "Save…": "Save the superpixels, the decision graph and the chosen centres.",
    "Export…": "Write the table as CSV, the outlines for QuPath, or the labels as OME-TIFF.",
    "Copy as Python": "Copy console code that gives this result.",
}


class Controls:
    """Fills a `ToolWidget`'s form. `actions` has a function for each button's text."""

    def __init__(
        self, widget: PerImageWidget[Any], scope: Scope, actions: Mapping[str, Callable[[], None]]
    ) -> None:
        self.image = widget.image_choice
        self.channels = LayerChoice(
            "Other channels", "Grey layers that are further channels of the image.", several=True
        )
        self.scope = scope
        self.settings = SettingsForm(DpcSettings)
        self.n_clusters = self.settings.controls["n_clusters"]
        self.buttons = {text: button(text, tip, actions[text]) for text, tip in _BUTTONS.items()}
        self.decision, self.gammas, self.table = DecisionPlot(), GammaPlot(), TableView()
        self.table.setToolTip("Select rows to hand them to self-training.")
        self.table.setMinimumHeight(150)
        self.means: Any = CheckBox(
            text="Show region means",
            tooltip="The denoised picture: each region in its mean colour.",
        )
        buttons, count = self.buttons, self.settings.controls["n_superpixels"]
        self._shown: DpcResult | None = None
        step_from(self.n_clusters, lambda: self._shown.n_clusters if self._shown else 0)
        step_from(count, lambda: self._shown.mosaic.count_a_plane if self._shown else 0)
        more = self.settings.section(advanced=True, but="resolution_um")
        where = [scope.region.control, self.settings.controls["resolution_um"]]
        for part in (
            widget.labelled([self.image.control, *where, count, self.n_clusters]),
            scope.glass,
            row(buttons["Run"]),
            row(self.decision, self.gammas),
            self.table,
            row(self.means, buttons["Use as scribbles"]),
            row(buttons["Save…"], buttons["Export…"], buttons["Copy as Python"]),
            widget.folded([self.channels.control, *more]),
        ):
            widget.form.addWidget(part, stretch=int(part is self.table))

    @property
    def selected_labels(self) -> list[int]:
        selection = self.table.selectionModel()
        return sorted(each.row() + 1 for each in selection.selectedRows()) if selection else []

    def show(self, result: DpcResult | None) -> None:
        self._shown = result
        for plot in (self.decision, self.gammas):
            plot.show_peaks(result.peaks if result else None)
        if result is None:
            self.table.setModel(None)
            return
        shown = result.regions.rename(columns=column_title)
        self.table.show_table(shown, colours=[colour_of(label) for label in shown.index])
