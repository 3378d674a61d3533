"""The controls of the vessel widget."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtWidgets import QTabWidget

from napari_pathseg.plugin.forms import LayerChoice, PathField, SettingsForm, button, slider_like
from napari_pathseg.plugin.tables import TableView, column_title
from napari_pathseg.plugin.widgets.base import ToolWidget, row
from napari_pathseg.plugin.widgets.per_image import PerImageWidget
from napari_pathseg.vessels.settings import VesselSettings
from napari_pathseg.vessels.tables import Tables

_BUTTONS = {
    "Run": "Find the vessels. Your corrections are kept.",
    "Paint": "Add vessels with the brush.",
    "Erase": "Remove vessels with the brush.",
    "Clear edits": "Drop all your corrections of the mask and the field of view.",
    "Save…": "Save the probability, the field of view and your corrections.",
    "Export…": "Write the table in view as CSV, the outlines for QuPath, or the mask as OME-TIFF.",
    "Copy as Python": "Copy console code that gives this result.",
}


class Controls:
    """Fills a `ToolWidget`'s form. `actions` has a function for each button's text."""

    def __init__(
        self, widget: PerImageWidget[Any], actions: Mapping[str, Callable[[], None]]
    ) -> None:
        self.image = widget.image_choice
        self.fov = LayerChoice(
            "Field of view", "A mask of the retina, in place of the one found.", empty="automatic"
        )
        self.model = PathField("Model", "Your own weights.", "*.safetensors", empty="bundled")
        self.settings = SettingsForm(VesselSettings)
        self.threshold = slider_like(self.settings.controls["threshold"])
        self.buttons = {text: button(text, tip, actions[text]) for text, tip in _BUTTONS.items()}
        self.summary, self.segments, self.tabs = TableView(), TableView(), QTabWidget()
        self.summary.setToolTip("Within the field of view. Lengths are in µm or pixels, as named.")
        self.segments.setToolTip("Click a row to go there.")
        self.tabs.addTab(self.summary, "Image")
        self.tabs.addTab(self.segments, "Segments")
        self.tabs.setToolTip("The measurements.")
        self.tabs.setMinimumHeight(265)
        self.pixel_size = self.settings.controls["pixel_size_um"]
        self._lay_out(widget)

    def _lay_out(self, widget: ToolWidget) -> None:
        buttons, method = self.buttons, self.settings.controls["method"]
        more = self.settings.section(advanced=True, but="pixel_size_um")
        for part in (
            widget.labelled([self.image.control, method, self.pixel_size]),
            row(buttons["Run"]),
            widget.labelled([self.threshold]),
            row(buttons["Paint"], buttons["Erase"], buttons["Clear edits"]),
            self.tabs,
            row(buttons["Save…"], buttons["Export…"], buttons["Copy as Python"]),
            widget.folded([self.fov.control, self.model.control, *more]),
        ):
            widget.form.addWidget(part, stretch=int(part is self.tabs))

    def options(self) -> dict[str, Any]:
        """The keywords of `segment_vessels`, apart from layers and the threshold."""
        options = self.settings.keywords()
        options.pop("threshold", None)
        if self.model.text and options.get("method") != "hessian":
            options["model"] = self.model.text
        return options

    def show_tables(self, tables: Tables | None) -> None:
        if tables is None:
            self.summary.setModel(None)
            self.segments.setModel(None)
            return
        summary = tables.summary.astype(object).rename(columns=column_title).T
        self.summary.show_table(summary, column_titles=False)
        shown = tables.segments.set_index("segment").filter(regex="^(?!start|end)")
        self.segments.show_table(shown.rename(columns=column_title))
