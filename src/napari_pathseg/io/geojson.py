"""QuPath's GeoJSON. Its coordinates are x, y from the image's corner, not pixel centres."""

import json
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
from napari_pathseg.core.shapes import repaired
from napari_pathseg.core.types import PathLike

# Written as a measurement, since QuPath's format has a place for those.
LABEL_VALUE = "Label value"
_MOST_BYTES = 2 * 2**30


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
            f"{file.name} is not valid GeoJSON ({problem}). Export it from QuPath again."
        ) from error


def geojson_items(content: Any) -> Iterator[Annotation]:
    if isinstance(content, list):
        for each in content:
            yield from geojson_items(each)
    elif content["type"].lower() == "featurecollection":
        yield from geojson_items(content["features"])
    elif content["type"].lower() != "feature":
        yield Annotation(_geometry(content))
    elif content["geometry"]:
        properties = content.get("properties") or {}
        kind = properties.get("classification") or {}
        kind = kind if isinstance(kind, dict) else {"name": kind}
        yield Annotation(
            _geometry(content["geometry"]),
            # A derived class, such as "Tumor: Positive", is written as a list of names.
            str(kind.get("name") or ": ".join(kind.get("names", ()))),
            str(properties.get("name") or ""),
            _colour(kind) or _colour(properties),
            _value(properties.get("measurements") or {}),
        )


def _geometry(content: dict[str, Any]) -> Any:
    geometry = shapely.transform(shapely.geometry.shape(content), lambda xy: xy[:, ::-1] - 0.5)
    if not np.isfinite(shapely.get_coordinates(geometry)).all():
        raise ValueError("a coordinate is not a number")
    return repaired(geometry)


def _colour(properties: dict[str, Any]) -> str:
    colour = properties.get("color", properties.get("colorRGB"))
    if isinstance(colour, int):
        return f"#{colour & 0xFFFFFF:06x}"
    return f"#{bytes(map(int, colour[:3])).hex()}" if isinstance(colour, list) else ""


def _value(measurements: Any) -> int | None:
    if isinstance(measurements, list):
        measurements = {each["name"]: each.get("value") for each in measurements}
    return int(measurements[LABEL_VALUE]) if LABEL_VALUE in measurements else None


def write_geojson(path: PathLike, items: Iterable[Annotation]) -> None:
    collection = {"type": "FeatureCollection", "features": [_feature(item) for item in items]}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(collection, allow_nan=False), encoding="utf-8")


def _feature(item: Annotation) -> dict[str, Any]:
    colour = {"color": list(bytes.fromhex(item.colour[1:7]))} if item.colour else {}
    properties: dict[str, Any] = {"objectType": "annotation"}
    properties |= (
        {"classification": {"name": item.class_name} | colour} if item.class_name else colour
    )
    if item.name:
        properties["name"] = item.name
    if figures := {
        **item.measurements,
        **({} if item.value is None else {LABEL_VALUE: item.value}),
    }:
        properties["measurements"] = figures
    geometry = shapely.transform(item.geometry, lambda points: points[:, ::-1] + 0.5)
    return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": properties}
