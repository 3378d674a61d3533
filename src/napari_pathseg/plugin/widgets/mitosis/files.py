"""From saved reviews, and from files of points, to layers."""

import dataclasses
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
from napari_pathseg.loading import load
from napari_pathseg.mitosis.labels import is_lookalike
from napari_pathseg.mitosis.result import MitosisResult
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.mitosis import specs
from napari_pathseg.plugin.widgets.mitosis.work import Work

_LABEL_RING = 110


def saved_layers(path: str) -> list[Any]:
    """Any file that the mitosis reader claims, as napari's layer data."""
    file = Path(path)
    if file.suffix.lower() == ".pathseg":
        return _saved_work(file)
    try:
        labels = read_annotations(file)
    except (WhichOrder, WhichImage) as error:
        raise InputError(f"{error} Or use File > IO Utilities > Open points.") from error
    placement = _placement_in(napari.current_viewer())
    return [spec.layer_data(placement) for spec in _point_specs(labels, file.stem)]


def _saved_work(file: Path) -> list[Any]:
    result = load(file)
    if not isinstance(result, MitosisResult):
        raise InputError(f"{file.name} does not hold mitoses. Check its name.")
    source = result.source
    name = Path(source.path).stem if source.path else file.stem.removesuffix(".mitosis")
    if source.image is None:
        show_warning(
            f"The image {source.path} is missing or has changed. The gallery has no pictures, but "
            "the counts and the review are whole."
        )
    # The image's layers are made with their channels already in place.
    settings = dataclasses.replace(result.settings, channel_axis=None)
    result = dataclasses.replace(result, settings=settings)
    own = {"pixel_size_um": source.pixel_size_um, "force": settings.force}
    work = Work(result, result, Call("ps.load", str(file)), own)
    found = layers.image_specs(source.image, name) if source.image else []
    if tumour := result.tissue.tumour:
        found.append(specs.region_spec(tumour.polygons(), name, max(source.size)))
    placement = source.placement or Placement.plain(2, source.pixel_size_um)
    return [spec.layer_data(placement, work) for spec in found + specs.result_specs(result, name)]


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
            key, question, choices = "order", f"What are the columns of {file.name}?", list(ORDERS)
        except WhichImage as error:
            key, question, choices = "image", "Whose points do you want?", error.images
        window = QApplication.activeWindow()
        answers[key], is_answered = QInputDialog.getItem(
            window, "PathSeg", question, choices, 0, False
        )
        if not is_answered:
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
