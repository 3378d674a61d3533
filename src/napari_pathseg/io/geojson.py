"""QuPath's GeoJSON. Its coordinates are x, y from the image's corner, not pixel centres."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.geometry

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import replacing
from napari_pathseg.core.image import LONGEST_SIDE
from napari_pathseg.core.palette import colour_of
from napari_pathseg.core.shapes import repaired
from napari_pathseg.core.types import Array, PathLike

# Written as a measurement, since QuPath's format has a place for those.
LABEL_VALUE = "Label value"
_MOST_BYTES = 2 * 2**30
_FARTHEST = 10 * LONGEST_SIDE


@dataclass(frozen=True)
class Annotation:
    """One Shapely geometry, in (row, column)."""

    geometry: Any
    class_name: str = ""
    name: str = ""
    #: ``#rrggbb``, or empty.
    colour: str = ""
    #: Its value in a label array, if it has one.
    value: int | None = None
    #: Figures to show beside it in QuPath.
    measurements: Mapping[str, float] = field(default_factory=dict, compare=False)

    @property
    def is_points(self) -> bool:
        return self.geometry.geom_type in ("Point", "MultiPoint")


def in_pixels(coordinates: Any) -> Array:
    """As floats. Raises `ValueError` for what can be no place in any image."""
    values = np.asarray(coordinates, float)
    if not np.isfinite(values).all():
        raise ValueError("a coordinate is not a number")
    if (farthest := np.abs(values).max(initial=0)) > _FARTHEST:
        raise ValueError(f"a coordinate is {farthest:g}, and the limit is {_FARTHEST:,} pixels")
    return values


@contextmanager
def json_content(file: Path) -> Iterator[Any]:
    """Whatever goes wrong in making sense of the content is reported as a problem with `file`."""
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file.name} is larger than the limit of 2 GiB. Export it in parts.")
    try:
        yield json.loads(file.read_bytes())
    except InputError:
        raise
    except (
        AttributeError,
        LookupError,
        OSError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
        shapely.errors.ShapelyError,
    ) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file.name} is not valid GeoJSON ({problem}). Correct it, or export it again."
        ) from error


def geojson_items(content: Any) -> Iterator[Annotation]:
    if isinstance(content, list):
        for each in content:
            yield from geojson_items(each)
    elif content["type"].lower() == "featurecollection":
        yield from geojson_items(content["features"])
    elif content["type"].lower() != "feature":
        yield Annotation(_geometry(content))
    else:
        properties = content.get("properties") or {}
        if content["geometry"]:
            yield _annotation(content["geometry"], properties)
        # An exported hierarchy nests its objects.
        if isinstance(children := properties.get("childObjects"), list):
            yield from geojson_items(children)


def _annotation(geometry: dict[str, Any], properties: dict[str, Any]) -> Annotation:
    kind = properties.get("classification") or {}
    kind = kind if isinstance(kind, dict) else {"name": kind}
    figures = _measurements(properties.get("measurements") or {})
    value = figures.pop(LABEL_VALUE, None)
    if value is not None and (value % 1 or not -(2**63) <= value < 2**64):
        raise ValueError(f"its {LABEL_VALUE} {value} is not a whole number of up to 64 bits")
    return Annotation(
        _geometry(geometry),
        _class_name(kind),
        str(properties.get("name") or ""),
        _colour(kind) or _colour(properties),
        None if value is None else int(value),
        figures,
    )


def _class_name(kind: dict[str, Any]) -> str:
    """A derived class, such as "Tumor: Positive", has a list of names, or before 0.4 a parent."""
    own = str(kind.get("name") or ": ".join(kind.get("names", ())))
    return f"{_class_name(kind['parentClass'])}: {own}" if kind.get("parentClass") else own


def _geometry(content: dict[str, Any]) -> Any:
    # Shapely warns of NaN, which `in_pixels` goes on to refuse.
    with np.errstate(invalid="ignore"):
        geometry = shapely.geometry.shape(content)
    return repaired(shapely.transform(geometry, lambda xy: in_pixels(xy)[:, ::-1] - 0.5))


def _colour(properties: dict[str, Any]) -> str:
    colour = properties.get("color", properties.get("colorRGB"))
    if isinstance(colour, list):
        return f"#{bytes(map(int, colour[:3])).hex()}" if len(colour) >= 3 else ""
    return "" if (packed := _number(colour)) is None else f"#{int(packed) & 0xFFFFFF:06x}"


def _measurements(given: Any) -> dict[str, float]:
    """Those that have a value. Before QuPath 0.4 they were a list."""
    if isinstance(given, list):
        given = {each["name"]: each.get("value") for each in given}
    numbers = {str(name): _number(value) for name, value in given.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def _number(value: Any) -> float | None:
    """A finite number, even one written as text. Whole ones stay exact."""
    try:
        number = value if isinstance(value, int) else float(value)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def usual_colours(items: Iterable[Annotation]) -> dict[str, str]:
    """For each class, the colour of its items that have none of their own."""
    classes = sorted({item.class_name for item in items})
    return {name: colour_of(value) for value, name in enumerate(classes, 1)}


def write_geojson(path: PathLike, items: Iterable[Annotation]) -> None:
    items = list(items)
    usual = usual_colours(items)
    features = [
        {"type": "Feature", "geometry": geometry, "properties": _properties(item, usual)}
        for item in items
        for geometry in _written(item.geometry)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(collection, allow_nan=False), encoding="utf-8")


def _written(geometry: Any) -> Iterator[Any]:
    """QuPath cannot read a GeometryCollection, so each of its parts is a feature."""
    if geometry.geom_type == "GeometryCollection":
        for part in geometry.geoms:
            yield from _written(part)
    elif not geometry.is_empty:
        yield shapely.transform(geometry, lambda points: points[:, ::-1] + 0.5).__geo_interface__


def _properties(item: Annotation, usual: Mapping[str, str]) -> dict[str, Any]:
    properties: dict[str, Any] = {"objectType": "annotation"}
    # QuPath rejects the file if a class has no colour.
    colour = list(bytes.fromhex((item.colour or usual[item.class_name])[1:7]))
    if item.class_name:
        properties["classification"] = {"name": item.class_name, "color": colour}
    elif item.colour:
        properties["color"] = colour
    if item.name:
        properties["name"] = item.name
    value = {} if item.value is None else {LABEL_VALUE: item.value}
    if figures := _measurements(item.measurements) | value:
        properties["measurements"] = figures
    return properties
