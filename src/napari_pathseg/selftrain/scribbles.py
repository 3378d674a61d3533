"""From whatever the user passes as ``scribbles`` to `Marks`."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement, layer_kind, transformed
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.io.annotations import Annotations
from napari_pathseg.io.layer_annotations import CLASS_FEATURE
from napari_pathseg.io.masks import read_mask
from napari_pathseg.selftrain.annotated import annotated_marks
from napari_pathseg.selftrain.marks import Marks, within

_LARGEST_VALUE = 2**32 - 1


def as_marks(scribbles: Any, image: Image, names: dict[int, str]) -> Marks:
    """Interpret ``scribbles``, copying them. `names` gives the classes of annotations values."""
    ndim = len(image.shape)
    if isinstance(scribbles, Marks):
        return scribbles
    if isinstance(scribbles, list | tuple):
        parts = [own for part in scribbles if len(own := as_marks(part, image, names))]
        marks = Marks.joined(parts, ndim)
        # So that it does not matter how they are shared among layers. The finer ones win.
        return marks[np.lexsort((*marks.points.T[::-1], -marks.widths))] if parts[1:] else marks
    if isinstance(scribbles, Annotations):
        return annotated_marks(scribbles, image, names)
    if isinstance(scribbles, Mapping):
        return Marks.joined([_from_clicks(*item, image) for item in scribbles.items()], ndim)
    if layer_kind(scribbles):
        scribbles = LayerMarks.of(scribbles)
    if isinstance(scribbles, LayerMarks):
        return scribbles.on(image)
    if isinstance(scribbles, str | os.PathLike):
        scribbles = read_mask(scribbles)
    if not hasattr(scribbles, "shape"):
        raise InputError(
            f"A {type(scribbles).__name__} cannot be scribbles. Give a label array, annotations, a "
            "layer, or a dict from class value to (row, column) points."
        )
    extra = len(scribbles.shape) - ndim
    if tuple(scribbles.shape) != (1,) * extra + image.shape:
        raise InputError(
            f"The scribbles have shape {tuple(scribbles.shape)} but the image has shape "
            f"{image.shape}. They must be the same."
        )
    return _strokes(*_painted(scribbles), image.shape)


def _painted(labels: AnyArray) -> tuple[Array, Array]:
    """The flat indices and the values of the non-zero pixels, in order."""
    if isinstance(labels, np.ndarray):
        indices = np.flatnonzero(labels != 0)
        return indices, labels.flat[indices]
    parts = []
    for plane, (rows, columns), tile in Tiled.of(labels).tiles():
        down, across = np.nonzero(tile)
        where = (*plane, down + rows.start, across + columns.start)
        parts.append((np.ravel_multi_index(where, labels.shape), tile[down, across]))
    indices, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(indices)
    return indices[order], values[order]


def _strokes(indices: Array, values: Array, shape: tuple[int, ...]) -> Marks:
    points = np.stack(np.unravel_index(indices, shape), axis=1, dtype=float)
    return Marks(points, _class_values(values), np.ones(len(values), np.float32))


def _from_clicks(value: Any, points: Any, image: Image) -> Marks:
    clicks = np.atleast_2d(np.array(points, float))
    if clicks.shape[1] != len(image.shape) or not within(clicks + 0.5, image.shape).all():
        raise InputError(
            f"The points of class {value!r} must be (row, column) inside the image, which has "
            f"shape {image.shape}."
        )
    clicks[:, :-2] = np.rint(clicks[:, :-2])
    values = _class_values(np.full(len(clicks), value))
    return Marks(clicks, values, np.zeros(len(clicks), np.float32))[values > 0]


@dataclass(frozen=True, eq=False)
class LayerMarks:
    """A copy of a layer's marks, quick enough to take on the GUI thread."""

    name: str
    placement: Placement
    #: Of a Labels layer, whose `where` are flat indices. For points it is empty.
    shape: tuple[int, ...]
    where: Array
    values: Array

    @classmethod
    def of(cls, layer: Any) -> "LayerMarks":
        if layer_kind(layer) == "Labels":
            data = layer.data[0] if layer.multiscale else layer.data
            return cls(layer.name, Placement.of(layer), tuple(data.shape), *_painted(data))
        if layer_kind(layer) == "Points":
            points = np.array(layer.data, float)
            return cls(layer.name, Placement.of(layer), (), points, _click_classes(layer))
        raise InputError(
            f"{layer.name!r} is a {layer_kind(layer)} layer. Marks go in a Labels or Points layer."
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LayerMarks)
            and (self.placement, self.shape) == (other.placement, other.shape)
            and np.array_equal(self.where, other.where)
            and np.array_equal(self.values, other.values)
        )

    def on(self, image: Image) -> Marks:
        """The marks where they lie on `image`, in the world that the two share."""
        matrix, ndim = self._matrix_to(image), len(image.shape)
        if self.shape:
            marks = _strokes(self.where, self.values, self.shape)
        else:
            marks = Marks(self.where, _class_values(self.values), np.zeros(len(self.where), "f4"))
        points = np.round(transformed(marks.points[:, -ndim:], matrix), 6)
        points[:, :-2] = np.rint(points[:, :-2])
        width = math.sqrt(abs(np.linalg.det(matrix[-3:-1, -3:-1])))
        placed = Marks(points, marks.values, marks.widths * np.float32(width))
        inside = within(points + 0.5, image.shape)
        if len(marks) and not inside.any():
            raise InputError(
                f"The marks in {self.name!r} all lie outside the image. Check that the two layers "
                "overlap in the viewer."
            )
        return placed[inside & (marks.values > 0)]

    def _matrix_to(self, image: Image) -> Array:
        ndim = len(image.shape)
        if self.placement.ndim < ndim:
            raise InputError(
                f"{self.name!r} has {self.placement.ndim} axes but the image has shape "
                f"{image.shape}, so its marks belong to no plane. Use a layer with as many axes."
            )
        own = self.placement.of_axes(range(-ndim, 0))
        matrix = own.into(image.placement or own)
        # On a slide, a layer may cover just the part that is being worked on.
        may_be_a_part = image.placement and math.prod(image.size) > tiling.ONE_PIECE
        pixel_for_pixel = np.allclose(matrix, np.eye(ndim + 1)) and not may_be_a_part
        if pixel_for_pixel and self.shape[-ndim:] not in ((), image.shape):
            raise InputError(
                f"{self.name!r} has shape {self.shape} but the image has shape {image.shape}. "
                "They must be the same, or be layers whose scales line them up."
            )
        return matrix


def _click_classes(layer: Any) -> Array:
    if not len(layer.data):
        return np.empty(0, np.uint8)
    if CLASS_FEATURE not in layer.features:
        raise InputError(
            f"The points of {layer.name!r} have no class. Give the layer a feature named "
            f"{CLASS_FEATURE!r} that holds a whole number from 1 for each point."
        )
    return np.array(layer.features[CLASS_FEATURE].tolist())


def _class_values(values: Array) -> Array:
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise InputError("The scribbles contain NaN. Use 0 for unlabelled pixels.")
    if values.dtype.kind not in "buif" or (
        values.size
        and (values.min() < 0 or values.max() > _LARGEST_VALUE or (values % 1 != 0).any())
    ):
        raise InputError(
            "Classes must be whole numbers from 1, with 0 for unlabelled, but the scribbles hold "
            f"{np.unique(values)[:5].tolist()}."
        )
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))
