"""What mitosis detection returns."""

import dataclasses
import functools
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.io.source import Source
from napari_pathseg.mitosis import exports
from napari_pathseg.mitosis.counted_area import CountedArea
from napari_pathseg.mitosis.hotspot import Hotspot, density_map, find_hotspot
from napari_pathseg.mitosis.review import ADDED, REJECTED, UNREVIEWED, Review
from napari_pathseg.mitosis.scales import MATCH_UM
from napari_pathseg.mitosis.settings import COUNTING, MITOSIS_KIND, MitosisSettings


@dataclass(frozen=True, eq=False)
class Findings:
    """What the networks said, before any threshold or review."""

    #: The fingerprint of the model.
    model: str
    #: Stage 1's map, from 0 to 255, on the tissue's grid.
    first_stage: Array
    candidates: Array
    #: Stage 1's own score of each candidate.
    candidate_scores: Array
    #: The candidates merged to one a cell, best first, and their probabilities.
    cells: Array
    scores: Array


@dataclass(frozen=True, eq=False, repr=False)
class MitosisResult:
    """One image's mitoses. Points are (row, column) in its full-resolution pixels.

    Methods such as `accept` return a new result, and never run the networks again.
    """

    source: Source
    settings: MitosisSettings
    findings: Findings
    tissue: CountedArea
    review: Review = field(default_factory=Review)

    def __repr__(self) -> str:
        return (
            f"MitosisResult({self.count} mitoses in {self.tissue_mm2:.3g} mm², "
            f"threshold={self.settings.threshold:g}, hotspot={self.hotspot})"
        )

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """Each scored or decided cell, best first: row, column, score, status and counted."""
        table = self.unclipped_table
        return table[self.tissue.holds(places(table))].reset_index(drop=True)

    @functools.cached_property
    def unclipped_table(self) -> pd.DataFrame:
        """`table`, with the cells outside the region too."""
        found, reach = self.findings, MATCH_UM / self.tissue.pixel_size_um
        statuses, added, rejected = self.review.applied(found.cells, reach)
        points = np.vstack([added, found.cells, rejected])
        scores = np.r_[np.ones(len(added)), found.scores, np.zeros(len(rejected))]
        statuses = np.array([*[ADDED] * len(added), *statuses, *[REJECTED] * len(rejected)], object)
        is_counted = np.where(
            statuses == UNREVIEWED, scores >= self.settings.threshold, statuses != REJECTED
        )
        table = pd.DataFrame(points, columns=["row", "column"])
        return table.assign(score=scores, status=statuses, counted=is_counted)

    @functools.cached_property
    def mitoses(self) -> pd.DataFrame:
        """The rows of `table` that count."""
        return self.table[self.table["counted"]]

    @property
    def points(self) -> Array:
        """N x 2: those above the threshold that were not rejected, and those accepted or added."""
        return places(self.mitoses)

    @property
    def scores(self) -> Array:
        """The probability of each of `points`. It is 1 for those added by hand."""
        return np.array(self.mitoses["score"])

    @property
    def candidates(self) -> Array:
        """N x 2: all that stage 2 looked at."""
        return self.findings.candidates

    @property
    def count(self) -> int:
        return len(self.mitoses)

    @property
    def tissue_mm2(self) -> float:
        return self.tissue.area_mm2

    @property
    def count_per_mm2(self) -> float:
        """Over all the tissue examined. NaN if there is none."""
        return self.count / self.tissue_mm2 if self.tissue_mm2 else math.nan

    @functools.cached_property
    def hotspot(self) -> Hotspot | None:
        """``None`` if there is no tissue."""
        return find_hotspot(self.tissue, self.table, self.settings)

    @property
    def density(self) -> Array:
        """Mitoses per mm², smoothed over about 0.2 mm. It lies on the grid ``.tissue.bins``."""
        return density_map(self.tissue, self.points)

    @property
    def summary(self) -> pd.DataFrame:
        """The counts and the score, as one row."""
        return exports.summary(self)

    def with_threshold(self, threshold: float) -> "MitosisResult":
        """The same result at another threshold. The review's decisions stand."""
        return self.with_settings(threshold=threshold)

    def with_settings(self, **counting: Any) -> "MitosisResult":
        """With another ``threshold``, ``hotspot_mm2``, ``score_1_up_to`` or ``score_3_from``."""
        if others := counting.keys() - set(COUNTING):
            raise InputError(f"{', '.join(others)} cannot change without a new run.")
        settings = MitosisSettings(**vars(self.settings) | counting)
        return self if settings == self.settings else dataclasses.replace(self, settings=settings)

    def within(self, region: Any, *, tissue: Any = None) -> "MitosisResult":
        """Counted only inside a box or shapes, such as the tumour, and inside a `tissue` mask.

        ``None`` is all again.
        """
        tumour = None if region is None else Region.of(region, self.source)
        if tissue is not None:
            mask = TissueMask.of(tissue, self.source.size, self.source.placement)
            if mask != self.tissue.examined.tissue:
                tumour = dataclasses.replace(Region.of(region, self.source), tissue=mask)
        if tumour == self.tissue.tumour:
            return self
        return dataclasses.replace(self, tissue=dataclasses.replace(self.tissue, tumour=tumour))

    def accept(self, points: Any) -> "MitosisResult":
        """Confirm the cells at these points. A point with no cell within 7.5 µm adds one."""
        return self.reviewed(accepted=points)

    def reject(self, points: Any) -> "MitosisResult":
        """Rule out the cells at these points."""
        return self.reviewed(rejected=points)

    def reviewed(self, *, accepted: Any = (), rejected: Any = ()) -> "MitosisResult":
        """`reject` and then `accept`, as one action."""
        review = self.review.decided(
            rejected=self._checked(rejected), accepted=self._checked(accepted)
        )
        return dataclasses.replace(self, review=review)

    def undo(self) -> "MitosisResult":
        """Without the last action of the review."""
        return dataclasses.replace(self, review=self.review.undone())

    def with_review_of(self, earlier: "MitosisResult") -> "MitosisResult":
        """With the decisions of an earlier run, if that was on the same pixels."""
        is_same = earlier.source.identity == self.source.identity
        return dataclasses.replace(self, review=earlier.review) if is_same else self

    def without_review(self) -> "MitosisResult":
        return dataclasses.replace(self, review=Review())

    def _checked(self, given: Any) -> Array:
        points = as_points(given)
        if not (is_inside := self.tissue.holds(points)).all():
            row, column = points[~is_inside][0]
            raise InputError(
                f"Row {row:.0f}, column {column:.0f} lies outside the area that is counted. Mark "
                "cells inside the image and its region."
            )
        return points

    def export(self, path: PathLike) -> None:
        """Write the mitoses as ``*.csv``, or with the hotspot as ``*.geojson`` for QuPath."""
        exports.export(self, path)

    def save(self, path: PathLike) -> None:
        """Save for `load` or napari's File > Open. Name the file ``*.mitosis.pathseg``.

        It links to the image's file, or holds the pixels if there is none.
        """
        findings, tissue = self.findings, self.tissue
        tree = {
            "source": self.source.to_tree(Path(path).expanduser()),
            "settings": self.settings,
            "findings": vars(findings) | {"first_stage": Tiled.of(findings.first_stage)},
            "tissue": {name: getattr(tissue, name) for name in ("grid", "examined", "tumour")}
            | {"found": Tiled.of(tissue.found)},
            "review": self.review,
        }
        container.write(path, MITOSIS_KIND, tree)


def places(table: pd.DataFrame) -> Array:
    return np.column_stack([table["row"], table["column"]])


def as_points(given: Any) -> Array:
    """One (row, column) or several, as N x 2."""
    try:
        points = np.array(given, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError("Points must be N x 2 numbers: (row, column).") from error
    if points.size and (points.shape[1:] != (2,) or not np.isfinite(points).all()):
        raise InputError(f"Points must be N x 2 finite numbers, and these have {points.shape}.")
    return points.reshape(-1, 2)


def result_from_tree(tree: dict[str, Any], file: Path) -> MitosisResult:
    source, tissue = Source.from_tree(tree["source"], file), tree["tissue"]
    assert source.pixel_size_um
    if tissue["grid"]["shape"] != tissue["found"].shape:
        raise ValueError("its tissue does not fit its grid")
    return MitosisResult(
        source,
        MitosisSettings(**tree["settings"]),
        Findings(**tree["findings"]),
        CountedArea(
            Grid(**tissue["grid"]),
            source.pixel_size_um,
            tissue["found"],
            Region.from_tree(tissue["examined"]),
            tissue["tumour"] and Region.from_tree(tissue["tumour"]),
        ),
        Review(**tree["review"]),
    )
