"""From files of points to layers."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QApplication, QFileDialog, QInputDialog

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement
from napari_pathseg.io.annotations import Annotations, read_annotations
from napari_pathseg.io.point_files import ORDERS, WhichImage, WhichOrder
from napari_pathseg.mitosis.labels import is_lookalike
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.mitosis import specs

_LABEL_RING = 110


def label_layers(file: Path) -> list[Any]:
    """As napari's layer data."""
    try:
        labels = read_annotations(file)
    except (WhichOrder, WhichImage) as error:
        raise InputError(f"{error} Or use File > IO Utilities > Open points.") from error
    placement = _placement_in(napari.current_viewer())
    return [spec.layer_data(placement) for spec in _point_specs(labels, file.stem)]


def _point_specs(labels: Annotations, name: str) -> list[LayerSpec]:
    """A layer for each class, so that look-alikes are never scored as mitoses."""
    classes = np.array(labels.point_classes, object)
    kinds = list(dict.fromkeys(classes)) or [""]
    return [
        specs.rings(
            "labels",
            f"{name} {kind}" if len(kinds) > 1 else name,
            labels.points[classes == kind],
            _LABEL_RING,
            "#ff9d2e" if is_lookalike(kind) else "#1e9bff",
            features=pd.DataFrame({"class": classes[classes == kind]}),
        )
        for kind in kinds
    ]


def _placement_in(viewer: Any) -> Placement:
    """Labels are in their image's pixels, so they lie like the topmost image."""
    images = layers.of_kind(viewer, "Image") if viewer else []
    images = [layer for layer in images if not links.is_output(layer)]
    return Placement.of(images[-1]).of_axes([-2, -1]) if images else Placement.plain(2)


def open_points(viewer: Any, file: Path) -> None:
    """Add the points of a file, asking what the file leaves open."""
    answers: dict[str, str] = {}
    while True:
        try:
            labels = read_annotations(file, **answers)
            break
        except WhichOrder:
            key, choices = "order", list(ORDERS)
            question = f"What are the columns of {file.name}? TUPAC's are row,column."
        except WhichImage as error:
            key, question, choices = "image", "Whose points do you want?", error.images
        window = QApplication.activeWindow()
        answers[key], is_answered = QInputDialog.getItem(
            window, "PathSeg", question, ["", *choices], 0, False
        )
        if not (is_answered and answers[key]):
            return
    for spec in _point_specs(labels, Path(answers.get("image", file)).stem):
        layers.add(viewer, spec, _placement_in(viewer))


def ask_to_open_points() -> None:
    """File > IO Utilities."""
    window, patterns = QApplication.activeWindow(), "*.csv *.json *.geojson"
    name, _ = QFileDialog.getOpenFileName(window, "Open points", "", patterns)
    if name:
        try:
            open_points(napari.current_viewer(), Path(name))
        except InputError as error:
            show_warning(str(error))
