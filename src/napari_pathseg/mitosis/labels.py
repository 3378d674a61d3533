"""Sorting a training field's labels into mitoses and the rest."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement, layer_kind, transformed
from napari_pathseg.core.types import Array
from napari_pathseg.io.annotations import Annotations, read_annotations
from napari_pathseg.io.geojson import Annotation
from napari_pathseg.mitosis.pairing import LabelFiles
from napari_pathseg.mitosis.peaks import leaders
from napari_pathseg.mitosis.result import as_points
from napari_pathseg.mitosis.review import UNREVIEWED

_MITOSIS_WORDS = {"mitosis", "mitoses", "mitotic", "figure", "figures", "mf", "normal", "atypical"}
_LOOKALIKE = re.compile(
    r"\b(no|not|non) ?mito"
    r"|\b(not|false|like|alike|lookalike|mimic|rejected|negative|impost[eo]r)s?\b"
)
# An outline wider than this is a region, and no cell.
_WIDEST_CELL_UM = 60
# The same mark in two files.
_SAME_PIXELS = 2


def marks_on(image: Image, labels: Any, order: str | None) -> dict[str, Array]:
    """The mitoses, look-alikes and cells to ignore, in the image's pixels."""
    if isinstance(labels, str | os.PathLike):
        labels = LabelFiles([Path(labels)])
    if isinstance(labels, LabelFiles):
        name = image.path.name if image.path else None
        read = [read_annotations(file, order=order, image=name) for file in labels]
        labels = Annotations(tuple(item for each in read for item in each.items))
    if isinstance(labels, Annotations):
        marks = _by_class(labels, _WIDEST_CELL_UM / (image.pixel_size_um or 1))
    elif layer_kind(labels) == "Points":
        own = Placement.of(labels)
        marks = {"mitoses": transformed(as_points(labels.data), own.into(image.placement or own))}
    else:
        marks = {"mitoses": as_points(labels)}
    for row, column in np.vstack(list(marks.values())):
        if not (-1 <= row <= image.size[0] and -1 <= column <= image.size[1]):
            raise InputError(
                f"A point at row {row:.0f}, column {column:.0f} lies outside the field, which has "
                f"shape {image.size}. Check that the labels are its own, and the order of x and y."
            )
    return marks


def is_lookalike(class_name: str) -> bool:
    return bool(_LOOKALIKE.search(" ".join(_words(class_name))))


def _words(class_name: str) -> list[str]:
    return re.findall(r"[^\W_]+", class_name.casefold())


def _kind(item: Annotation) -> str:
    if item.name == UNREVIEWED:
        return "ignored"
    if is_lookalike(item.class_name):
        return "lookalikes"
    if _MITOSIS_WORDS.issuperset(_words(item.class_name)):
        return "mitoses"
    if "mito" in item.class_name.casefold():
        raise InputError(
            f"The class {item.class_name!r} may or may not mean a mitosis. Rename it to "
            "'mitosis' or 'not mitosis'."
        )
    return "ignored"


def _by_class(labels: Annotations, widest: float) -> dict[str, Array]:
    marks: dict[str, list[Any]] = {"mitoses": [], "lookalikes": [], "ignored": []}
    for item in labels.items:
        if item.is_points:
            marks[_kind(item)].append(item.geometry)
        elif 2 * shapely.minimum_bounding_radius(item.geometry) <= widest:
            marks[_kind(item)].append(item.geometry.centroid)
    return {kind: _distinct(shapely.get_coordinates(found)) for kind, found in marks.items()}


def _distinct(points: Array) -> Array:
    return np.asarray(points[np.unique(leaders(points, np.zeros(len(points)), _SAME_PIXELS))])
