"""Annotations from what a Shapes or Points layer holds."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import layer_kind
from napari_pathseg.core.shapes import layer_outlines, polygon
from napari_pathseg.io.annotations import Annotations
from napari_pathseg.io.geojson import LABEL_VALUE, Annotation

#: The features that hold each shape's or point's class, and its own name.
CLASS_FEATURE, NAME_FEATURE = "class", "name"


def from_layer(layer: Any) -> Annotations:
    """In the layer's data coordinates."""
    if layer.ndim != 2:
        raise InputError(
            f"{layer.name!r} has {layer.ndim} axes, and annotations have two. Convert it to labels."
        )
    if layer_kind(layer) == "Points":
        return described(shapely.points(np.asarray(layer.data, float)), layer.features)
    return described(geometries(layer.data, layer.shape_type), layer.features)


def geometries(vertices: Sequence[Any], kinds: Sequence[str]) -> list[Any]:
    outlines = layer_outlines(vertices, kinds, np.eye(3))
    return [
        polygon(outlines[at]) if at in outlines else shapely.LineString(each)
        for at, each in enumerate(vertices)
    ]


def described(shapes: Sequence[Any], features: Any, colours: Sequence[str] = ()) -> Annotations:
    """`features` has a row for each. Its finite numbers become measurements."""

    def texts(name: str) -> list[str]:
        if name not in features:
            return [""] * len(shapes)
        column = features[name].astype(object)
        return [str(each) for each in column.where(column.notna(), "")]

    numbers = features.drop(columns=[CLASS_FEATURE, NAME_FEATURE], errors="ignore")
    rows = numbers.select_dtypes("number").to_dict("records") or [{}] * len(shapes)
    details = zip(texts(CLASS_FEATURE), texts(NAME_FEATURE), colours or texts(""), strict=True)
    items = (
        Annotation(shape, *each, measurements={str(k): v for k, v in row.items() if np.isfinite(v)})
        for shape, each, row in zip(shapes, details, rows, strict=True)
    )
    return Annotations(tuple(_by_value(item for item in items if not item.geometry.is_empty)))


def _by_value(items: Iterable[Annotation]) -> Iterator[Annotation]:
    """A layer holds the parts of one label as separate shapes."""
    parts = defaultdict(list)
    for item in items:
        if LABEL_VALUE in item.measurements and item.geometry.area:
            parts[int(item.measurements[LABEL_VALUE]), item.class_name].append(item)
        else:
            yield item
    for (value, _), own in parts.items():
        whole = shapely.union_all([item.geometry for item in own])
        yield dataclasses.replace(own[0], geometry=whole, value=value)
