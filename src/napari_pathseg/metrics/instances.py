"""Scores of objects."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import Array
from napari_pathseg.metrics.alignment import Frame, in_memory
from napari_pathseg.metrics.blocks import Block, Lookup, Overlaps
from napari_pathseg.metrics.error_map import (
    FALSE_ALARM,
    MISS,
    drawn,
    error_codes,
    mistakes_table,
    sizes_and_centres,
)
from napari_pathseg.metrics.formulas import found, ratio
from napari_pathseg.metrics.matching import best_matching
from napari_pathseg.metrics.naming import class_values
from napari_pathseg.metrics.objects import as_objects, with_hidden_outlines
from napari_pathseg.metrics.operands import Operands
from napari_pathseg.metrics.results import InstanceScores
from napari_pathseg.metrics.settings import ObjectSettings


@keywords_from(ObjectSettings)
def evaluate_instances(
    prediction: Any,
    truth: Any,
    *,
    mask: Any = None,
    classes: Mapping[int, Any] | None = None,
    ignore: int | Sequence[int] | None = None,
    **options: Any,
) -> InstanceScores:
    """Match predicted objects to true ones, and score the matching.

    Parameters
    ----------
    prediction, truth
        As for `evaluate_segmentation`. Each non-zero value, or each outline, is an object. In an
        array with a single non-zero value, each connected part is.
    mask, ignore
        Only pixels inside the mask, and whose true value is not ignored, are scored.
    classes
        For maps of classes, a dict from predicted value to true value, such as ``{1: 0, 2: 1}``.
        The objects are the connected parts of the classes that are not paired with 0.

    Examples
    --------
    >>> scores = evaluate_instances([[7, 7, 7, 0, 0, 0]], [[1, 1, 1, 1, 0, 2]])
    >>> scores.tp, scores.fn, scores.pq
    (1, 1, 0.5)
    """
    settings = ObjectSettings.from_keywords(options)
    given, ignored = Operands.of(prediction, truth, mask), class_values(ignore, "ignore")
    frame = Frame.of(*given)
    predicted, true, inside = frame.place_all(given)
    if ignored:
        scored = ~np.isin(in_memory(true), ignored)
        inside = scored if inside is None else scored & (in_memory(inside) != 0)
    overlaps = Overlaps.count(predicted, true, inside, moments=True)
    objects = as_objects(predicted, true, given, overlaps, classes)
    if objects[0] is not predicted or objects[1] is not true:
        predicted, true = objects
        overlaps = Overlaps.count(predicted, true, inside, moments=True)
    if inside is None:
        overlaps = with_hidden_outlines(overlaps, given, frame)
    scores = _object_scores(overlaps, settings)
    partner = Lookup(scores["matches"]["prediction"], scores["matches"]["truth"], 0, np.int64)

    def errors(block: Block) -> Array:
        own, wanted = np.asarray(predicted[block]), np.asarray(true[block])
        codes = error_codes(own != 0, wanted != 0, partner(own) == wanted)
        return codes if inside is None else codes * (np.asarray(inside[block]) != 0)

    return InstanceScores(
        **scores,
        errors=drawn(errors, frame),
        settings=asdict(settings) | {"ignore": ignored},
        sources=given.origins,
        placement=frame.placement,
    )


def _object_scores(overlaps: Overlaps, settings: ObjectSettings) -> dict[str, Any]:
    predicted, left, predicted_size, predicted_centre = sizes_and_centres(
        overlaps.prediction, overlaps
    )
    true, right, true_size, true_centre = sizes_and_centres(overlaps.truth, overlaps)
    touching = (overlaps.prediction != 0) & (overlaps.truth != 0)
    left, right, shared = left[touching], right[touching], overlaps.pixels[touching]
    union = predicted_size[left] + true_size[right] - shared
    iou = shared / union

    close = np.flatnonzero(iou > settings.iou_threshold)
    matched = close[best_matching(left[close], right[close], 1 - iou[close])]
    alarms, misses = _unused(predicted, left[matched]), _unused(true, right[matched])
    tp, fp, fn = len(matched), int(alarms.sum()), int(misses.sum())
    precision, recall, f1 = found(tp, fp, fn)

    # AJI gives each true object its best prediction, even one that another has used.
    order = np.lexsort((left, -iou, right))
    best = order[np.unique(right[order], return_index=True)[1]]
    leftover = predicted_size[_unused(predicted, left[best])].sum()
    leftover += true_size[_unused(true, right[best])].sum()
    covered = (np.bincount(right, shared, len(true)) / true_size)[true != 0]
    mistakes = [
        mistakes_table(code, labels[chosen], centres[chosen], pixels=sizes[chosen])
        for code, chosen, labels, sizes, centres in [
            (MISS, misses, true, true_size, true_centre),
            (FALSE_ALARM, alarms, predicted, predicted_size, predicted_centre),
        ]
    ]
    matches = {"prediction": predicted[left], "truth": true[right], "iou": iou}
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "sq": ratio(iou[matched].sum(), tp or fp + fn),
        "pq": ratio(iou[matched].sum(), tp + (fp + fn) / 2),
        "aji": ratio(shared[best].sum(), union[best].sum() + leftover),
        "integrity_rate": ratio(np.sum(covered >= settings.coverage), len(covered)),
        "missing_rate": ratio(np.sum(covered == 0), len(covered)),
        "matches": pd.DataFrame(matches).iloc[matched].sort_values("truth", ignore_index=True),
        "mistakes": pd.concat(mistakes, ignore_index=True),
    }


def _unused(labels: Array, used: Array) -> Array:
    free = labels != 0
    free[used] = False
    return np.asarray(free)
