"""Retake docs/images/selftrain.png from a real window."""

import time
from pathlib import Path

from qtpy.QtWidgets import QApplication

from napari_pathseg.plugin.samples import open_demo

viewer = open_demo()
viewer.window.resize(1240, 720)
(widget,) = viewer.window.dock_widgets.values()


def settle() -> None:
    start = time.monotonic()
    while time.monotonic() < start + 1 or not widget.settled:
        QApplication.processEvents()


settle()
viewer.reset_view()
settle()
target = Path(__file__).parents[1] / "docs" / "images" / "selftrain.png"
viewer.screenshot(str(target), canvas_only=False, flash=False)
