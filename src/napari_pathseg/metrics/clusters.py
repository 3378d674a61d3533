"""Scores of clusters and superpixels, whose label values are arbitrary."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.tiling import with_halo
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.metrics.alignment import Frame
from napari_pathseg.metrics.blocks import Overlaps, blocks
from napari_pathseg.metrics.formulas import ratio
from napari_pathseg.metrics.naming import class_values
from napari_pathseg.metrics.operands import Operands
from napari_pathseg.metrics.results import ClusterScores
from napari_pathseg.metrics.settings import ClusterSettings


@keywords_from(ClusterSettings)
def evaluate_clusters(
    prediction: Any,
    truth: Any,
    *,
    mask: Any = None,
    ignore: int | Sequence[int] | None = None,
    **options: Any,
) -> ClusterScores:
    """Compare two partitions of an image, or of a list of points. 0 is a cluster like any other.

    Examples
    --------
    >>> scores = evaluate_clusters([5, 5, 9, 9], [0, 0, 1, 1])
    >>> scores.ari, scores.variation_of_information
    (1.0, 0.0)
    """
    settings = ClusterSettings.from_keywords(options)
    given, ignored = (
        Operands.of(_numbered(prediction), _numbered(truth), mask),
        class_values(ignore, "ignore"),
    )
    frame = Frame.of(*given)
    predicted, true, inside = frame.place_all(given)
    overlaps = Overlaps.count(predicted, true, inside).without(ignored)
    shared, total = overlaps.pixels, int(overlaps.pixels.sum())
    left, right = (
        np.unique(v, return_inverse=True)[1] for v in (overlaps.prediction, overlaps.truth)
    )
    predicted_size, true_size = (np.bincount(side, shared) for side in (left, right))
    largest = np.zeros(len(predicted_size), np.int64)
    np.maximum.at(largest, left, shared)
    surprise = np.log2(predicted_size[left] / shared) + np.log2(true_size[right] / shared)
    return ClusterScores(
        ari=_adjusted_rand_index(shared, predicted_size, true_size),
        variation_of_information=float(shared @ surprise / total),
        asa=float(largest.sum() / total),
        boundary_recall=_boundary_recall(predicted, true, inside, ignored, settings.boundary_reach),
        undersegmentation_error=float(
            np.minimum(shared, predicted_size[left] - shared).sum() / total
        ),
        settings=asdict(settings) | {"ignore": ignored},
        sources=given.origins,
        placement=frame.placement,
    )


def _numbered(labels: Any) -> Any:
    """Clusters may have names."""
    is_listed = isinstance(labels, list | tuple | np.ndarray | pd.Series)
    if is_listed and (values := np.asarray(labels)).dtype.kind in "OUS":
        return pd.factorize(values.ravel())[0].reshape(values.shape)
    return labels


def _adjusted_rand_index(shared: Array, predicted_size: Array, true_size: Array) -> float:
    # Python integers, since the products overflow 64 bits.
    both, predicted, true, possible = (
        sum(math.comb(int(size), 2) for size in sizes[sizes > 1])
        for sizes in (shared, predicted_size, true_size, shared.sum(keepdims=True))
    )
    if both == predicted == true:
        return 1.0
    chance = 2 * predicted * true
    return (2 * both * possible - chance) / ((predicted + true) * possible - chance)


def _boundary_recall(
    predicted: AnyArray, true: AnyArray, mask: AnyArray | None, ignored: list[int], reach: int
) -> float:
    if len(true.shape) < 2:
        return math.nan
    found = total = 0
    for block in blocks(true.shape, "Following boundaries"):
        outer, inner = with_halo(block, reach + 1, true.shape)
        labels = np.asarray(true[outer])
        scored = ~np.isin(labels, ignored) & (mask is None or np.asarray(mask[outer]) != 0)
        wanted = _boundary(labels, scored)[inner]
        offered = _boundary(np.asarray(predicted[outer]), scored)
        found += int(ndimage.maximum_filter(offered, 2 * reach + 1)[inner][wanted].sum())
        total += int(wanted.sum())
    return ratio(found, total)


def _boundary(labels: Array, scored: Array) -> Array:
    """The pixels that differ from the next along some axis, where both are scored."""
    boundary = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        target, values, valid = (np.moveaxis(each, axis, 0) for each in (boundary, labels, scored))
        target[:-1] |= (values[:-1] != values[1:]) & valid[:-1] & valid[1:]
    return boundary
