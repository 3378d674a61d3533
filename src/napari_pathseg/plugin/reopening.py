"""What the readers of saved results have in common."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from napari.utils.notifications import show_warning

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.region import Region
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.io.source import Source
from napari_pathseg.loading import load
from napari_pathseg.plugin import links
from napari_pathseg.plugin.layers import LayerSpec, image_specs, name_of
from napari_pathseg.plugin.tissue import ScopedWork, SharedTissue, tissue_spec

_Result = TypeVar("_Result")


def saved_result(file: Path, kind: type[_Result], noun: str, no_image: str) -> tuple[_Result, str]:
    """The result and its image's name. `no_image` says what still works if that has gone."""
    result: Any = load(file)
    if not isinstance(result, kind):
        raise InputError(f"{file.name} does not hold {noun}. Check its name.")
    return _for_layers(result, no_image), name_of(vars(result)["source"].path or file.stem)


def with_image(
    source: Source, name: str, specs: Sequence[LayerSpec], work: Any, mask: TissueMask | None = None
) -> list[Any]:
    """napari's layer data for the image, if it was found, its tissue, and `specs` on top."""
    placement = source.placed
    image = image_specs(source.image, name) if source.image else []
    found = [spec.layer_data(placement, work) for spec in (*image, *specs)]
    if isinstance(work, ScopedWork):
        work.skips_glass = mask is not None or not source.is_slide
    # One that was found in a region says nothing of the rest.
    if image and mask and Region.of(mask.box, source).is_all_of(source):
        tissue = SharedTissue()
        found[0][1]["metadata"][links.KEY] += (links.Link(tissue, "image"),)
        found.insert(len(image), tissue_spec(mask, name).layer_data(placement, tissue))
    return found


def _for_layers(result: Any, no_image: str) -> Any:
    if result.source.image is None:
        show_warning(f"The image {result.source.path} is missing or has changed. {no_image}")
    # The image's layers are made with their channels already in place.
    settings = dataclasses.replace(result.settings, channel_axis=None)
    return dataclasses.replace(result, settings=settings)
