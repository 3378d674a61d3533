"""The controls of the evaluator, and what they add up to."""

from collections.abc import Callable, Mapping
from typing import Any

from magicgui.widgets import CheckBox, ComboBox

from napari_pathseg.core.placement import layer_kind
from napari_pathseg.metrics import settings as names
from napari_pathseg.plugin import links
from napari_pathseg.plugin.forms import LayerChoice, SettingsForm, button
from napari_pathseg.plugin.widgets.base import ToolWidget, row
from napari_pathseg.plugin.widgets.evaluator.folders_form import FoldersForm
from napari_pathseg.plugin.widgets.evaluator.pairing_form import PairingForm
from napari_pathseg.plugin.widgets.evaluator.results_view import ResultsView, legend

_BUTTONS = {
    "Run": "Score the prediction against the truth.",
    "Copy table": "Copy the table in view, for a spreadsheet.",
    "Save…": "Save the scores and the error map.",
    "Export…": "Write the table in view as CSV.",
    "Copy as Python": "Copy console code that gives these scores.",
    "Score folders": "Pair files by name, score them with the settings above, and write a report.",
}


class Controls:
    """Fills a `ToolWidget`'s form. `actions` has a function for each button's text."""

    def __init__(self, widget: ToolWidget, actions: Mapping[str, Callable[[], None]]) -> None:
        self._widget = widget
        self.layers = {
            "prediction": LayerChoice("Prediction", "The result to score.", empty="choose…"),
            "truth": LayerChoice("Truth", "The marks to compare with.", empty="choose…"),
            "mask": LayerChoice("Mask", "Score only inside this.", empty="whole image"),
            "probability": LayerChoice("Probability", "From 0 to 1, for curves.", empty="none"),
        }
        self._kinds: tuple[str, ...] = names.KINDS
        self.kind: Any = ComboBox(
            label="Compare",
            choices=lambda _: self._kinds,
            tooltip="Classes pixel by pixel, matched objects, matched points, or partitions.",
        )
        self.borders = CheckBox(value=True, text="Border distances", tooltip="HD95, ASSD and more.")
        self.centrelines = CheckBox(text="clDice", tooltip="Centreline Dice, for vessels.")
        self.settings = {kind: SettingsForm(each) for kind, each in names.SETTINGS.items()}
        self.pairing, self.folders, self.results = PairingForm(), FoldersForm(), ResultsView()
        self.results.setToolTip(
            "Distances are in µm if the truth is calibrated, or else in pixels."
        )
        self.buttons = {text: button(text, tip, actions[text]) for text, tip in _BUTTONS.items()}
        self._families = row(self.borders, self.centrelines)
        self._lay_out()

    def _lay_out(self) -> None:
        def settings(*, advanced: bool) -> list[Any]:
            return [c for form in self.settings.values() for c in form.section(advanced=advanced)]

        widget, pairing = self._widget, self.pairing
        chosen = [choice.control for choice in self.layers.values()]
        main = [*chosen, self.kind, *settings(advanced=False), pairing.mode, pairing.unscored]
        for part in (
            widget.labelled(main),
            pairing.rows.native,
            self._families,
            row(self.buttons["Run"]),
            legend(),
            self.results,
            row(self.buttons["Copy table"]),
            row(self.buttons["Save…"], self.buttons["Export…"], self.buttons["Copy as Python"]),
            widget.folded(settings(advanced=True)),
            widget.folded(
                [*self.folders.controls.values(), self.buttons["Score folders"]], "Folders…"
            ),
        ):
            widget.form.addWidget(part, stretch=int(part is self.results))

    def layer(self, role: str) -> Any:
        return self.layers[role].layer

    def offer_layers(self) -> None:
        usable = [
            layer
            for layer in self._widget.viewer.layers
            if not any(link.role == "errors" for link in links.links(layer))
        ]
        # napari's own reader opens masks as Image layers, some of them RGB.
        images = [layer for layer in usable if layer_kind(layer) == "Image"]
        areas = [layer for layer in usable if layer_kind(layer) in ("Labels", "Shapes")]
        marks = areas + [layer for layer in usable if layer_kind(layer) == "Points"]
        offers = {"prediction": marks + images, "truth": marks + images, "mask": areas + images}
        for role, choice in self.layers.items():
            choice.show(offers.get(role, images), choice.layers)

    def show_what_fits(self) -> None:
        has_points = "Points" in {layer_kind(self.layer(role)) for role in ("prediction", "truth")}
        kinds = ("points",) if has_points else names.KINDS
        if kinds != self._kinds:
            self._kinds = kinds
            self.kind.reset_choices()
            self.kind.value = kinds[0]
        kind = self.kind.value
        for own, form in self.settings.items():
            for control in form.controls.values():
                control.visible = own == kind
        self.layers["probability"].control.visible = kind == "pixels"
        self._families.setVisible(kind == "pixels")
        self.pairing.mode.visible = kind == "pixels"
        self.pairing.rows.visible = kind in ("pixels", "objects")
        self.pairing.unscored.visible = kind != "points"

    def options(self, *, with_curves: bool) -> dict[str, Any]:
        """The keywords of the chosen kind, apart from layers."""
        kind = self.kind.value
        options = self.settings[kind].keywords()
        pairing = self.pairing.keywords()
        if kind == "points":
            return {"radius": None} | options
        if kind == "pixels" and (self.centrelines.value or not self.borders.value):
            options["metrics"] = [
                *names.OVERLAP,
                *names.BORDERS * self.borders.value,
                *names.CENTRELINE * self.centrelines.value,
                *names.RANKING * with_curves,
                *names.COUNTS,
            ]
        return options | pairing
