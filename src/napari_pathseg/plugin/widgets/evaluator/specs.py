"""The layer that shows the errors, and reopening a saved evaluation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array
from napari_pathseg.loading import load
from napari_pathseg.metrics.error_map import (
    FALSE_ALARM,
    HIT,
    LEGEND,
    MISS,
    coordinate_names,
    shrunk,
)
from napari_pathseg.metrics.results import DetectionScores, MappedScores, Scores
from napari_pathseg.plugin.colours import label_colours
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.readers import EVALUATION_SUFFIX
from napari_pathseg.plugin.script import Call


@dataclass(eq=False)
class Evaluation:
    """The work that an error layer links to."""

    scores: Scores
    call: Call

    @property
    def placement(self) -> Placement:
        return placement_of(self.scores)


def placement_of(scores: Scores) -> Placement:
    return scores.placement or Placement.plain(_ndim(scores))


def _ndim(scores: Scores) -> int:
    if isinstance(scores, DetectionScores):
        return int(scores.hits.shape[1])
    return len(scores.errors.shape) if isinstance(scores, MappedScores) else 2


def places(scores: Any) -> Array:
    """N x D: where each row of ``scores.mistakes`` is."""
    return np.asarray(scores.mistakes.reindex(columns=coordinate_names(_ndim(scores))), float)


def error_specs(scores: Scores, name: str) -> list[LayerSpec]:
    if _ndim(scores) < 2:
        return []
    if isinstance(scores, DetectionScores):
        return [_points_spec(scores, f"{name} errors")]
    if not isinstance(scores, MappedScores):
        return []
    errors = scores.error_map
    grid = Grid((errors.shape[-2], errors.shape[-1]))
    if isinstance(scores.errors, Tiled) and scores.errors.is_large:
        grid = Grid.fitting(grid.window, tiling.ONE_PIECE)
        errors = shrunk(scores.errors, int(grid.step))
    colours = {code: colour for code, (_, colour) in LEGEND.items()}
    style = {
        "colormap": label_colours(colours),
        "opacity": 0.9,
    }
    return [LayerSpec("errors", "labels", f"{name} errors", errors, grid, style)]


def _points_spec(scores: DetectionScores, name: str) -> LayerSpec:
    codes = [HIT] * scores.tp + [MISS] * scores.fn + [FALSE_ALARM] * scores.fp
    # Each has its own symbol too, so that colour is not the only cue.
    symbols = {HIT: "disc", FALSE_ALARM: "square", MISS: "diamond"}
    style = {
        "ndim": _ndim(scores),
        "features": {"error": [LEGEND[code][0] for code in codes]},
        "border_color": [LEGEND[code][1] for code in codes] or "white",
        "symbol": [symbols[code] for code in codes] or "disc",
        "face_color": "transparent",
        "border_width": 0.15,
        "size": max(2 * scores.settings["radius"] / scores.settings["spacing"][-1], 6),
    }
    return LayerSpec(
        "errors", "points", name, np.vstack([scores.hits, places(scores)]), style=style
    )


def saved_layers(path: str) -> list[Any]:
    """A saved evaluation's error layer. The widget shows its table."""
    scores, name = load(path), Path(path).name.removesuffix(EVALUATION_SUFFIX)
    if not isinstance(scores, Scores):
        raise InputError(f"{Path(path).name} is not an evaluation. Check its name.")
    getattr(scores, "mistakes", None)  # Now, while napari shows that it is opening a file.
    work = Evaluation(scores, Call("ps.load", str(path)))
    if specs := error_specs(scores, name):
        return [spec.layer_data(work.placement, work) for spec in specs]
    # Scores with no picture still need a layer to travel in.
    carrier = LayerSpec("errors", "points", f"{name} scores", np.empty((0, 2)))
    return [
        carrier.layer_data(
            Placement.plain(2) if _ndim(scores) < 2 else work.placement.of_axes([-2, -1]), work
        )
    ]
