"""Whatever the user gives as a prediction, a truth, a mask or a probability map."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.shapes import layer_outlines
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, Annotations, read_annotations
from napari_pathseg.io.files import read_image
from napari_pathseg.io.geojson import Annotation, repaired
from napari_pathseg.io.inputs import source_image, unproxied
from napari_pathseg.io.masks import open_mask


@dataclass(frozen=True, eq=False)
class Operand:
    """An array, annotations or points, with what is known of where they lie."""

    array: AnyArray | None = None
    annotations: Annotations | None = None
    points: Array | None = None
    placement: Placement | None = None
    pixel_size_um: float | None = None

    @property
    def class_names(self) -> set[str]:
        """The classes of annotations that have names and no values."""
        if self.annotations is None or self.annotations.has_values:
            return set()
        return {item.class_name for item in self.annotations.areas}


def operand(source: Any, name: str) -> Operand:
    """Open a path, or take what is needed from a layer, a result or an array."""
    if isinstance(source, Operand):
        return source
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source), name)
    if isinstance(source, Annotations):
        return Operand(annotations=source)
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
    return Operand(array)


def _from_file(path: Path, name: str) -> Operand:
    if path.suffix.lower() in ANNOTATION_SUFFIXES:
        return Operand(annotations=read_annotations(path))
    if name != "probability":
        mask = open_mask(path)
        return Operand(mask.levels[0], pixel_size_um=mask.pixel_size_um)
    image = read_image(path)
    values = np.asarray(image.levels[0])
    if image.is_rgb and (values[..., 1:3] == values[..., :1]).all():
        values = values[..., 0]
    # A picture stores 1 as its type's largest value.
    white = np.iinfo(values.dtype).max if values.dtype.kind == "u" and values.max() > 1 else 1
    return Operand(values / np.float32(white))


def _from_layer(layer: Any, name: str) -> Operand:
    kind, placement = layer_kind(layer), Placement.of(layer)
    if kind == "Points":
        return Operand(points=np.array(layer.data, float), placement=placement)
    if kind == "Shapes":
        if layer.ndim != 2:
            raise InputError(
                f"{layer.name!r} has shapes in {layer.ndim} axes. Convert it to labels."
            )
        classes = layer.features.get("class")
        items = [
            Annotation(
                repaired(shapely.Polygon(outline)), "" if classes is None else str(classes.iloc[at])
            )
            for at, outline in layer_outlines(layer, np.eye(3)).items()
        ]
        return Operand(annotations=Annotations(tuple(items)), placement=placement)
    if kind not in ("Labels", "Image") or getattr(layer, "rgb", False):
        raise InputError(
            f"{layer.name!r} cannot be the {name}. Use a Labels, Shapes or Points layer."
        )
    array = unproxied(layer.data[0] if layer.multiscale else layer.data)
    file = source_image(layer)
    recorded = file.pixel_size_um if file and file.size == array.shape[-2:] else None
    return Operand(array, placement=placement, pixel_size_um=recorded)
