"""Scores from counts."""

import math


def ratio(part: float, whole: float) -> float:
    """NaN where there is nothing to take a share of."""
    return float(part / whole) if whole else math.nan


def found(tp: float, fp: float, fn: float) -> tuple[float, float, float]:
    """Precision, recall and F1.

    Predicting nothing where there was something has precision 0, so that it stays in a mean.
    """
    return ratio(tp, (tp + fp) or fn), ratio(tp, tp + fn), ratio(2 * tp, 2 * tp + fp + fn)


def overlap_scores(tp: int, fp: int, fn: int, tn: int) -> dict[str, float]:
    """Give Python integers: the products overflow 64 bits on a slide."""
    precision, sensitivity, dice = found(tp, fp, fn)
    determinant = tp * tn - fp * fn
    spread = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "dice": dice,
        "iou": ratio(tp, tp + fp + fn),
        "sensitivity": sensitivity,
        "specificity": ratio(tn, tn + fp),
        "fpr": ratio(fp, tn + fp),
        "precision": precision,
        "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        # Errors with one side constant are no better than chance: 0, and not undefined.
        "mcc": ratio(determinant, spread or fp + fn),
        "kappa": ratio(2 * determinant, (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
    }
