"""Shapes and points with classes."""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file, within_memory
from napari_pathseg.core.placement import transformed
from napari_pathseg.core.progress import report
from napari_pathseg.core.shapes import pixels_inside, trace_labels
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, PathLike, Window
from napari_pathseg.io.geojson import Annotation, geojson_items, json_content, write_geojson
from napari_pathseg.io.point_files import CSV_SUFFIX, is_coco, midog_points, read_csv_points
from napari_pathseg.io.xml_annotations import XML_SUFFIX, read_xml

ANNOTATION_SUFFIXES = (".geojson", ".json", XML_SUFFIX)
_TRACED_SIDE = 512


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """What someone marked on an image.

    Coordinates are (row, column), so Shapely's x is the row. Whole numbers are pixel centres.
    """

    items: tuple[Annotation, ...]

    def __repr__(self) -> str:
        return (
            f"Annotations({len(self.shapes)} shapes, {len(self.points)} points, "
            f"classes={sorted({item.class_name for item in self.items})})"
        )

    @classmethod
    def from_labels(
        cls, labels: Any, class_names: Mapping[int, str] | None = None
    ) -> "Annotations":
        """One shape for each non-zero value. `to_labels` gives the array back exactly."""
        values = labels if hasattr(labels, "chunks") else np.asarray(labels)
        if len(values.shape) != 2 or np.dtype(values.dtype).kind not in "bui":
            raise InputError(
                f"Outlines need one plane of whole numbers, not {values.dtype} of shape "
                f"{values.shape}."
            )
        return cls(
            tuple(
                Annotation(shape, (class_names or {}).get(value, ""), value=value)
                for value, shape in _traced(Tiled.of(values)).items()
            )
        )

    @property
    def shapes(self) -> list[Any]:
        """The Shapely polygons and lines."""
        return [item.geometry for item in self.items if not item.is_points]

    @property
    def classes(self) -> list[str]:
        """The class of each of `shapes`; empty where it has none."""
        return [item.class_name for item in self.items if not item.is_points]

    @property
    def points(self) -> Array:
        """N x 2."""
        return np.asarray(shapely.get_coordinates([i.geometry for i in self.items if i.is_points]))

    @property
    def point_classes(self) -> list[str]:
        marked = [item for item in self.items if item.is_points]
        return [i.class_name for i in marked for _ in range(shapely.get_num_geometries(i.geometry))]

    @functools.cached_property
    def areas(self) -> tuple[Annotation, ...]:
        """The items that enclose pixels."""
        return tuple(item for item in self.items if item.geometry.area)

    @property
    def has_values(self) -> bool:
        """Whether every area knows its label value, as those that came from labels do."""
        return all(item.value is not None for item in self.areas)

    def numbered(self, class_names: Sequence[str] | None = None) -> "Annotations":
        """Give the areas values: their class's place in `class_names`, or else their own place."""
        values = {name: value for value, name in enumerate(class_names or (), 1)}
        if class_names is not None and (unknown := {a.class_name for a in self.areas} - {*values}):
            raise InputError(f"The classes {sorted(unknown)} are not among {list(class_names)}.")
        return Annotations(
            tuple(
                dataclasses.replace(item, value=values.get(item.class_name, place))
                for place, item in enumerate(self.areas, 1)
            )
        )

    def moved(self, matrix: Array) -> "Annotations":
        """After a homogeneous 3 x 3 matrix."""
        if not self.items:
            return self
        geometries = shapely.transform(
            [item.geometry for item in self.items], lambda points: transformed(points, matrix)
        )
        pairs = zip(self.items, geometries, strict=True)
        return Annotations(tuple(dataclasses.replace(item, geometry=new) for item, new in pairs))

    def to_labels(
        self,
        shape: Sequence[int],
        *,
        class_names: Sequence[str] | None = None,
        instances: bool = False,
    ) -> Array:
        """Fill the areas into a label array. A pixel counts if its centre is inside.

        Classes are numbered from 1 in the order of `class_names`, by default alphabetically.
        With `instances`, each area has its own value. Areas that came from labels keep theirs.
        Where areas overlap, the smaller one wins. Lines and points are not drawn.
        """
        numbered = self
        if instances or class_names is not None or not self.has_values:
            names = class_names or sorted({item.class_name for item in self.areas})
            numbered = self.numbered(None if instances else names)
        return numbered.fill((slice(0, shape[0]), slice(0, shape[1])))

    def fill(self, window: Window) -> Array:
        """One window of the label array. The areas must have values."""
        top, left = window[0].start, window[1].start
        labels = np.zeros((window[0].stop - top, window[1].stop - left), self.dtype)
        found = self._tree.query(shapely.box(top, left, window[0].stop, window[1].stop))
        for item in sorted(
            (self.areas[at] for at in sorted(found)), key=lambda i: -i.geometry.area
        ):
            bounds = item.geometry.bounds
            rows, columns = (
                slice(max(math.ceil(low), side.start), min(math.floor(high) + 1, side.stop))
                for side, low, high in zip(window, bounds[:2], bounds[2:], strict=True)
            )
            box = labels[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ]
            box[pixels_inside(item.geometry, (rows, columns))] = item.value
        return labels

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        """The smallest type that holds the areas' values."""
        values = [item.value or 0 for item in self.areas] or [0]
        return np.min_scalar_type(max(values)) if min(values) >= 0 else np.dtype(np.int64)

    @functools.cached_property
    def _tree(self) -> Any:
        return shapely.STRtree([item.geometry for item in self.areas])

    def save(self, path: PathLike) -> None:
        """Write GeoJSON for QuPath."""
        write_geojson(path, self.items)


