"""Opening any saved result or model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_pathseg.core import container
from napari_pathseg.core.types import PathLike
from napari_pathseg.metrics.settings import SCORES_KIND
from napari_pathseg.selftrain.model import MODEL_KIND, SelfTrainModel
from napari_pathseg.selftrain.storage import RESULT_KIND, results_from_tree


def _scores(tree: Any, file: Path) -> Any:
    # Imported here, so that opening other files does not wait for pandas and SciPy.
    from napari_pathseg.metrics.results import scores_from_tree

    return scores_from_tree(tree)


_BUILDERS: dict[str, Callable[[Any, Path], Any]] = {
    MODEL_KIND: lambda tree, file: SelfTrainModel.from_tree(tree),
    SCORES_KIND: _scores,
    RESULT_KIND: results_from_tree,
}


def load(path: PathLike) -> Any:
    """Open what a result's or a model's ``save`` wrote. Loading never runs code from the file."""
    return container.read(path, _BUILDERS)


def load_selftrain_model(path: PathLike) -> tuple[SelfTrainModel, bool]:
    """The model in a saved file, and whether it was saved alone or with its results."""
    builders: dict[str, Callable[[Any, Path], tuple[SelfTrainModel, bool]]] = {
        MODEL_KIND: lambda tree, file: (SelfTrainModel.from_tree(tree), True),
        RESULT_KIND: lambda tree, file: (SelfTrainModel.from_tree(tree["model"]), False),
    }
    return container.read(path, builders)
