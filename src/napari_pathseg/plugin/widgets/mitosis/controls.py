"""The controls of the mitosis widget."""

from collections.abc import Callable, Mapping
from typing import Any

from magicgui.widgets import ComboBox
from qtpy.QtCore import Qt
from qtpy.QtGui import QShortcut  # type: ignore[attr-defined]
from qtpy.QtWidgets import QLabel, QMessageBox, QWidget

from napari_pathseg.mitosis.hotspot import waiting_rows
from napari_pathseg.mitosis.result import MitosisResult, places
from napari_pathseg.mitosis.review import UNREVIEWED
from napari_pathseg.mitosis.settings import COUNTING, MAGNIFICATIONS, MitosisSettings
from napari_pathseg.plugin.forms import PathField, SettingsForm, button, slider_like
from napari_pathseg.plugin.widgets.base import row
from napari_pathseg.plugin.widgets.mitosis.gallery import Gallery
from napari_pathseg.plugin.widgets.per_image import PerImageWidget
from napari_pathseg.plugin.widgets.scope import Scope

_BUTTONS = {
    "Draw tumour": "Draw the region to count in. Without one, all the tissue counts.",
    "Run": "Find the mitoses. Your decisions are kept.",
    "Accept": "Confirm this cell and go to the next (A).",
    "Reject": "Rule out this cell and go to the next (R).",
    "Undo": "Take back the last decision (Z).",
    "Add": "Click the mitoses that were missed, in the image.",
    "Save…": "Save the detections and your review.",
    "Export…": "Write the mitoses as CSV or as GeoJSON for QuPath, or the counts as CSV.",
    "Copy as Python": "Copy console code that gives this result.",
}
_KEYS = {Qt.Key.Key_A: "Accept", Qt.Key.Key_R: "Reject", Qt.Key.Key_Z: "Undo"}
DETECTIONS, IN_HOTSPOT, CANDIDATES = "detections", "detections in the hotspot", "all candidates"
#: The settings that describe one image, and must not carry over to the next.
OWN_SETTINGS = ("pixel_size_um", "force")


class Controls:
    """Fills a widget's form. `actions` has a function for each button's text."""

    def __init__(
        self, widget: PerImageWidget[Any], scope: Scope, actions: Mapping[str, Callable[[], None]]
    ) -> None:
        self.image = widget.image_choice
        self.scope = scope
        self.model = PathField("Model", "Your own weights.", "*.safetensors", empty="bundled")
        self.settings = SettingsForm(MitosisSettings)
        self.pixel_size = self.settings.controls["pixel_size_um"]
        self.threshold = slider_like(self.settings.controls["threshold"])
        self.buttons = {text: button(text, tip, actions[text]) for text, tip in _BUTTONS.items()}
        self.counts = QLabel()
        self.counts.setWordWrap(True)
        self.counts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.shown: Any = ComboBox(choices=(DETECTIONS, IN_HOTSPOT, CANDIDATES), label="Review")
        self.shown.tooltip = "Which cells the gallery shows, the most probable first."
        self.gallery = Gallery({key: actions[text] for key, text in _KEYS.items()})
        #: The same keys in the rest of the window, since looking around takes the focus there.
        self.shortcuts = {text: QShortcut(key, widget) for key, text in _KEYS.items()}
        for text, shortcut in self.shortcuts.items():
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(actions[text])

        def buttons(*texts: str) -> QWidget:
            return row(*(self.buttons[text] for text in texts))

        more = self.settings.section(advanced=True, but="pixel_size_um")
        for part in (
            widget.labelled([self.image.control, scope.region.control, self.pixel_size]),
            scope.glass,
            buttons("Draw tumour", "Run"),
            self.counts,
            widget.labelled([self.threshold, self.shown]),
            self.gallery,
            buttons("Accept", "Reject", "Undo", "Add"),
            buttons("Save…", "Export…", "Copy as Python"),
            widget.folded([self.model.control, *more]),
        ):
            widget.form.addWidget(part, stretch=int(part is self.gallery))

    def options(self) -> dict[str, Any]:
        """The keywords of `detect_mitoses` that need a run, apart from layers."""
        options = {k: v for k, v in self.settings.keywords().items() if k not in COUNTING}
        return options | ({"model": self.model.text} if self.model.text else {})

    def counting(self) -> dict[str, Any]:
        values = {name: self.settings.controls[name].value for name in COUNTING}
        return values | {"threshold": round(float(self.threshold.value), 3)}

    def show_result(self, result: MitosisResult | None, counts: str) -> None:
        self.counts.setVisible(result is not None)
        self.counts.setText(counts)
        if result is None:
            self.gallery.show_cells(None, None)
            return
        table = result.table
        is_shown = table["counted"] | (table["status"] != UNREVIEWED)
        if self.shown.value == IN_HOTSPOT and result.hotspot:
            is_shown |= waiting_rows(table, result.settings)
            table = table[is_shown & result.hotspot.holds(places(table))]
        elif self.shown.value != CANDIDATES:
            table = table[is_shown]
        self.gallery.show_cells(table, result.source.image)


def ask_pixel_size(parent: QWidget, name: str) -> float | None:
    box = QMessageBox(parent)
    box.setWindowTitle("PathSeg")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(
        f"At what magnification was {name} scanned?\n\nIts pixel size is unknown, and the count "
        "depends on it. If you know it exactly, cancel and type it under Pixel size."
    )
    sizes = {
        box.addButton(f"{text} ({size} µm)", QMessageBox.ButtonRole.ActionRole): size
        for text, size in MAGNIFICATIONS.items()
    }
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    return next((size for each, size in sizes.items() if each is box.clickedButton()), None)
