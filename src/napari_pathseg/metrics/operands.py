"""Whatever the user gives as a prediction, a truth, a mask or a probability map."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, Annotations, read_annotations
from napari_pathseg.io.files import read_image
from napari_pathseg.io.inputs import source_image, unproxied
from napari_pathseg.io.layer_annotations import from_layer
from napari_pathseg.io.masks import from_colours, is_grey, open_mask
from napari_pathseg.io.point_files import CSV_SUFFIX


@dataclass(frozen=True, eq=False)
class Operand:
    """An array, annotations or points, with what is known of where they lie."""

    array: AnyArray | None = None
    annotations: Annotations | None = None
    points: Array | None = None
    placement: Placement | None = None
    pixel_size_um: float | None = None
    #: The colour of each value from 1, if the array came from a coloured picture.
    colours: tuple[str, ...] = ()
    #: The file or layer, for the record.
    origin: str = "array"
    dropped_axes: int = 0


def operand(source: Any, name: str) -> Operand:
    """Open a path, or take what is needed from a layer, a result or an array."""
    if isinstance(source, Operand):
        return source
    given = _opened(source, name)
    is_path = isinstance(source, str | os.PathLike)
    origin = os.fspath(source) if is_path else source.name if layer_kind(source) else given.origin
    given = dataclasses.replace(given, origin=origin)
    # Only the labels can tell whether a probability's last axis is classes.
    return given if name == "probability" else squeezed(given)


def squeezed(given: Operand) -> Operand:
    """Drop leading axes of length one, which would make every pixel a border."""
    array, placement, dropped = given.array, given.placement, 0
    while array is not None and len(array.shape) > 2 and array.shape[0] == 1:
        array, dropped = array[0], dropped + 1
        placement = placement and placement.of_axes(range(1, placement.ndim))
    return dataclasses.replace(given, array=array, placement=placement, dropped_axes=dropped)


def _opened(source: Any, name: str) -> Operand:
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source), name)
    if isinstance(source, Annotations):
        return Operand(annotations=source, origin="annotations")
    if layer_kind(source):
        return _from_layer(source, name)
    if hasattr(source, "source") and hasattr(source, "labels"):
        origin = source.source
        return Operand(
            source.labels, placement=origin.placement, pixel_size_um=origin.pixel_size_um
        )
    array = source if isinstance(getattr(source, "dtype", None), np.dtype) else np.asarray(source)
    if hasattr(array, "to_numpy"):
        array = array.to_numpy()
    if array.dtype.kind not in "buif" or not array.ndim:
        raise InputError(
            f"The {name} must be an array of numbers, a path, a layer or annotations, not "
            f"{type(source).__name__}."
        )
    if array.dtype == np.uint64:
        array = array.astype(np.int64)  # The largest values wrap around, and stay distinct.
    is_picture = isinstance(array, np.ndarray) and array.dtype == np.uint8 and array.ndim == 3
    if is_picture and array.shape[-1] == 3 and array.max(initial=0) == 255 and is_grey(array):
        return Operand(array[..., 0])  # A black and white mask that was read as RGB.
    return Operand(array)


def _from_file(path: Path, name: str) -> Operand:
    if path.suffix.lower() in (*ANNOTATION_SUFFIXES, CSV_SUFFIX):
        return Operand(annotations=read_annotations(path))
    if name != "probability":
        mask = open_mask(path)
        return Operand(mask.values, pixel_size_um=mask.pixel_size_um, colours=mask.colours)
    image = read_image(path)
    values = np.asarray(image.levels[0])
    return Operand(
        _probabilities(values[..., 0] if image.is_rgb and is_grey(values) else values, path.name)
    )


def _probabilities(values: Array, origin: str) -> Array:
    """A picture stores 1 as its type's largest value."""
    if values.dtype.kind != "u" or values.max() <= 1:
        return values
    white = np.iinfo(values.dtype).max
    if values.max() < white / 16:
        raise InputError(
            f"{origin} holds whole numbers up to {values.max()}, which look like labels. A "
            f"probability map runs from 0 to 1, or in this type from 0 to {white}."
        )
    return np.asarray(values / np.float32(white))


def _from_layer(layer: Any, name: str) -> Operand:
    kind, placement = layer_kind(layer), Placement.of(layer)
    if kind == "Points":
        return Operand(points=np.array(layer.data, float), placement=placement)
    if kind == "Shapes":
        return Operand(annotations=from_layer(layer), placement=placement)
    if kind not in ("Labels", "Image"):
        raise InputError(
            f"{layer.name!r} cannot be the {name}. Use a Labels, Shapes or Points layer."
        )
    array = unproxied(layer.data[0] if layer.multiscale else layer.data)
    colours: tuple[str, ...] = ()
    if kind == "Image" and layer.rgb:
        # That is how napari opens many masks, DRIVE's among them.
        array, colours, _ = from_colours(np.asarray(array))
    elif kind == "Labels" and isinstance(array, np.ndarray):
        array = array.copy()  # The user may paint on while it is being scored.
    if name == "probability" and layer.source.path:
        array = _probabilities(np.asarray(array), repr(layer.name))
    file = source_image(layer)
    recorded = file.pixel_size_um if file and file.size == array.shape[-2:] else None
    return Operand(array, placement=placement, pixel_size_um=recorded, colours=colours)


class Operands(NamedTuple):
    """The inputs of one comparison."""

    prediction: Operand
    truth: Operand
    mask: Operand | None

    @classmethod
    def of(cls, prediction: Any, truth: Any, mask: Any) -> "Operands":
        inside = None if mask is None else operand(mask, "mask")
        return cls(operand(prediction, "prediction"), operand(truth, "truth"), inside)

    @property
    def origins(self) -> dict[str, str]:
        return {role: side.origin for role, side in zip(self._fields, self, strict=True) if side}
