"""From a file of annotations to Shapes and Points."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, read_annotations
from napari_pathseg.io.geojson import LABEL_VALUE, Annotation, usual_colours
from napari_pathseg.io.layer_annotations import CLASS_FEATURE, NAME_FEATURE
from napari_pathseg.plugin.exchange.dialogs import ask_and_add
from napari_pathseg.plugin.exchange.placing import on_image
from napari_pathseg.plugin.layers import LayerSpec

# napari needs minutes for more.
_MOST_SHAPES = 200_000


def saved_layers(path: str) -> list[Any]:
    """As napari's layer data, lying like the topmost image."""
    items, name = read_annotations(path).items, Path(path).stem
    parts = [
        (part, item)
        for item in items
        for part in shapely.get_parts(shapely.get_parts(item.geometry))
        if not part.is_empty
    ]
    points = [(part, item) for part, item in parts if part.geom_type == "Point"]
    shapes = [(part, item) for part, item in parts if part.geom_type != "Point"]
    if len(shapes) > _MOST_SHAPES:
        raise InputError(
            f"{Path(path).name} has {len(shapes):,} shapes, and the limit for a layer is "
            f"{_MOST_SHAPES:,}. Export fewer, or use ps.read_annotations."
        )
    usual = usual_colours(items)
    extent = np.ptp(shapely.get_coordinates([part for part, _ in parts]), axis=0) if parts else [0]
    width = max(max(extent) / 600, 1)
    specs = []
    if shapes or not points:
        style = _style([item for _, item in shapes], usual, "edge_color")
        kinds = ["polygon" if part.area else "path" for part, _ in shapes]
        style |= {"shape_type": kinds, "face_color": "transparent", "edge_width": width}
        data = [_vertices(part) for part, _ in shapes]
        specs.append(LayerSpec("shapes", "shapes", name, data, style=style))
    if points:
        style = _style([item for _, item in points], usual, "face_color") | {"size": 8 * width}
        places = shapely.get_coordinates([part for part, _ in points])
        specs.append(
            LayerSpec("points", "points", name + " points" * bool(shapes), places, style=style)
        )
    return on_image(napari.current_viewer(), specs)


def _style(items: Sequence[Annotation], usual: dict[str, str], key: str) -> dict[str, Any]:
    features = {
        CLASS_FEATURE: [item.class_name for item in items],
        NAME_FEATURE: [item.name for item in items],
    }
    table = pd.DataFrame(features, dtype=object)
    measured = pd.DataFrame([item.measurements for item in items], dtype=float)
    table = table.join(measured.drop(columns=[*features, LABEL_VALUE], errors="ignore"))
    if items and all(item.value is not None for item in items):
        table[LABEL_VALUE] = [item.value for item in items]
    colours = [item.colour or usual[item.class_name] for item in items]
    return {"ndim": 2, "features": table, key: colours or "white"}


def _vertices(shape: Any) -> Array:
    """napari leaves out an edge that is walked both ways, and so draws holes."""
    if not shape.area:
        return np.asarray(shape.coords)
    shape = shapely.orient_polygons(shape)
    outer = np.asarray(shape.exterior.coords)
    holes = [part for hole in shape.interiors for part in (np.asarray(hole.coords), outer[:1])]
    return np.vstack([outer, *holes]) if holes else outer[:-1]


def ask_to_open_annotations() -> None:
    """File > IO Utilities."""
    ask_and_add("Open annotations", ANNOTATION_SUFFIXES, saved_layers)
