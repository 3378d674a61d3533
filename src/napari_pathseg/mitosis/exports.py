"""A result for spreadsheets and for QuPath."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import PathLike
from napari_pathseg.io.exports import write_table
from napari_pathseg.io.geojson import Annotation, write_geojson
from napari_pathseg.mitosis.review import STATUSES

if TYPE_CHECKING:
    from napari_pathseg.mitosis.result import MitosisResult

MITOSIS_COLOUR, HOTSPOT_COLOUR = "#ffe14f", "#00e5ff"


def summary(result: "MitosisResult") -> pd.DataFrame:
    spot, table = result.hotspot, result.table
    statuses = table.loc[table["counted"] | (table["status"] == "rejected"), "status"]
    score = spot and spot.score
    row = {
        "count": result.count,
        "tissue_mm2": result.tissue_mm2,
        "count_per_mm2": result.count_per_mm2,
        "hotspot_count": spot and spot.count,
        "hotspot_mm2": spot and spot.tissue_mm2,
        "hotspot_per_mm2": spot and spot.count_per_mm2,
        "mitotic_score": score,
        "score_is": ("provisional" if spot.is_provisional else "reviewed")
        if spot and score
        else "withheld",
        **{status: int((statuses == status).sum()) for status in STATUSES},
        "threshold": result.settings.threshold,
        "pixel_size_um": result.tissue.pixel_size_um,
        "model": result.findings.model,
    }
    table = pd.DataFrame([row]).round(6)
    return table.astype({"hotspot_count": "Int64", "mitotic_score": "Int64"})


def export(result: "MitosisResult", path: PathLike) -> None:
    writers = {".csv": _write_csv, ".geojson": _write_geojson}
    if (suffix := Path(path).suffix.lower()) not in writers:
        raise InputError(f"{path} is neither CSV nor GeoJSON. End the name in .csv or .geojson.")
    writers[suffix](result, path)


def _write_csv(result: "MitosisResult", path: PathLike) -> None:
    found, spot = result.mitoses, result.hotspot
    table = {
        "x": found["column"].round(2),
        "y": found["row"].round(2),
        "score": found["score"].round(4),
        "status": found["status"],
        "in_hotspot": spot.holds(result.points) if spot else np.zeros(len(found), bool),
    }
    write_table(path, pd.DataFrame(table))


def _write_geojson(result: "MitosisResult", path: PathLike) -> None:
    items = [
        Annotation(
            shapely.Point(cell.row, cell.column),
            "Mitosis",
            cell.status,
            MITOSIS_COLOUR,
            measurements={"Score": round(cell.score, 4)},
        )
        for cell in result.mitoses.itertuples()
    ]
    if spot := result.hotspot:
        # QuPath takes a class that ends in a star for a frame, and not for an object.
        figures = {"Mitoses": spot.count, "Tissue mm^2": spot.tissue_mm2}
        items.append(Annotation(spot.shape, "Region*", "Hotspot", HOTSPOT_COLOUR, None, figures))
    write_geojson(path, items)
