"""From saved reviews to layers."""

import dataclasses
from pathlib import Path
from typing import Any

from napari.utils.notifications import show_warning

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement
from napari_pathseg.loading import load
from napari_pathseg.mitosis.result import MitosisResult
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.mitosis import specs
from napari_pathseg.plugin.widgets.mitosis.label_files import label_layers
from napari_pathseg.plugin.widgets.mitosis.work import Work


def saved_layers(path: str) -> list[Any]:
    """Any file that the mitosis reader claims, as napari's layer data."""
    file = Path(path)
    return _saved_work(file) if file.suffix.lower() == ".pathseg" else label_layers(file)


def _saved_work(file: Path) -> list[Any]:
    result = load(file)
    if not isinstance(result, MitosisResult):
        raise InputError(f"{file.name} does not hold mitoses. Check its name.")
    source = result.source
    name = Path(source.path).stem if source.path else file.stem.removesuffix(".mitosis")
    if source.image is None:
        show_warning(
            f"The image {source.path} is missing or has changed. The gallery has no pictures, but "
            "the counts and the review are whole."
        )
    # The image's layers are made with their channels already in place.
    settings = dataclasses.replace(result.settings, channel_axis=None)
    result = dataclasses.replace(result, settings=settings)
    own = {"pixel_size_um": source.pixel_size_um, "force": settings.force}
    work = Work(result, result, Call("ps.load", str(file)), own, result.review)
    found = layers.image_specs(source.image, name) if source.image else []
    if tumour := result.tissue.tumour:
        found.append(specs.region_spec(tumour.polygons(), name, max(source.size)))
    placement = source.placement or Placement.plain(2, source.pixel_size_um)
    return [spec.layer_data(placement, work) for spec in found + specs.result_specs(result, name)]
