"""The layers of mitosis detection: what they hold and how they look."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.exports import HOTSPOT_COLOUR, MITOSIS_COLOUR
from napari_pathseg.mitosis.result import MitosisResult, places
from napari_pathseg.mitosis.review import ACCEPTED, ADDED, REJECTED, UNREVIEWED
from napari_pathseg.mitosis.scales import RING_UM
from napari_pathseg.plugin.layers import LayerSpec

COLOURS = {UNREVIEWED: MITOSIS_COLOUR, ACCEPTED: "#2be05a", ADDED: "#2be05a", REJECTED: "#30343c"}
_LARGEST_TEXTURE = 4096
# The densest that a density map need look, per mm².
_LEAST_PEAK = 10.0


def result_specs(result: MitosisResult, name: str) -> list[LayerSpec]:
    return [first_stage_spec(result, name), *review_specs(result, name, None)]


def review_specs(result: MitosisResult, name: str, current: Array | None) -> list[LayerSpec]:
    """Those that follow the threshold and the review."""
    return [
        _density_spec(result, name),
        _hotspot_spec(result, name),
        marks_spec(result, name, current),
        _mitoses_spec(result, name),
    ]


def rings(role: str, name: str, points: Array, size: float, colour: Any, **style: Any) -> LayerSpec:
    """Points that leave their cells in view."""
    style |= {
        "size": size,
        "face_color": "transparent",
        "border_color": colour if len(points) else COLOURS[ADDED],
        "border_width": 0.045,
        "canvas_size_limits": (12, 10_000),
    }
    return LayerSpec(role, "points", name, points, style=style)


def progress_spec(points: Array, pixel_size_um: float, name: str) -> LayerSpec:
    """The detections of the tiles that are finished."""
    spec = rings("preview", f"{name} so far", points, RING_UM / pixel_size_um, MITOSIS_COLOUR)
    return replace(spec, style=spec.style | {"border_color": MITOSIS_COLOUR})


def _ring(result: MitosisResult) -> float:
    return RING_UM / result.tissue.pixel_size_um


def _mitoses_spec(result: MitosisResult, name: str) -> LayerSpec:
    features = result.mitoses[["score", "status"]].reset_index(drop=True)
    colours = [COLOURS[status] for status in features["status"]]
    return rings(
        "mitoses", f"{name} mitoses", result.points, _ring(result), colours, features=features
    )


def marks_spec(result: MitosisResult, name: str, current: Array | None) -> LayerSpec:
    """The rejected cells, and a white frame around the gallery's `current` one."""
    points = places(result.table[result.table["status"] == REJECTED])
    colours, symbols = [COLOURS[REJECTED]] * len(points), ["disc"] * len(points)
    if current is not None:
        points, colours, symbols = (
            np.vstack([points, current]),
            [*colours, "white"],
            [*symbols, "square"],
        )
    return rings(
        "marks", f"{name} review", points, _ring(result), colours, symbol=symbols or "disc"
    )


def _hotspot_spec(result: MitosisResult, name: str) -> LayerSpec:
    """Without enough tissue for a score there is no hotspot to draw."""
    spot = result.hotspot
    top, left, bottom, right = spot.bounds if spot else (0, 0, 0, 0)
    square = np.array([(top, left), (top, right), (bottom, right), (bottom, left)])
    style = outline_style(HOTSPOT_COLOUR, _ring(result) / 3) | {"shape_type": "rectangle"}
    data = [square] if spot and spot.score else []
    return LayerSpec("hotspot", "shapes", f"{name} hotspot", data, style=style)


def outline_style(colour: str, width: float) -> dict[str, Any]:
    return {"ndim": 2, "face_color": "transparent", "edge_color": colour, "edge_width": width}


def _density_spec(result: MitosisResult, name: str) -> LayerSpec:
    density = result.density
    style = _map_style(max(float(density.max()), _LEAST_PEAK))
    title = f"{name} mitoses per mm²"
    return LayerSpec("density", "image", title, density, result.tissue.bins, style)


def first_stage_spec(result: MitosisResult, name: str) -> LayerSpec:
    levels = [result.findings.first_stage]
    while max(levels[-1].shape) > _LARGEST_TEXTURE:
        levels.append(levels[-1][::2, ::2])
    data = levels if len(levels) > 1 else levels[0]
    return LayerSpec("map", "image", f"{name} stage 1", data, result.tissue.grid, _map_style(255))


def _map_style(peak: float) -> dict[str, Any]:
    shown = {"contrast_limits": (0, peak), "colormap": "inferno", "opacity": 0.6}
    return shown | {"rgb": False, "visible": False}
