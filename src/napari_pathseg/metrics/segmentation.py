"""Scores of classes, pixel by pixel."""

from collections.abc import Sequence
from typing import Any

from napari_pathseg.core.settings import keywords_from
from napari_pathseg.metrics.comparison import Comparison
from napari_pathseg.metrics.naming import Naming, class_values
from napari_pathseg.metrics.operands import Operands
from napari_pathseg.metrics.pairing import pair
from napari_pathseg.metrics.results import SegmentationScores
from napari_pathseg.metrics.settings import (
    PixelSettings,
)


@keywords_from(PixelSettings)
def evaluate_segmentation(
    prediction: Any,
    truth: Any,
    *,
    mask: Any = None,
    spacing: float | Sequence[float] | None = None,
    probability: Any = None,
    metrics: Sequence[str] | None = None,
    classes: Any = None,
    ignore: int | str | Sequence[int | str] | None = None,
    **options: Any,
) -> SegmentationScores:
    """Score a segmentation, in 2-D or 3-D, against the truth.

    Parameters
    ----------
    prediction, truth
        Label arrays of one shape, paths, annotations, or Labels or Shapes layers, which meet in
        world coordinates. 0 is the background. Masks of 0/1 and 0/255 are both class 1.
    mask
        Only its non-zero pixels are scored.
    spacing
        The size of a pixel along each axis, for distances. By default the truth's own, in µm.
    probability
        From 0 to 1: one map for a single class, or one for each predicted value on a last axis.
    metrics
        The columns wanted; nothing else is computed. By default all but ``"cldice"``, and on a
        slide only those that need counting alone.
    classes
        A dict from predicted value to true value, to ``"any"`` for every true value but 0, or to
        the name of a class of outlines. ``"foreground"`` merges all non-zero values on both sides.
        ``"same"`` pairs equal values, and a list does so and scores only those.
    ignore
        True values, or names, whose pixels are not scored.

    Examples
    --------
    >>> scores = evaluate_segmentation([[0, 1, 1, 0]], [[0, 0, 255, 255]])
    >>> float(scores.table.loc[1, "dice"]), scores.error_map.tolist()
    (0.5, [[0, 2, 1, 3]])
    """
    settings = PixelSettings.from_keywords(options)
    given = Operands.of(prediction, truth, mask)
    naming = Naming.of([given[:2]])
    comparison = Comparison.of(given, spacing, class_values(ignore, "ignore", naming), naming)
    pairing = pair([comparison.overlaps], classes, comparison.ignore, naming)
    return comparison.score(pairing, probability, metrics, settings)
