"""Opening any saved result or model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_pathseg.core import container
from napari_pathseg.core.types import PathLike
from napari_pathseg.dpc.graph import DensityPeaks
from napari_pathseg.dpc.settings import DPC_KIND, PEAKS_KIND
from napari_pathseg.metrics.settings import SCORES_KIND
from napari_pathseg.mitosis.model import MitosisModel
from napari_pathseg.mitosis.settings import MITOSIS_KIND
from napari_pathseg.nn import weights
from napari_pathseg.selftrain.model import MODEL_KIND, SelfTrainModel
from napari_pathseg.selftrain.storage import RESULT_KIND, results_from_tree
from napari_pathseg.vessels.model import VesselModel
from napari_pathseg.vessels.result import result_from_tree
from napari_pathseg.vessels.settings import MEASUREMENTS_KIND, VESSELS_KIND


def _scores(tree: Any, file: Path) -> Any:
    # Imported here, so that opening other files does not wait for pandas and SciPy.
    from napari_pathseg.metrics.results import scores_from_tree

    return scores_from_tree(tree)


def _measurements(tree: Any, file: Path) -> Any:
    from napari_pathseg.vessels.measurements import from_tree

    return from_tree(tree, file)


def _mitoses(tree: Any, file: Path) -> Any:
    from napari_pathseg.mitosis.result import result_from_tree

    return result_from_tree(tree, file)


def _regions(tree: Any, file: Path) -> Any:
    from napari_pathseg.dpc.result import result_from_tree

    return result_from_tree(tree, file)


_BUILDERS: dict[str, Callable[[Any, Path], Any]] = {
    MODEL_KIND: lambda tree, file: SelfTrainModel.from_tree(tree),
    SCORES_KIND: _scores,
    RESULT_KIND: results_from_tree,
    DPC_KIND: _regions,
    PEAKS_KIND: lambda tree, file: DensityPeaks(**tree),
    MITOSIS_KIND: _mitoses,
    VESSELS_KIND: result_from_tree,
    MEASUREMENTS_KIND: _measurements,
}


def load(path: PathLike) -> Any:
    """Open what a result's or a model's ``save`` wrote. Loading never runs code from the file."""
    if str(path).endswith(weights.SUFFIX):
        is_mitosis = weights.task_of(path) == MitosisModel.task
        return (MitosisModel if is_mitosis else VesselModel).read(path)
    return container.read(path, _BUILDERS)


def load_selftrain_model(path: PathLike) -> tuple[SelfTrainModel, bool]:
    """The model in a saved file, and whether it was saved alone or with its results."""
    builders: dict[str, Callable[[Any, Path], tuple[SelfTrainModel, bool]]] = {
        MODEL_KIND: lambda tree, file: (SelfTrainModel.from_tree(tree), True),
        RESULT_KIND: lambda tree, file: (SelfTrainModel.from_tree(tree["model"]), False),
    }
    return container.read(path, builders)
