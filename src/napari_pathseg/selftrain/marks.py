"""The user's strokes and clicks, held sparsely so that they cost nothing on a slide."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement, layer_kind, transformed
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, Plane
from napari_pathseg.io.files import read_mask

#: The feature of a Points layer that holds each click's class.
CLASS_FEATURE = "class"
_LARGEST_VALUE = 2**32 - 1


@dataclass(frozen=True, eq=False)
class Marks:
    """Labelled places, in an image's full-resolution coordinates.

    Attributes
    ----------
    points
        N x D: the plane, if the image is a stack, then row and column.
    values
        The class of each, from 1.
    widths
        The side of the square that each covers. A click has width 0.
    """

    points: Array
    values: Array
    widths: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Array) -> "Marks":
        return Marks(self.points[chosen], self.values[chosen], self.widths[chosen])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Marks) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    __hash__ = None  # type: ignore[assignment]

    @classmethod
    def joined(cls, parts: Sequence["Marks"], ndim: int) -> "Marks":
        if len(parts) == 1:
            return parts[0]
        empty = cls(np.empty((0, ndim)), np.empty(0, np.uint8), np.empty(0, np.float32))
        return cls(
            *map(np.concatenate, zip(*(vars(p).values() for p in (empty, *parts)), strict=True))
        )

    def planes(self) -> list[Plane]:
        """The planes that have marks."""
        if self.points.shape[1] == 2:
            return [()] if len(self) else []
        return list(map(tuple, np.unique(self.points[:, :-2], axis=0).astype(int).tolist()))

    def cover(self, places: Array) -> Array:
        """Whether each of the N x D whole-pixel `places` is marked."""
        size = np.maximum(places.max(axis=0), np.rint(self.points).max(axis=0, initial=0)) + 1
        own, asked = (
            np.ravel_multi_index(np.rint(points).astype(np.intp).T, size.astype(np.intp), "clip")
            for points in (self.points, places)
        )
        return np.isin(asked, own)

    def cells(self, plane: Plane, grid: Grid) -> tuple[Array, Array]:
        """The samples of `grid` that the marks of `plane` cover, as N x 2 indices, and values."""
        marks = self[(self.points[:, :-2] == plane).all(axis=1)] if plane else self
        indices, values = grid.to_indices(marks.points[:, -2:]), marks.values
        widths = marks.widths / grid.step
        if len(marks) and widths.max() > 1.001:
            indices, values = _spread(indices, values, widths, grid.shape)
        indices = np.floor(indices + 0.5).astype(np.intp)
        inside = _within(indices, grid.shape)
        return indices[inside], values[inside]


def _spread(
    indices: Array, values: Array, widths: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Replace each wide mark near the grid by enough points to hit every sample under it."""
    near = _within(indices + widths.max(), tuple(np.add(shape, 2 * widths.max())))
    spread, repeated = [np.empty((0, 2))], [values[:0]]
    for width in np.unique(widths):
        count = max(math.ceil(width - 0.001), 1)
        offsets = (np.indices((count, count)).reshape(2, -1).T + 0.5 - count / 2) * width / count
        chosen = near & (widths == width)
        spread.append((indices[chosen, np.newaxis] + offsets).reshape(-1, 2))
        repeated.append(np.repeat(values[chosen], count**2))
    return np.concatenate(spread), np.concatenate(repeated)


def _within(indices: Array, shape: Sequence[float]) -> Array:
    inside = np.ones(len(indices), bool)
    for axis, length in enumerate(shape):
        inside &= (indices[:, axis] >= 0) & (indices[:, axis] < length)
    return inside


def as_marks(scribbles: Any, image: Image) -> Marks:
    """Interpret ``scribbles`` for `image`. The result shares no memory with them."""
    ndim = len(image.shape)
    if isinstance(scribbles, Marks):
        return scribbles
    if isinstance(scribbles, list | tuple):
        return Marks.joined([as_marks(part, image) for part in scribbles], ndim)
    if isinstance(scribbles, Mapping):
        return Marks.joined([_from_clicks(*item, image) for item in scribbles.items()], ndim)
    if layer_kind(scribbles):
        return _from_layer(scribbles, image)
    if isinstance(scribbles, str | os.PathLike):
        scribbles = read_mask(scribbles)
    if not hasattr(scribbles, "shape"):
        raise InputError(
            f"A {type(scribbles).__name__} cannot be scribbles. Give a label array, a Labels or "
            "Points layer, or a dict from class value to (row, column) points."
        )
    extra = len(scribbles.shape) - ndim
    if tuple(scribbles.shape) != (1,) * extra + image.shape:
        raise InputError(
            f"The scribbles have shape {tuple(scribbles.shape)} but the image has shape "
            f"{image.shape}. They must be the same."
        )
    return _from_array(scribbles[(0,) * extra] if extra else scribbles)


def _from_array(labels: AnyArray) -> Marks:
    if not isinstance(labels, np.ndarray):
        parts = []
        for plane, (rows, columns), tile in Tiled.of(labels).tiles():
            part = _from_array(tile)
            corner = (*plane, rows.start, columns.start)
            points = np.pad(part.points, [(0, 0), (len(plane), 0)]) + corner
            parts.append(Marks(points, part.values, part.widths))
        marks = Marks.joined(parts, labels.ndim)
        return marks[np.lexsort(marks.points.T[::-1])]
    where = np.unravel_index(np.flatnonzero(labels != 0), labels.shape)
    values = _class_values(labels[where])
    return Marks(np.stack(where, axis=1, dtype=float), values, np.ones(len(values), np.float32))


def _from_clicks(value: Any, points: Any, image: Image) -> Marks:
    clicks = np.atleast_2d(np.array(points, float))
    if clicks.shape[1] != len(image.shape) or not _within(clicks + 0.5, image.shape).all():
        raise InputError(
            f"The points of class {value!r} must be (row, column) inside the image, which has "
            f"shape {image.shape}."
        )
    clicks[:, :-2] = np.rint(clicks[:, :-2])
    values = _class_values(np.full(len(clicks), value))
    return Marks(clicks, values, np.zeros(len(clicks), np.float32))[values > 0]


def _from_layer(layer: Any, image: Image) -> Marks:
    if layer_kind(layer) == "Labels":
        marks = _from_array(layer.data[0] if layer.multiscale else layer.data)
    elif layer_kind(layer) == "Points":
        points = np.array(layer.data, float)
        marks = Marks(points, _class_values(_click_classes(layer)), np.zeros(len(points), "f4"))
    else:
        raise InputError(
            f"{layer.name!r} is a {layer_kind(layer)} layer. Marks go in a Labels or Points layer."
        )
    ndim = len(image.shape)
    if layer.ndim < ndim:
        raise InputError(
            f"{layer.name!r} has {layer.ndim} axes but the image has shape {image.shape}, so its "
            "marks belong to no plane. Use a layer with as many axes."
        )
    own = Placement.of(layer).of_axes(range(-ndim, 0))
    matrix = own.into(image.placement or own)
    points = np.round(transformed(marks.points[:, -ndim:], matrix), 6)
    points[:, :-2] = np.rint(points[:, :-2])
    width = math.sqrt(abs(np.linalg.det(matrix[-3:-1, -3:-1])))
    placed = Marks(points, marks.values, marks.widths * np.float32(width))
    inside = _within(points + 0.5, image.shape)
    if len(marks) and not inside.any():
        raise InputError(
            f"The marks in {layer.name!r} all lie outside the image. Check that the two layers "
            "overlap in the viewer."
        )
    return placed[inside & (marks.values > 0)]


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
