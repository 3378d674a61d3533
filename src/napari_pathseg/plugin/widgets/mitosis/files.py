"""From saved reviews to layers."""

from pathlib import Path
from typing import Any

from napari_pathseg.mitosis.result import MitosisResult
from napari_pathseg.plugin.reopening import saved_result, with_image
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.tissue import region_spec
from napari_pathseg.plugin.widgets.mitosis import specs
from napari_pathseg.plugin.widgets.mitosis.label_files import label_layers
from napari_pathseg.plugin.widgets.mitosis.work import Work


def saved_layers(path: str) -> list[Any]:
    """Any file that the mitosis reader claims, as napari's layer data."""
    file = Path(path)
    return _saved_work(file) if file.suffix.lower() == ".pathseg" else label_layers(file)


def _saved_work(file: Path) -> list[Any]:
    no_image = "The gallery has no pictures, but the counts and the review are whole."
    result, name = saved_result(file, MitosisResult, "mitoses", no_image)
    source = result.source
    own = {"pixel_size_um": source.pixel_size_um, "force": result.settings.force}
    work = Work(result, result, Call("ps.load", str(file)), own, result.review)
    found = specs.result_specs(result, name)
    tumour = result.tissue.tumour
    if tumour and not tumour.is_all_of(source):
        found.insert(0, region_spec(tumour, source.shape, name))
    mask = (tumour and tumour.tissue) or result.tissue.examined.tissue
    return with_image(source, name, found, work, mask)
