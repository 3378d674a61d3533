"""The layers of vessel segmentation: what they hold and how they look."""

import numpy as np
import pandas as pd

from napari_pathseg.plugin.colours import label_colours
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.vessels.result import VesselResult
from napari_pathseg.vessels.tables import Tables


def mask_style(colour: str, opacity: float) -> dict[str, object]:
    colours = label_colours({}, colour)
    return {"colormap": colours, "opacity": opacity}


def result_specs(result: VesselResult, name: str) -> list[LayerSpec]:
    """The labels are copies, since the user may paint in them."""
    as_map = {"contrast_limits": (0, 1), "rgb": False, "colormap": "magma", "visible": False}
    field = result.fov.astype(np.uint8)
    return [
        LayerSpec("fov", "labels", f"{name} field of view", field, style=mask_style("white", 0.08)),
        LayerSpec("probability", "image", f"{name} probability", result.probability, style=as_map),
        LayerSpec(
            "mask",
            "labels",
            f"{name} vessels",
            result.labels.copy(),
            style=mask_style("white", 0.55),
        ),
    ]


def centreline_spec(tables: Tables, shape: tuple[int, ...], name: str) -> LayerSpec:
    """Short vectors that carry their segment's row. napari takes seconds over as many paths."""
    stride = max(max(shape[-2:]) // 300, 2)
    lines = [line[[*range(0, len(line) - 1, stride), -1]] for line in tables.centrelines]
    pieces = [np.stack([line[:-1], np.diff(line, axis=0)], axis=1) for line in lines]
    rows = np.repeat(np.arange(len(pieces)), [len(each) for each in pieces])
    features: pd.DataFrame = tables.segments.iloc[rows].reset_index(drop=True)
    calibre = features.filter(like="calibre").iloc[:, 0]
    style = {
        "features": features,
        "edge_color": calibre.name if len(rows) else "white",
        "edge_colormap": "viridis",
        "edge_contrast_limits": (0, float(calibre.quantile(0.99)) if len(rows) else 1),
        "edge_width": max(max(shape[-2:]) / 600, 0.5),
        "vector_style": "line",
        "opacity": 1.0,
    }
    vectors = np.concatenate([np.empty((0, 2, len(shape))), *pieces])
    return LayerSpec("centrelines", "vectors", f"{name} centrelines", vectors, style=style)
