"""Opening any saved result or model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_pathseg.core import container
from napari_pathseg.core.types import PathLike
from napari_pathseg.selftrain.model import MODEL_KIND, SelfTrainModel
from napari_pathseg.selftrain.result import RESULT_KIND, results_from_tree

_BUILDERS: dict[str, Callable[[Any, Path], Any]] = {
    MODEL_KIND: lambda tree, file: SelfTrainModel.from_tree(tree),
    RESULT_KIND: lambda tree, file: results_from_tree(
        tree, SelfTrainModel.from_tree(tree["model"]), file
    ),
}


def load(path: PathLike) -> Any:
    """Open what a result's or a model's ``save`` wrote. Loading never runs code from the file."""
    return container.read(path, _BUILDERS)


def load_selftrain_model(path: PathLike) -> SelfTrainModel:
    """The model in a saved file, whether it was saved alone or with its results."""
    builders: dict[str, Callable[[Any, Path], SelfTrainModel]] = {
        MODEL_KIND: _BUILDERS[MODEL_KIND],
        RESULT_KIND: lambda tree, file: SelfTrainModel.from_tree(tree["model"]),
    }
    return container.read(path, builders)
