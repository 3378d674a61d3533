"""What the evaluator returns."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from napari_pathseg.core import container, tiling
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, PathLike
from napari_pathseg.metrics.error_map import missed_objects
from napari_pathseg.metrics.pairing import Pairing
from napari_pathseg.metrics.settings import SCORES_KIND

_PAIRING_TABLES = ("prediction", "truth", "names")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scores:
    """What all scores share."""

    kind: ClassVar[str]
    #: The settings that were used.
    settings: dict[str, Any]
    #: The file or layer that was the prediction, the truth and, if there was one, the mask.
    sources: dict[str, str]
    #: Where the error map or the points lie, if they came from a layer.
    placement: Placement | None

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{self.summary.T.to_string(float_format='{:.6g}'.format)}"

    @property
    def summary(self) -> pd.DataFrame:
        """The scores as one table, with a column for each."""
        fields = [field.name for field in dataclasses.fields(self) if field.type in (int, float)]
        row = {name: getattr(self, name) for name in fields}
        return pd.DataFrame([row], pd.Index(["all"], name="class"))

    def save(self, path: PathLike) -> None:
        """Save for `load` or napari's File > Open. Name the file ``*.eval.pathseg``."""
        tree = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if isinstance(pairing := tree.get("pairing"), Pairing):
            # As pairs, since JSON's keys are text.
            tables = {name: list(vars(pairing)[name].items()) for name in _PAIRING_TABLES}
            tree["pairing"] = tables | {"classes": pairing.classes}
        container.write(path, SCORES_KIND, {"compared": self.kind, "scores": tree})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MappedScores(Scores):
    """Scores with a picture of the errors."""

    #: The error map, or the means to compute any tile of it.
    errors: Array | Tiled

    @functools.cached_property
    def error_map(self) -> AnyArray:
        """1 for a hit, 2 a false alarm, 3 a miss, 4 the wrong class or object, and else 0."""
        if not isinstance(self.errors, Tiled):
            return self.errors
        return self.errors.lazy() if self.errors.is_large else self.errors.compute()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SegmentationScores(MappedScores):
    """Scores of each class.

    Attributes
    ----------
    table
        A row for each class value.
    means
        ``macro`` averages the rows. ``micro`` pools their counts.
    confusion
        Pixels by true class (rows) and predicted class (columns), with the background.
    curves
        The ROC and precision-recall curves of each class, at up to 1,000 thresholds.
    unit
        Of the distances: ``"px"``, ``"µm"``, or ``"spacing"`` for the unit of that keyword.
    """

    kind = "pixels"
    table: pd.DataFrame
    means: pd.DataFrame
    confusion: pd.DataFrame
    curves: pd.DataFrame
    pairing: Pairing
    unit: str

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.pairing}"

    @property
    def summary(self) -> pd.DataFrame:
        """`table`, and with several classes, `means` below it."""
        if len(self.table) == 1:
            return self.table
        return pd.concat([self.table, self.means]).rename_axis("class")

    @functools.cached_property
    def mistakes(self) -> pd.DataFrame:
        """The true objects that have no hit at all, largest first. Empty for a slide."""
        in_memory = isinstance(self.error_map, np.ndarray)
        return missed_objects(self.error_map if in_memory else np.zeros((1, 1), np.uint8))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MatchScores(Scores):
    """Scores of a one-to-one matching.

    Attributes
    ----------
    matches
        A row for each pair: ``prediction``, ``truth``, and their ``iou`` or ``distance``.
    mistakes
        A row for each miss and false alarm: ``error``, its ``label`` or number, and where it is.
    """

    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float
    matches: pd.DataFrame
    mistakes: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        return self.summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InstanceScores(MatchScores, MappedScores):
    """Scores of objects. ``pq`` is panoptic quality, the product of ``sq`` and ``f1``."""

    kind = "objects"
    sq: float
    pq: float
    aji: float
    integrity_rate: float
    missing_rate: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DetectionScores(MatchScores):
    """Scores of points. `matches` and `mistakes` number the points as they were given."""

    kind = "points"
    #: The predicted points that were matched.
    hits: Array
    unit: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClusterScores(Scores):
    """Scores of a partition whose values are arbitrary."""

    kind = "clusters"
    ari: float
    variation_of_information: float
    asa: float
    boundary_recall: float
    undersegmentation_error: float

    @property
    def table(self) -> pd.DataFrame:
        return self.summary


def scores_from_tree(tree: dict[str, Any]) -> Scores:
    types = (SegmentationScores, InstanceScores, DetectionScores, ClusterScores)
    fields = tree["scores"]
    fields["placement"] = fields["placement"] and Placement(**fields["placement"])
    if "pairing" in fields:
        tables = {name: dict(fields["pairing"][name]) for name in _PAIRING_TABLES}
        fields["pairing"] = Pairing(classes=fields["pairing"]["classes"], **tables)
    if "errors" in fields and math.prod(fields["errors"].shape) > tiling.ONE_PIECE:
        fields["errors"] = Tiled.of(fields["errors"])
    return {each.kind: each for each in types}[tree["compared"]](**fields)
