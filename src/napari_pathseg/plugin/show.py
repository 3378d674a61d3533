"""Showing a result from the console."""

from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.io.inputs import as_image, source_image
from napari_pathseg.io.source import Source
from napari_pathseg.metrics.results import Scores
from napari_pathseg.mitosis.result import MitosisResult
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.widgets.dpc import specs as dpc_specs
from napari_pathseg.plugin.widgets.evaluator.specs import error_specs, placement_of
from napari_pathseg.plugin.widgets.mitosis import specs as mitosis_specs
from napari_pathseg.plugin.widgets.selftrain.specs import result_specs
from napari_pathseg.plugin.widgets.vessels import specs as vessel_specs
from napari_pathseg.selftrain.result import SelfTrainResult, SelfTrainResults
from napari_pathseg.vessels.result import VesselResult
from napari_pathseg.vessels.tables import Tables


def show(result: Any, viewer: Any = None, *, like: Any = None) -> list[Any]:
    """Add a result's layers to a viewer, and return them.

    Parameters
    ----------
    viewer
        By default the current one. If there is none, a new one opens, with the image too.
    like
        The Image layer to lie on. By default, the layer or file that the result came from, if open.
    """
    import napari

    if not isinstance(
        result,
        SelfTrainResult | SelfTrainResults | DpcResult | MitosisResult | VesselResult | Scores,
    ):
        raise InputError(f"A {type(result).__name__} cannot be shown. Give a result.")
    viewer = viewer or napari.current_viewer()
    with_image = viewer is None
    viewer = viewer or napari.Viewer()
    if isinstance(result, Scores):
        placement = placement_of(result) if like is None else Placement.of(like)
        return [layers.add(viewer, spec, placement) for spec in error_specs(result, "Prediction")]
    added = []
    each: Any
    for each in result if isinstance(result, SelfTrainResults) else [result]:
        source = each.source
        name = layers.name_of(source.path) if source.path else "Image"
        placement = source.placed
        under = like if like is not None or source.placement else _layer_of(viewer, source)
        if under is not None:
            settings = each.model.settings if isinstance(each, SelfTrainResult) else each.settings
            image = as_image(under, channel_axis=settings.channel_axis)
            if image.shape != source.shape:
                raise InputError(
                    f"The result has shape {source.shape} but {under.name!r} has {image.shape}. "
                    "Give the layer that it was made from."
                )
            name, placement = under.name, image.placement or placement
        specs = layers.image_specs(source.image, name) if with_image and source.image else []
        specs += _specs(each, name)
        # Unlinked, a map would pass for an image to work on.
        added += [
            layers.add(viewer, spec, placement, links.Work() if spec.kind == "image" else None)
            for spec in specs
        ]
    return added


def _layer_of(viewer: Any, source: Source) -> Any:
    """The topmost layer that shows the file which a result was made from."""
    for layer in layers.input_images(viewer)[::-1]:
        file = source_image(layer)
        if file and str(file.path) == source.path and as_image(layer).shape == source.shape:
            return layer
    return None


def _specs(
    result: SelfTrainResult | DpcResult | MitosisResult | VesselResult, name: str
) -> list[layers.LayerSpec]:
    if isinstance(result, SelfTrainResult):
        return result_specs(result, name)
    if isinstance(result, DpcResult):
        return dpc_specs.result_specs(result, name)
    if isinstance(result, MitosisResult):
        return mitosis_specs.result_specs(result, name)
    centrelines = vessel_specs.centreline_spec(Tables.of(result), result.fov.shape, name)
    return [*vessel_specs.result_specs(result, name), centrelines]
