"""File > Save: layers as GeoJSON for QuPath, and Labels as OME-TIFF."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import napari
import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.io.annotations import Annotations
from napari_pathseg.io.geojson import Annotation, write_geojson
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.label_tiff import write_labels
from napari_pathseg.io.layer_annotations import described, geometries
from napari_pathseg.plugin import links
from napari_pathseg.plugin.layers import input_images


@contextmanager
def _with_the_cause() -> Iterator[None]:
    """napari takes a writer's ValueError to mean that there is no writer, and drops its message."""
    try:
        yield
    except InputError as error:
        raise OSError(str(error)) from error


@_with_the_cause()
def write_annotations(path: str, layers: Sequence[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """All in one file, in the pixels of their image."""
    items: list[Annotation] = []
    for data, state, kind in layers:
        if len(state["scale"]) != 2:
            raise InputError(f"{state['name']!r} is a stack, and GeoJSON holds one plane.")
        items += _annotations(data, state, kind).moved(_on_image(state)[0]).items
    write_geojson(path, items)
    return [path]


@_with_the_cause()
def write_ome_tiff(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    """At the layer's own resolution."""
    size = _placement(state).pixel_size_um
    if size is None:
        matrix, image = _on_image(state)
        size = image and as_image(image).pixel_size_um
        size = size and size * float(np.sqrt(abs(np.linalg.det(matrix[:2, :2]))))
    write_labels(path, _finest(data, state), size)
    return [path]


def _finest(data: Any, state: dict[str, Any]) -> AnyArray:
    return data[0] if state["multiscale"] else data


def _annotations(data: Any, state: dict[str, Any], kind: str) -> Annotations:
    if kind == "points":
        points = shapely.points(np.asarray(data, float))
        return described(points, state["features"], _hex(state["face_color"]))
    if kind == "shapes":
        shapes = geometries(data, state["shape_type"])
        return described(shapes, state["features"], _hex(state["edge_color"]))
    names = {
        value: name for link in _links(state) for value, name in link.work.class_names().items()
    }
    items = Annotations.from_labels(_finest(data, state), names).items
    colours = _hex([state["colormap"].map(item.value) for item in items])
    pairs = zip(items, colours, strict=True)
    return Annotations(tuple(dataclasses.replace(item, colour=each) for item, each in pairs))


def _hex(colours: Any) -> list[str]:
    return ["#" + np.rint(255 * each[:3]).astype(np.uint8).tobytes().hex() for each in colours]


def _links(state: dict[str, Any]) -> list[links.Link]:
    return [each for each in state["metadata"].get(links.KEY, ()) if each.work is not None]


def _placement(state: dict[str, Any]) -> Placement:
    """napari hands a writer the layer's attributes, and not the layer."""
    affine = SimpleNamespace(affine_matrix=state["affine"])
    layer = SimpleNamespace(**state | {"affine": affine, "ndim": len(state["scale"])})
    return Placement.of(layer).of_axes([-2, -1])


def _on_image(state: dict[str, Any]) -> tuple[Array, Any]:
    """The matrix from the layer's data to its image's pixels, and that image's layer if known."""
    viewer, own = napari.current_viewer(), _placement(state)
    for link in _links(state):
        if link.grid:
            matrix = Placement.plain(2).on(link.grid).matrix()
            return matrix, viewer and link.work.layer(viewer, "image")
    images = input_images(viewer)[::-1]
    matrices = [own.into(Placement.of(each).of_axes([-2, -1])) for each in images]
    for matrix, image in zip(matrices, images, strict=True):
        if np.allclose(matrix, np.eye(3)) or np.allclose(matrices, matrix):
            return matrix, image
    if images:
        raise InputError(
            f"{state['name']!r} could lie on any of several images with different scales or "
            "places. Remove the others, and save again."
        )
    return np.eye(3), None
