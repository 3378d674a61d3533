"""The layers of self-training: what they hold and how they look."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.utils import Colormap

from napari_pathseg.core import tiling
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.progress import publish
from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.io.layer_annotations import CLASS_FEATURE
from napari_pathseg.plugin.colours import label_colours
from napari_pathseg.plugin.layers import LayerSpec, shown
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.result import SelfTrainResult

_CLEAR = "#00000000"


def class_colormap(classes: Sequence[LabelClass]) -> Any:
    return label_colours({each.value: each.colour for each in classes}, "white")


def fading(colour: str) -> Any:
    """From clear to `colour`, so that the tissue shows through."""
    return Colormap([f"{colour}00", colour], name=f"clear to {colour}")


def click_colours(values: Array, classes: Sequence[LabelClass]) -> list[str] | str:
    colours = {each.value: each.colour for each in classes}
    return [colours.get(value, "white") for value in values] or "white"


def marker_size(shape: Sequence[int]) -> int:
    """A brush or a point that is easy to see with the whole image in view."""
    return int(max(max(shape[-2:]) // 80, 2))


def strokes_spec(
    name: str, grid: Grid, stack: tuple[int, ...], classes: Sequence[LabelClass]
) -> LayerSpec:
    """An empty layer to paint in."""
    data = np.zeros((*stack, *grid.shape), np.min_scalar_type(max(c.value for c in classes)))
    style = {"colormap": class_colormap(classes), "opacity": 1.0}
    return LayerSpec("strokes", "labels", f"{name} strokes", data, grid, style)


def clicks_spec(
    name: str, shape: tuple[int, ...], points: Array, values: Array, classes: Sequence[LabelClass]
) -> LayerSpec:
    style = {
        "ndim": len(shape),
        "features": {CLASS_FEATURE: values.astype(np.int64)},
        "face_color": click_colours(values, classes),
        "border_color": "black",
        "size": marker_size(shape) * 1.5,
    }
    return LayerSpec("clicks", "points", f"{name} clicks", points, style=style)


def suggestion_spec(name: str, shape: tuple[int, ...], place: Array) -> LayerSpec:
    style = {
        "face_color": _CLEAR,
        "border_color": "red",
        "border_width": 0.1,
        "size": marker_size(shape) * 5,
    }
    return LayerSpec("suggestion", "points", f"{name} suggestion", place[np.newaxis], style=style)


def labels_spec(result: SelfTrainResult, name: str) -> LayerSpec:
    """A pyramid shows the tiles that ``result.pyramid`` has so far."""
    grid = result.display_grid
    if result.labels_on(grid).is_wide:
        labels = shown(result.pyramid.levels)
    elif grid == result.full_grid and not result.source.is_slide:
        labels = result.labels
    else:
        labels = _whole(result, result.labels_on(grid))
    style = {"colormap": class_colormap(result.model.classes), "opacity": 0.35}
    return LayerSpec("labels", "labels", f"{name} segmentation", labels, grid, style)


def result_specs(
    result: SelfTrainResult, name: str, extras: Collection[str] = (), first: Any = None
) -> list[LayerSpec]:
    """The segmentation, and the `extras` among "probability" and "uncertainty".

    A large segmentation is computed from the pixel `first` outwards, and published as it grows.
    """
    grid, specs = result.display_grid, [labels_spec(result, name)]
    if isinstance(specs[0].data, list):
        for _ in result.pyramid.filling(None if first is None else grid.to_indices(first)):
            publish((result, specs[0]))
    as_map = {"contrast_limits": (0, 1), "rgb": False, "opacity": 0.8}
    if "probability" in extras:
        maps = _map(result, result.probabilities_on(grid))
        specs += [
            LayerSpec(
                f"probability {each.value}",
                "image",
                f"{name} probability of {each.name}",
                [own[..., index] for own in maps] if isinstance(maps, list) else maps[..., index],
                grid,
                as_map | {"colormap": fading(each.colour)},
            )
            for index, each in enumerate(result.model.classes)
        ]
    if "uncertainty" in extras:
        doubt = _map(result, result.uncertainty_on(grid))
        style = as_map | {"colormap": fading("#ff0000")}
        specs.append(LayerSpec("uncertainty", "image", f"{name} uncertainty", doubt, grid, style))
    return specs


def _whole(result: SelfTrainResult, tiled: Tiled) -> AnyArray:
    """The planes of a large stack are computed when they are looked at."""
    return tiled.lazy() if result.source.is_slide and tiled.is_large else tiled.compute()


def _map(result: SelfTrainResult, tiled: Tiled) -> AnyArray:
    if not tiled.is_wide:
        return _whole(result, tiled)
    # Rounded, it takes a fraction of the disk.
    rounded = replace(tiled, side=tiling.TILE).mapped(lambda tile: np.rint(tile * 256) / 256)
    return shown(Pyramid(rounded).filled().levels)
