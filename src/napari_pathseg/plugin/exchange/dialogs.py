"""Asking for a file whose name no reader may claim."""

from collections.abc import Callable, Sequence
from typing import Any

import napari
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_pathseg.core.errors import InputError
from napari_pathseg.plugin.layers import add_data


def ask_and_open(title: str, suffixes: Sequence[str], action: Callable[[Any, str], None]) -> None:
    """`action` gets the viewer and the file's name. Bad input becomes a notification."""
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in suffixes)
    name, _ = QFileDialog.getOpenFileName(QApplication.activeWindow(), title, "", patterns)
    if name:
        try:
            action(napari.current_viewer(), name)
        except InputError as error:
            show_warning(str(error))


def ask_and_add(title: str, suffixes: Sequence[str], read: Callable[[str], list[Any]]) -> None:
    def add(viewer: Any, name: str) -> None:
        for each in read(name):
            add_data(viewer, *each)

    ask_and_open(title, suffixes, add)
