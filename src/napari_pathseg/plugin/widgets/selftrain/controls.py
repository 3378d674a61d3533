"""The controls of the self-training widget, their layout, and showing a state in them."""

from collections.abc import Callable, Mapping
from typing import Any

from magicgui.widgets import CheckBox

from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.forms import LayerChoice, SettingsForm, button
from napari_pathseg.plugin.widgets.base import ToolWidget, row
from napari_pathseg.plugin.widgets.scope import Scope
from napari_pathseg.plugin.widgets.selftrain.class_table import ClassTable
from napari_pathseg.plugin.widgets.selftrain.work import Work
from napari_pathseg.selftrain.annotated import is_named
from napari_pathseg.selftrain.settings import SelfTrainSettings

_BUTTONS = {
    "Paint": "Paint strokes of the selected class.",
    "Click": "Mark single points of the selected class.",
    "Add class": "Add a class and start painting it.",
    "Remove": "Remove the selected class, if it has no marks.",
    "Run": "Learn from the marks and segment the image.",
    "Next suggestion": "Go to a place where one more mark would teach the most.",
    "Open model…": "Segment this image with a saved model.",
    "Apply model": "Segment this image with the model last trained or opened. Marks correct it.",
    "Save…": "Save the marks, classes, model and result.",
    "Export…": "Write the areas as CSV, the outlines for QuPath, or the labels as OME-TIFF.",
    "Copy as Python": "Copy console code that gives this result.",
}


class Controls:
    """Fills a `ToolWidget`'s form. `actions` has a function for each button's text."""

    def __init__(
        self, widget: ToolWidget, scope: Scope, actions: Mapping[str, Callable[[], None]]
    ) -> None:
        self._widget, self.scope = widget, scope
        self.image = LayerChoice("Image", "The image to segment.")
        #: By the role that the chosen layers play.
        self.layers = {
            "channel": LayerChoice("Also use", "Other channels of the same image.", several=True),
            "strokes": LayerChoice(
                "Strokes",
                "The Labels layer of strokes, or annotations to copy them from.",
                empty="new layer",
            ),
            "clicks": LayerChoice("Clicks", "Points with a 'class' feature.", empty="new layer"),
        }
        self.classes = ClassTable()
        self.settings = SettingsForm(SelfTrainSettings)
        self.together = CheckBox(
            text="Learn from all marked images", tooltip="Train one model on every image's marks."
        )
        self.on_base = CheckBox(
            text="Add to the applied model", tooltip="Untick to learn from the marks alone."
        )
        self.live = CheckBox(value=True, text="Live", tooltip="Update after each stroke or undo.")
        self.extras = {
            "probability": CheckBox(text="Probability", tooltip="A layer for each class, 0 to 1."),
            "uncertainty": CheckBox(text="Uncertainty", tooltip="From 0, sure, to 1, a tie."),
        }
        self.buttons = {text: button(text, tip, actions[text]) for text, tip in _BUTTONS.items()}
        self._lay_out()

    def _lay_out(self) -> None:
        def buttons(*names: str) -> Any:
            return row(*(self.buttons[name] for name in names))

        widget = self._widget
        control = {role: choice.control for role, choice in self.layers.items()}
        advanced = [control["clicks"], *self.settings.section(advanced=True, but="resolution_um")]
        where = [self.scope.region.control, self.settings.controls["resolution_um"]]
        for part in (
            widget.labelled([self.image.control, control["channel"], control["strokes"], *where]),
            self.scope.glass,
            self.classes,
            buttons("Paint", "Click", "Add class", "Remove"),
            widget.labelled(self.settings.section(advanced=False)),
            row(self.live, *self.extras.values()),
            row(self.together),
            row(self.on_base),
            buttons("Run", "Next suggestion"),
            buttons("Open model…", "Apply model"),
            buttons("Save…", "Export…", "Copy as Python"),
            widget.folded(advanced),
        ):
            widget.form.addWidget(part)
        widget.form.addStretch()

    def show(self, current: Work | None, *, has_model: bool) -> None:
        work = current or Work()
        self.scope.show(current)
        offers = self._offers()
        for role, offered in offers.items():
            self.layers[role].show(offered, work.layers(self._widget.viewer, role))
        self.layers["channel"].control.visible = bool(offers["channel"])
        self.settings.show(work.options)
        self.together.value = work.together
        self.on_base.value = self.on_base.visible = work.base is not None
        self.classes.show_classes(work.classes, work.result and work.result.areas)
        self.classes.setEnabled(current is not None)
        result = "" if work.result else "a result"
        needs = dict.fromkeys(["Next suggestion", "Export…", "Copy as Python"], result)
        needs["Apply model"] = "" if has_model else "a trained or opened model"
        needs["Remove"] = "" if len(work.classes) > 2 else "more than two classes"
        for text, control in self.buttons.items():
            self._widget.enable(control, needs.get(text, "") if current else "an image")

    def _offers(self) -> dict[str, list[Any]]:
        image = self.image.layer

        def inputs(kind: str) -> list[Any]:
            found = [] if image is None else layers.of_kind(self._widget.viewer, kind)
            return [layer for layer in found if not links.is_output(layer) and layer != image]

        grey = [layer for layer in inputs("Image") if not layer.rgb and not image.rgb]
        return {
            "channel": [layer for layer in grey if layer.data.shape == image.data.shape],
            "strokes": inputs("Labels")
            + list(filter(is_named, inputs("Shapes") + inputs("Points"))),
            "clicks": inputs("Points"),
        }
