"""From saved superpixels and regions to layers."""

from pathlib import Path
from typing import Any

from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.plugin.reopening import saved_result, with_image
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.tissue import region_spec
from napari_pathseg.plugin.widgets.dpc.specs import result_specs
from napari_pathseg.plugin.widgets.dpc.work import Work


def saved_layers(path: str) -> list[Any]:
    """A ``*.dpc.pathseg`` file, as napari's layer data."""
    result, name = saved_result(
        Path(path), DpcResult, "superpixels", "Its centres can still be chosen, and saved."
    )
    source, specs = result.source, result_specs(result, name)
    if not result.region.is_all_of(source):
        specs.append(region_spec(result.region, source.shape, name))
    work = Work(result, Call("ps.load", path), result.settings.changed())
    return with_image(source, name, specs, work, result.region.tissue)
