"""Scores of a probability map, over every threshold."""

import math

import numpy as np
import pandas as pd

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.metrics.settings import RANKING

_CURVE_POINTS = 1000
_CURVE_COLUMNS = ["threshold", "fpr", "sensitivity", "precision"]


def require_probabilities(values: Array) -> None:
    low, high = values.min(), values.max()
    # A softmax in float32 can overshoot by a rounding error.
    if not -1e-6 <= low <= high <= 1 + 1e-6:
        found = "NaN" if np.isnan(low) else f"values from {low:g} to {high:g}"
        raise InputError(
            f"The probability map holds {found}, outside 0 to 1. Scale it, or apply a sigmoid."
        )


def ranking_scores(
    positives: Array, negatives: Array, specificity: float
) -> tuple[dict[str, float], pd.DataFrame]:
    """Exact scores and thinned curves, from the probabilities of the true and the other pixels.

    Sorting the two apart needs no indices, and only the positives' values can be corners of
    a curve. Both arrays are sorted in place.
    """
    if not len(positives):
        return dict.fromkeys(RANKING, math.nan), pd.DataFrame(columns=_CURVE_COLUMNS, dtype=float)
    positives.sort()
    negatives.sort()
    starts = np.flatnonzero(np.r_[True, positives[1:] != positives[:-1]])
    thresholds = positives[starts]
    tp, gained = len(positives) - starts, np.diff(starts, append=len(positives))
    fp, fp_above = (
        len(negatives) - np.searchsorted(negatives, thresholds, side) for side in ("left", "right")
    )
    n_negatives = len(negatives) or math.nan
    sensitivity, precision, fpr = tp / len(positives), tp / (tp + fp), fp / n_negatives
    dice = 2 * tp / (tp + fp + len(positives))
    specific_enough = sensitivity[1 - fpr >= specificity - 1e-12].max(initial=0)
    scores = (
        1 - gained @ ((fp + fp_above) / 2) / len(positives) / n_negatives,
        gained @ precision / len(positives),
        thresholds[dice.argmax()],
        dice.max(),
        specific_enough if len(negatives) else math.nan,
    )
    # Each threshold is a step of the curve: from just above it to just at it.
    kept = np.unique(np.linspace(0, len(tp) - 1, _CURVE_POINTS // 2).round().astype(np.intp))[::-1]
    hits = np.r_[0, np.c_[tp[kept] - gained[kept], tp[kept]].ravel(), len(positives)]
    alarms = np.r_[0, np.c_[fp_above[kept], fp[kept]].ravel(), len(negatives)]
    above = np.nextafter(thresholds[kept], np.inf)
    curve = (
        np.r_[np.inf, np.c_[above, thresholds[kept]].ravel(), 0],
        alarms / n_negatives,
        hits / len(positives),
        np.divide(hits, hits + alarms, out=np.ones(len(hits)), where=hits + alarms > 0),
    )
    table = pd.DataFrame(dict(zip(_CURVE_COLUMNS, curve, strict=True)))
    table = table.drop_duplicates(["fpr", "sensitivity"], ignore_index=True)
    return dict(zip(RANKING, map(float, scores), strict=True)), table
