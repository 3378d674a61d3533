"""Turning the networks' outputs into candidates and probabilities, by labelled fields."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.excerpt import Excerpt
from napari_pathseg.mitosis.fields import Field, distances, to_fine
from napari_pathseg.mitosis.inference import Predictor
from napari_pathseg.mitosis.peaks import find_peaks, leaders
from napari_pathseg.mitosis.scales import FINE_UM, MATCH_UM, MERGE_UM

_MATCH = MATCH_UM / FINE_UM
_RECALL = 0.98
_LOWEST_LOGIT = -4.0
# It takes about twenty labelled cells to move the offset halfway to where they put it.
_PULL = 4
# The candidates of a square millimetre at most, or 60 in a field of a 40x objective.
_MOST_PER_MM2 = 420


def candidates(predictor: Predictor, field: Field, least: float) -> tuple[Array, Array]:
    """Stage 1's peaks in the field's pixels, and their logits."""
    _, points, logits = find_peaks(predictor.find(field.coarse), least)
    return to_fine(points), logits


def patches_at(field: Field, points: Array) -> Array:
    return Excerpt(field.picture, Grid(field.picture.shape[:2])).patches(points, 1)


@dataclass(frozen=True)
class Trial:
    """How a cascade did on fields that it was not trained on."""

    #: For each true mitosis, the highest logit that stage 1 gave near it.
    best_peaks: Array
    #: For each candidate: the logit of stage 1, that of both, and whether it is a mitosis.
    rows: Array

    @classmethod
    def on(cls, predictor: Predictor, fields: Sequence[Field]) -> "Trial":
        best, rows = [], [np.empty((0, 3))]
        for done, field in enumerate(fields):
            report("Calibrating", done / len(fields))
            points, first = candidates(predictor, field, _LOWEST_LOGIT)
            for mitosis in field.mitoses:
                is_near = np.linalg.norm(points - mitosis, axis=1) <= _MATCH
                best.append(first[is_near].max(initial=_LOWEST_LOGIT))
            highest = np.argsort(-first)[: int(field.area_mm2 * _MOST_PER_MM2) + 1]
            points, first = points[highest], first[highest]
            both = predictor.judge(patches_at(field, points), first)
            is_kept = leaders(points, both, MERGE_UM / FINE_UM) == np.arange(len(points))
            is_kept &= distances(points, field.ignored) > _MATCH
            rows.append(np.c_[first, both, distances(points, field.mitoses) <= _MATCH][is_kept])
        return cls(np.array(best), np.vstack(rows))

    def drifted(self, before: "Trial", after: "Trial") -> "Trial":
        """With its logits moved as further training moved those of other fields."""
        best = 2 * len(before.best_peaks)
        first, both = np.subtract(
            *(np.sort(each.rows[:, :2], axis=0)[-best:].mean(axis=0) for each in (after, before))
        )
        return Trial(self.best_peaks + first, self.rows + np.array([first, both, 0]))


def calibrated(trials: Sequence[Trial]) -> list[float]:
    """The least logit of a candidate, and the slope and offset of the probability's logit."""
    first, both, is_mitosis = np.vstack([trial.rows for trial in trials]).T
    for_recall = np.quantile(np.concatenate([trial.best_peaks for trial in trials]), 1 - _RECALL)
    least = max(float(for_recall), first.min() if len(first) else _LOWEST_LOGIT)
    logits, labels = both[first >= least], is_mitosis[first >= least]

    def loss(line: Array) -> tuple[float, Array]:
        """Logistic regression, with a slight pull to the identity for when examples are few."""
        fitted, away = line[0] * logits + line[1], line - (1, 0)
        errors = expit(fitted) - labels
        value = (np.logaddexp(0, fitted) - labels * fitted).sum() + 0.05 * away @ away
        return value, np.array([errors @ logits, errors.sum()]) + 0.1 * away

    return [least, *minimize(loss, [1, 0], jac=True, bounds=[(0.2, 5), (None, None)]).x.tolist()]


def shifted(calibration: list[float], before: Trial, after: Trial) -> list[float]:
    """A calibration moved to suit a model that was fine-tuned on the fields of both trials.

    Rejected cells are harder than the usual negatives, so they push all the logits down. That is
    undone, and the offset then moves as far as the labels say that the first model was off.
    """
    least, slope, offset = calibration
    least += min(float(np.mean(after.best_peaks - before.best_peaks)), 0)
    if not (len(before.rows) and len(after.rows)):
        return [least, slope, offset]
    count = min(2 * len(before.best_peaks), len(before.rows), len(after.rows))
    old, new = (np.sort(each.rows[:, 1])[-count:].mean() for each in (before, after))
    # Below where a review stops, only the missed mitoses have labels, and they are no fair sample.
    _, logits, labels = before.rows.T
    is_fair = logits >= logits[labels == 0].min(initial=-offset / slope)
    logits, labels = logits[is_fair], labels[is_fair]

    def slope_of_loss(change: float) -> float:
        return float((expit(slope * logits + offset + change) - labels).sum() + _PULL * change)

    reach = len(labels) / _PULL + 1
    return [least, slope, offset + slope * (old - new) + brentq(slope_of_loss, -reach, reach)]
