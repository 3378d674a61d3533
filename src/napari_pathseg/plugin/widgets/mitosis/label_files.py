"""From files of points to layers."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from qtpy.QtWidgets import QApplication, QInputDialog

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import PathLike
from napari_pathseg.io.annotations import Annotations, read_annotations
from napari_pathseg.io.point_files import ORDERS, WhichImage, WhichOrder
from napari_pathseg.mitosis.labels import is_lookalike
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.exchange.dialogs import ask_and_open
from napari_pathseg.plugin.exchange.placing import on_image
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.mitosis import specs

_LABEL_RING = 110


def label_layers(file: Path) -> list[Any]:
    """As napari's layer data."""
    try:
        labels = read_annotations(file)
    except (WhichOrder, WhichImage) as error:
        raise InputError(f"{error} Or use File > IO Utilities > Open points.") from error
    return on_image(napari.current_viewer(), _point_specs(labels, file.stem))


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


def open_points(viewer: Any, path: PathLike) -> None:
    """Add the points of a file, asking what the file leaves open."""
    file = Path(path)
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
    for each in on_image(viewer, _point_specs(labels, Path(answers.get("image", file)).stem)):
        layers.add_data(viewer, *each)


def ask_to_open_points() -> None:
    """File > IO Utilities."""
    ask_and_open("Open points", (".csv", ".json", ".geojson"), open_points)
