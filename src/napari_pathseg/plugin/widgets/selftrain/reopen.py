"""From a saved file back to layers, ready to go on."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.notifications import show_warning

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.region import Region
from napari_pathseg.loading import load
from napari_pathseg.plugin.layers import LayerSpec, image_specs
from napari_pathseg.plugin.readers import SELFTRAIN_SUFFIX
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.selftrain.specs import clicks_spec, result_specs, strokes_spec
from napari_pathseg.plugin.widgets.selftrain.work import Work
from napari_pathseg.selftrain.marks import Marks
from napari_pathseg.selftrain.model import SelfTrainModel
from napari_pathseg.selftrain.result import SelfTrainResult, SelfTrainResults


def saved_layers(path: str) -> list[Any]:
    """Each image of a saved file with its marks and result, as napari's layer data."""
    saved = load(path)
    if isinstance(saved, SelfTrainModel):
        raise InputError(
            f"{Path(path).name} holds a model and no image. Open an image, then press Open model "
            "in the self-training widget."
        )
    results = saved if isinstance(saved, SelfTrainResults) else [saved]
    stem = Path(path).name.removesuffix(SELFTRAIN_SUFFIX)
    layers = []
    for number, result in enumerate(results, 1):
        source = result.source
        unnamed = f"{stem} {number}" if len(results) > 1 else stem
        name = Path(source.path).stem if source.path else unnamed
        work = _work(result, path, together=len(results) > 1)
        placement = source.placement or Placement.plain(len(source.shape), source.pixel_size_um)
        if source.image is None:
            show_warning(
                f"The image {source.path or name} is missing or has changed. Open it, then choose "
                "the saved strokes for it in the self-training widget."
            )
        specs = image_specs(source.image, name) if source.image else []
        specs += result_specs(result, name) + _input_specs(result, name)
        layers += [spec.layer_data(placement, work) for spec in specs]
    return layers


def _work(result: SelfTrainResult, path: str, *, together: bool) -> Work:
    options = result.model.settings.changed()
    # The reader has already split the channels, and this image may have its own pixel size.
    for settled in ("channel_axis", "pixel_size_um"):
        options.pop(settled, None)
    source = result.source
    if (
        source.pixel_size_um
        and source.placement
        and source.placement.pixel_size_um != source.pixel_size_um
    ):
        options["pixel_size_um"] = source.pixel_size_um
    loading = Call("ps.load", str(path))
    applied = None if len(result.marks) else loading
    return Work(result.model.classes, options, together, result, applied, loading)


def _input_specs(result: SelfTrainResult, name: str) -> list[LayerSpec]:
    marks, specs = result.marks, []
    if result.region != Region(0, 0, *result.full_grid.shape):
        style = {"shape_type": "polygon", "face_color": "#00000000", "edge_color": "black"}
        outlines = [
            np.pad(outline, [(0, 0), (len(result.source.shape) - 2, 0)])
            for outline in result.region.polygons()
        ]
        specs.append(LayerSpec("region", "shapes", f"{name} region", outlines, style=style))
    if len(clicks := marks[marks.widths == 0]):
        shape, classes = result.source.shape, result.model.classes
        specs.append(clicks_spec(name, shape, clicks.points, clicks.values, classes))
    if len(strokes := marks[marks.widths > 0]):
        specs.append(_painted(result, strokes, name))
    return specs


def _painted(result: SelfTrainResult, strokes: Marks, name: str) -> LayerSpec:
    """Strokes as a layer, on a grid as fine as the one they were painted on if that fits."""
    step = float(strokes.widths.min())
    grid = Grid.fitting(result.full_grid.window, tiling.ONE_PIECE, step)
    if grid.step > step and result.region.contains(*strokes.points[:, -2:].T).all():
        grid = Grid.fitting(result.region.window, tiling.ONE_PIECE, step)
    # A stroke outside the region may be of a class that the model never saw.
    work = Work(result.model.classes)
    work.include(np.unique(strokes.values).tolist())
    spec = strokes_spec(name, grid, result.posterior.stack, work.classes)
    for plane in strokes.planes():
        cells, values = strokes.cells(plane, grid)
        spec.data[plane][tuple(cells.T)] = values
    return spec
