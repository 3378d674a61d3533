"""Finding each training field's labels."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, read_annotations
from napari_pathseg.io.files import IMAGE_SUFFIXES
from napari_pathseg.io.listing import list_files
from napari_pathseg.io.point_files import CSV_SUFFIX, WhichImage
from napari_pathseg.mitosis.settings import CSV_EXPORT, GEOJSON_EXPORT

_EXPORTS = (CSV_EXPORT, GEOJSON_EXPORT)
_ENDING = re.compile(r"([._](not_)?mitos[ie]s)?$")


class LabelFiles(tuple[Path, ...]):
    """All the label files of one field."""


def pair_with_labels(images: list[Any], points: Any) -> list[tuple[Any, Any]]:
    """Files are paired by name, and anything else in order."""
    are_paths = bool(images) and all(isinstance(each, str | os.PathLike) for each in images)
    if are_paths and points is None:
        points = {path if path.is_dir() else path.parent for path in map(Path, images)}
    if are_paths and isinstance(points, str | os.PathLike | set):
        return _paired_by_name(images, sorted(points) if isinstance(points, set) else [points])
    if points is None:
        raise InputError("The fields have no points. Give their mitoses, or reviewed results.")
    is_one = len(images) == 1 and not (isinstance(points, list | tuple) and len(points) == 1)
    labels = [points] if is_one or not isinstance(points, list | tuple) else points
    if len(images) != len(labels) or not images:
        raise InputError(
            f"There are {len(images)} fields and {len(labels)} sets of points. Give two lists of "
            "the same length, or two folders."
        )
    return list(zip(images, labels, strict=True))


def _paired_by_name(images: list[Any], points: list[Any]) -> list[tuple[Any, Any]]:
    fields = list_files(images, IMAGE_SUFFIXES, (".overlay.png",))
    files = list_files(points, (CSV_SUFFIX, *ANNOTATION_SUFFIXES), what="label file")
    # One file may label all the fields, as MIDOG's does.
    if Path(points[0]).is_file() and (len(fields) == 1 or _names_images(files[0])):
        return [(field, LabelFiles(files)) for field in fields]
    by_name = defaultdict(list)
    for file in files:
        by_name[_field_name(file)].append(file)
    names = [_field_name(field) for field in fields]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Several fields are named {twice!r}. Give each its own name.")
    if alone := [field.name for field in fields if _field_name(field) not in by_name]:
        raise InputError(
            f"{len(alone)} fields have no label file of the same name: {', '.join(alone[:5])}. "
            "Leave them out, or add an empty CSV if they hold no mitosis."
        )
    for own in by_name.values():
        # Beside true labels, the detector's own exports are only its opinion.
        own[:] = [file for file in own if not file.name.endswith(_EXPORTS)] or own
    return [(field, LabelFiles(by_name[name])) for field, name in zip(fields, names, strict=True)]


def _field_name(file: Path) -> str:
    # QuPath keeps the image's suffix in its exports.
    stem = file.stem.casefold()
    return _ENDING.sub("", Path(stem).stem if stem.endswith(IMAGE_SUFFIXES) else stem)


def _names_images(file: Path) -> bool:
    try:
        read_annotations(file, order="x,y")
    except WhichImage:
        return True
    return False
