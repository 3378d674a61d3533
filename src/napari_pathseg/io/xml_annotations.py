"""The XML of ASAP and of Aperio ImageScope. Both count x, y from the image's corner."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import defusedxml
import defusedxml.ElementTree
import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.shapes import ellipse, repaired
from napari_pathseg.core.types import Array
from napari_pathseg.io.geojson import Annotation, in_pixels

XML_SUFFIX = ".xml"
_MOST_BYTES = 512 * 2**20
_IMAGESCOPE_KINDS = {"1": "Rectangle", "2": "Ellipse", "5": "Points"}


def read_xml(file: Path) -> list[Annotation]:
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file.name} is larger than the limit of 512 MiB. Export it in parts.")
    try:
        root = defusedxml.ElementTree.parse(file).getroot()
        if root is None or root.tag not in _READERS:
            raise ValueError("it is some other XML")
        return list(_READERS[root.tag](root))
    except defusedxml.DefusedXmlException as error:
        raise InputError(
            f"{file.name} defines XML entities, which no annotation program does. It is refused."
        ) from error
    except (LookupError, OSError, ParseError, ValueError, shapely.errors.ShapelyError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file.name} is not valid ASAP or ImageScope XML ({problem}). Export it again."
        ) from error


def _asap(root: Element) -> Iterator[Annotation]:
    colours = {group.get("Name"): group.get("Color") for group in root.iter("Group")}
    for each in root.iter("Annotation"):
        vertices = sorted(each.iter("Coordinate"), key=lambda one: int(one.get("Order", 0)))
        points, group = _points(vertices), each.get("PartOfGroup", "None")
        is_points = each.get("Type") in ("Dot", "PointSet")
        colour = (colours.get(group) or each.get("Color", "")).lower()
        yield Annotation(
            shapely.MultiPoint(points) if is_points else _outline(points),
            "" if group == "None" else group,
            each.get("Name", ""),
            colour if re.fullmatch("#[0-9a-f]{6}", colour) else "",
        )


def _imagescope(root: Element) -> Iterator[Annotation]:
    """A layer is a class, and its negative pen cuts holes in its other regions."""
    for layer in root.iter("Annotation"):
        regions = [(each, _imagescope_shape(each)) for each in layer.iter("Region")]
        holes = shapely.STRtree([shape for each, shape in regions if _is_negative(each)])
        described = [each.get("Value") for each in layer.iterfind("Attributes/Attribute")]
        name = layer.get("Name") or next(filter(None, described), "")
        # Windows keeps red in the lowest byte.
        colour = (int(layer.get("LineColor", 0xFF00)) & 0xFFFFFF).to_bytes(3, "little").hex()
        for region, shape in regions:
            if _is_negative(region):
                continue
            cut = holes.geometries[holes.query(shape)] if shape.area else []
            text = region.get("Text", "")
            yield Annotation(
                shape - shapely.union_all(cut) if len(cut) else shape,
                name or text or f"Layer {layer.get('Id', 1)}",
                text,
                f"#{colour}",
            )


def _is_negative(region: Element) -> bool:
    return region.get("NegativeROA") == "1"


def _imagescope_shape(region: Element) -> Any:
    points = _points(list(region.iter("Vertex")))
    # Scripts that write this format for other programs name the kind instead.
    kind = region.get("GeoShape") or _IMAGESCOPE_KINDS.get(region.get("Type", ""))
    if kind == "Points":
        return shapely.MultiPoint(points)
    if (kind, len(points)) == ("Rectangle", 2):
        return shapely.box(*points.min(axis=0), *points.max(axis=0))
    if (kind, len(points)) == ("Ellipse", 2):
        points = ellipse(points.mean(axis=0), np.diag(np.ptp(points, axis=0) / 2))
    elif (kind, len(points)) == ("Ellipse", 4):
        points = ellipse(points.mean(axis=0), (points[:2] - points[2:]) / 2)
    return _outline(points)


def _points(vertices: Sequence[Element]) -> Array:
    # ASAP writes a decimal comma where the system's language has one.
    values = [[float(each.attrib[axis].replace(",", ".")) for axis in "YX"] for each in vertices]
    return in_pixels(values).reshape(-1, 2) - 0.5


def _outline(points: Array) -> Any:
    if len(points) > 2:
        return repaired(shapely.Polygon(points))
    return shapely.LineString(points) if len(points) == 2 else shapely.MultiPoint(points)


_READERS = {"ASAP_Annotations": _asap, "Annotations": _imagescope}
