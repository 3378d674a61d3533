"""Annotations as marks."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.shapes import pixels_inside
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, Annotations, read_annotations
from napari_pathseg.io.layer_annotations import CLASS_FEATURE, from_layer
from napari_pathseg.selftrain.classes import ClassNames, LabelClass
from napari_pathseg.selftrain.marks import Marks, within

# Larger areas are marked on a coarser lattice.
_MOST_MARKS = 1_000_000
_LINE_WIDTH = 3


def opened(scribbles: Any, image: Image) -> Any:
    """Annotations, their files, Shapes and Points with named classes as `Annotations`."""
    if isinstance(scribbles, list | tuple):
        return [opened(each, image) for each in scribbles]
    if isinstance(scribbles, str | os.PathLike):
        is_annotations = str(scribbles).lower().endswith(ANNOTATION_SUFFIXES)
        return read_annotations(scribbles) if is_annotations else scribbles
    if not (is_named(scribbles) or layer_kind(scribbles) == "Shapes"):
        return scribbles
    own = Placement.of(scribbles)
    return from_layer(scribbles).moved(own.into((image.placement or own).of_axes([-2, -1])))


def is_named(layer: Any) -> bool:
    """Whether it is a layer whose classes are names, and not numbers."""
    if layer_kind(layer) not in ("Points", "Shapes") or CLASS_FEATURE not in layer.features:
        return False
    classes = layer.features[CLASS_FEATURE]
    return bool(len(classes)) and isinstance(classes.iloc[0], str)


def named_classes(scribbles: Any, given: ClassNames, known: Iterable[LabelClass]) -> dict[int, str]:
    """Values for the annotations' classes: a model's, the `given` ones, then alphabetically."""
    found = {item.class_name for each in _flat(scribbles) for item in each.items}
    if not found:
        return {}
    names = {each.value: each.name for each in known}
    names |= given if isinstance(given, Mapping) else dict(enumerate(given or (), 1))
    new = sorted(found - {"", *names.values()})
    if given and new:
        raise InputError(f"The annotations also have the classes {new}. Add them to class_names.")
    return names | dict(enumerate(new, max(names, default=0) + 1))


def _flat(scribbles: Any) -> Sequence[Annotations]:
    if isinstance(scribbles, list | tuple):
        return [each for part in scribbles for each in _flat(part)]
    return [scribbles] if isinstance(scribbles, Annotations) else []


def annotated_marks(annotations: Annotations, image: Image, names: dict[int, str]) -> Marks:
    """Areas and lines are strokes, and points are clicks. Those with no class are left out."""
    if image.stack:
        raise InputError("Annotations belong to no plane of a stack. Give a label array.")
    values = {name: value for value, name in names.items()}
    items = [item for item in annotations.items if item.class_name in values]
    if not items:
        raise InputError("None of the annotations has a class. Classify them first.")
    frame = shapely.box(-0.5, -0.5, *np.subtract(image.size, 0.5))
    shapes = shapely.intersection([item.geometry for item in items], frame)
    step = math.ceil(math.sqrt(shapely.area(shapes).sum() / _MOST_MARKS + 1e-9))
    lattice, parts = Grid.covering(Grid(image.size).window, step), []
    tree = shapely.STRtree(shapes)
    for item, shape in zip(items, shapes, strict=True):
        if item.is_points or shape.is_empty:
            points, width = shapely.get_coordinates(shape), 0
        else:
            # As in a mask, the smaller of two areas wins.
            smaller = [each for each in shapes[tree.query(shape)] if 0 < each.area < shape.area]
            area = shape - shapely.union_all(smaller) if smaller else shape
            points, width = _inside(area if shape.area else _stroke(shape, step), lattice), step
        classes = np.full(len(points), values[item.class_name], np.min_scalar_type(max(names)))
        parts.append(Marks(points, classes, np.full(len(points), width, np.float32)))
    marks = Marks.joined(parts, 2)
    if not len(marks):
        raise InputError(
            f"The annotations all lie outside the image, which has shape {image.size}. Check that "
            "they are this image's."
        )
    return marks[within(marks.points + 0.5, image.size)]


def _stroke(line: Any, step: int) -> Any:
    return line.buffer(max(_LINE_WIDTH, step) / 2)


def _inside(area: Any, lattice: Grid) -> Any:
    """The lattice's points in an area, a band at a time: its bounds may be a whole slide."""
    found = [np.empty((0, 2))]
    if area.area:
        shape = shapely.transform(area, lattice.to_indices)
        top, left, bottom, right = (math.ceil(edge) for edge in shape.bounds)
        band = max(_MOST_MARKS // (right - left + 1), 1)
        for row in range(top, bottom + 1, band):
            window = slice(row, min(row + band, bottom + 1)), slice(left, right + 1)
            found.append(np.argwhere(pixels_inside(shape, window)) + np.array([row, left]))
    return lattice.to_pixels(np.vstack(found))
