"""From saved vessels, and from the public sets' files, to layers."""

from pathlib import Path
from typing import Any

from napari_pathseg.core.placement import Placement
from napari_pathseg.io.files import IMAGE_SUFFIXES, read_image
from napari_pathseg.io.fundus_sets import FIELD_OF_VIEW, companions, role_of
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.exchange.dialogs import ask_and_open
from napari_pathseg.plugin.layers import LayerSpec, image_specs
from napari_pathseg.plugin.readers import VESSELS_SUFFIX
from napari_pathseg.plugin.reopening import saved_result, with_image
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.vessels.specs import mask_style, result_specs
from napari_pathseg.plugin.widgets.vessels.work import Work
from napari_pathseg.vessels.masks import binary_mask
from napari_pathseg.vessels.result import VesselResult

_STYLES = {
    "first observer": ("#7cff4f", 0.6),
    "second observer": ("#ffe14f", 0.6),
    FIELD_OF_VIEW: ("white", 0.08),
}


def saved_layers(path: str) -> list[Any]:
    """Any file that the vessel reader claims, as napari's layer data."""
    file = Path(path)
    name = file.name.removesuffix(".gz").rsplit(".", 1)[0]
    if file.name.lower().endswith(VESSELS_SUFFIX):
        return _saved_work(file)
    role = role_of(file)
    specs = [_labels_spec(file, name, role)] if role else image_specs(read_image(file), name)
    return [spec.layer_data(Placement.plain(2)) for spec in specs]


def _labels_spec(file: Path, name: str, role: str) -> LayerSpec:
    mask, _ = binary_mask(file, file.name)
    return LayerSpec(role, "labels", name, mask.view("uint8"), style=mask_style(*_STYLES[role]))


def _saved_work(file: Path) -> list[Any]:
    result, name = saved_result(
        file, VesselResult, "vessels", "Its vessels can still be corrected, measured and saved."
    )
    work = Work(result, call=Call("ps.load", str(file)), pixel_size_um=result.source.pixel_size_um)
    work.saved_model = result.model
    return with_image(result.source, name, result_specs(result, name), work)


def open_with_labels(viewer: Any, file: Path) -> None:
    """Add a photograph of a public set, with its observers' labels and its field of view."""
    name = file.name.split(".")[0]
    marks = [_labels_spec(path, f"{name} {role}", role) for role, path in companions(file).items()]
    for spec in image_specs(read_image(file), name) + marks:
        layer = layers.add(viewer, spec, Placement.plain(2))
        layer.visible = spec.role != "second observer"


def ask_to_open_with_labels() -> None:
    """File > IO Utilities."""
    title = "Open a photograph of DRIVE, STARE, CHASE_DB1 or HRF"
    ask_and_open(title, IMAGE_SUFFIXES, lambda viewer, name: open_with_labels(viewer, Path(name)))
