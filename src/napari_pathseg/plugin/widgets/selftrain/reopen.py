"""From a saved file back to layers, ready to go on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.notifications import show_warning

from napari_pathseg.core.errors import InputError
from napari_pathseg.loading import load
from napari_pathseg.plugin.layers import LayerSpec, name_of
from napari_pathseg.plugin.readers import SELFTRAIN_SUFFIX
from napari_pathseg.plugin.reopening import with_image
from napari_pathseg.plugin.script import Attribute, Call
from napari_pathseg.plugin.tissue import region_spec
from napari_pathseg.plugin.widgets.selftrain.sheets import regrouped
from napari_pathseg.plugin.widgets.selftrain.specs import clicks_spec, result_specs, strokes_spec
from napari_pathseg.plugin.widgets.selftrain.work import Model, Work
from napari_pathseg.selftrain.classes import LabelClass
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
        name = name_of(source.path) if source.path else unnamed
        work = _work(result, path, together=len(results) > 1)
        if source.image is None:
            show_warning(
                f"The image {source.path or name} is missing or has changed. Open it, then choose "
                "the saved strokes for it in the self-training widget."
            )
        _ = result.areas  # Now, while napari shows that it is opening a file.
        specs = result_specs(result, name) + _input_specs(result, name, work.classes)
        layers += with_image(source, name, specs, work, result.region.tissue)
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
    loading, base = Call("ps.load", str(path)), result.base
    if base and base.committee is result.model.committee:
        options = {key: value for key, value in options.items() if key == "pixel_size_um"}
        if result.step != 1 and not base.pixel_size_um and result.step != base.imaging.step:
            options["downsample"] = result.step
    work = Work(
        result.model.classes + result.unused_classes,
        options,
        together,
        result,
        Model(base, Attribute(loading, "base")) if base else None,
        Model(result.model, Attribute(loading, "model")),
        Path(source.path) if source.path else None,
    )
    work.is_in_view = not result.covered.outline and result.covered.window != result.region.window
    work.include(np.unique(result.marks.values).tolist())
    return work


def _input_specs(
    result: SelfTrainResult, name: str, classes: Sequence[LabelClass]
) -> list[LayerSpec]:
    marks, specs = result.marks, []
    region = result.covered if result.covered.outline else result.region
    if not region.is_all_of(result.source):
        specs.append(region_spec(region, result.source.shape, name))
    sheets = regrouped(marks[marks.widths > 0], result.source.size)
    # Strokes that layers could not hold in full detail come back as clicks, which loses none.
    if len(clicks := marks[marks.widths == 0] if sheets else marks):
        specs.append(clicks_spec(name, result.source.shape, clicks.points, clicks.values, classes))
    for number, (grid, strokes) in enumerate(sheets):
        title = f"{name} close-up" if number else name
        specs.append(spec := strokes_spec(title, grid, result.posterior.stack, classes))
        for plane in strokes.planes():
            cells, values = strokes.cells(plane, grid)
            spec.data[plane][tuple(cells.T)] = values
    return specs