def _traced(labels: Tiled) -> dict[int, Any]:
    """Tile by tile, so that the labels of a slide are never in memory at once."""

    parts = defaultdict(list)
    # Shapely holds the interpreter while it traces, so small tiles keep a viewer responsive.
    small = dataclasses.replace(labels, side=min(labels.side, _TRACED_SIDE), step="Tracing")
    for _, window, tile in small.tiles():
        corner = np.array([side.start for side in window])
        for value, polygons in trace_labels(tile).items():
            parts[value].append(shapely.transform(polygons, corner.__add__))
    return {value: _joined(own) for value, own in sorted(parts.items())}


def _joined(tiles: list[Array]) -> Any:
    """Polygons that meet along a tile's side share its vertices, so they need no overlay."""
    report("Joining the outlines", 1)
    polygons = np.concatenate(tiles)
    if len(tiles) > 1:
        polygons = shapely.get_parts(shapely.coverage_union_all(polygons))
    polygons = shapely.simplify(polygons, 0, preserve_topology=False)
    return polygons[0] if len(polygons) == 1 else shapely.multipolygons(polygons)


def read_annotations(
    path: PathLike, *, order: str | None = None, image: str | None = None
) -> Annotations:
    """Read QuPath's GeoJSON, ASAP's or ImageScope's XML, or points from CSV or MIDOG's JSON.

    Parameters
    ----------
    order
        ``"x,y"`` or ``"row,column"``, for a CSV file that does not say. It is never guessed.
    image
        The name of an image, for a file that labels several.
    """
    file = existing_file(path)
    with within_memory(file):
        items = _items(file, order, image)
        return Annotations(tuple(item for item in items if not item.geometry.is_empty))


def _items(file: Path, order: str | None, image: str | None) -> Iterable[Annotation]:
    if file.suffix.lower() == CSV_SUFFIX:
        return read_csv_points(file, order, image)
    if file.suffix.lower() == XML_SUFFIX:
        return read_xml(file)
    with json_content(file) as content:
        return midog_points(file, content, image) if is_coco(content) else [*geojson_items(content)]
