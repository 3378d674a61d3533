"""Self-training results in the saved file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_pathseg.core import container
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import PathLike
from napari_pathseg.io.source import Source
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.marks import Marks
from napari_pathseg.selftrain.model import SelfTrainModel
from napari_pathseg.selftrain.result import SelfTrainResult, SelfTrainResults

RESULT_KIND = "selftrain"


def save_results(path: PathLike, results: Sequence[SelfTrainResult], *, several: bool) -> None:
    images = [
        {
            "source": result.source.to_tree(Path(path)),
            "marks": result.marks,
            "region": result.region,
            "covered": result.covered,
            "step": result.step,
            "posterior_grid": result.posterior_grid,
            "posterior": result.posterior,
            "suggestions": result.suggestions,
        }
        for result in results
    ]
    model, base = results[0].model, results[0].base
    tree = {
        "model": model,
        # A model that was only applied is its own base.
        "base": "model" if base and base.committee is model.committee else base,
        "unused_classes": results[0].unused_classes,
        "several": several,
        "images": images,
    }
    container.write(path, RESULT_KIND, tree)


def results_from_tree(tree: dict[str, Any], file: Path) -> SelfTrainResult | SelfTrainResults:
    model = SelfTrainModel.from_tree(tree["model"])
    base = (
        model
        if tree["base"] == "model"
        else tree["base"] and SelfTrainModel.from_tree(tree["base"])
    )
    results = tuple(
        SelfTrainResult(
            model,
            Source.from_tree(image["source"], file),
            Marks(**image["marks"]),
            Region.from_tree(image["region"]),
            Region.from_tree(image.get("covered", image["region"])),
            image["step"],
            Grid(**image["posterior_grid"]),
            Tiled.of(image["posterior"], depth=1),
            image["suggestions"].copy,
            base,
            tuple(LabelClass(**each) for each in tree["unused_classes"]),
        )
        for image in tree["images"]
    )
    return SelfTrainResults(results) if tree["several"] else results[0]
