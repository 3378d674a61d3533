"""A segmentation for other programs: its table, its outlines or its labels."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import PathLike
from napari_pathseg.io.annotations import Annotations
from napari_pathseg.io.exports import write_table
from napari_pathseg.io.geojson import write_geojson
from napari_pathseg.io.label_tiff import write_labels
from napari_pathseg.io.source import Source


def export(
    path: PathLike,
    table: Callable[[], pd.DataFrame],
    labels_on: Callable[[Grid], Tiled],
    grid: Grid,
    source: Source,
    classes: Mapping[int, tuple[str, str]],
) -> None:
    """By the path's suffix. Outlines are traced on `grid`, and `classes` are names and colours."""
    suffix = Path(path).suffix.lower()
    if source.path and Path(path).expanduser().resolve() == Path(source.path).resolve():
        raise InputError(f"{Path(path).name} is the image itself. Choose another name.")
    if suffix == ".csv":
        write_table(path, table())
    elif suffix in (".tif", ".tiff"):
        write_labels(path, labels_on(Grid(source.size)), source.pixel_size_um)
    elif suffix == ".geojson":
        if len(source.shape) > 2:
            raise InputError("GeoJSON holds one plane, and this is a stack. Export it as .ome.tif.")
        traced = Annotations.from_labels(labels_on(grid))
        items = traced.moved(Placement.plain(2).on(grid).matrix()).items
        looks = (classes[item.value or 0] for item in items)
        named = [
            dataclasses.replace(item, class_name=name, colour=colour)
            for item, (name, colour) in zip(items, looks, strict=True)
        ]
        write_geojson(path, named)
    else:
        raise InputError(f"{Path(path).name} must end in .csv, .geojson or .ome.tif.")
