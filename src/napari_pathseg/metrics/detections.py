"""Scores of points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement, layer_kind, transformed
from napari_pathseg.core.types import Array
from napari_pathseg.metrics.alignment import in_memory, measure
from napari_pathseg.metrics.blocks import Overlaps
from napari_pathseg.metrics.error_map import (
    FALSE_ALARM,
    MISS,
    components,
    mistakes_table,
    sizes_and_centres,
)
from napari_pathseg.metrics.formulas import found
from napari_pathseg.metrics.matching import best_matching
from napari_pathseg.metrics.operands import Operand, Operands, operand
from napari_pathseg.metrics.results import DetectionScores
from napari_pathseg.metrics.settings import PointSettings

_MOST_CANDIDATE_PAIRS = 20_000_000


def evaluate_detections(
    points: Any,
    truth: Any,
    *,
    radius: float,
    spacing: float | Sequence[float] | None = None,
    mask: Any = None,
) -> DetectionScores:
    """Match points one to one within a radius: as many as possible, then as close as possible.

    Parameters
    ----------
    points, truth
        N x D coordinates, Points layers, annotations or their files. Outlines, and the objects of
        a Labels layer or mask file, count as their centres.
    radius
        In the unit of `spacing`; without that, in µm for a calibrated truth layer, else in pixels.
    mask
        Only points on its non-zero pixels are scored.

    Examples
    --------
    >>> scores = evaluate_detections([(0, 1), (0, 4)], [(0, 2), (0, -1)], radius=2)
    >>> scores.tp, scores.f1
    (2, 1.0)
    """
    reach = PointSettings(radius=radius).radius
    if reach is None:
        raise InputError("Points need a radius to match within. Set it.")
    one, other = _operand(points, "prediction"), _operand(truth, "truth")
    placement = other.placement or one.placement
    predicted, true = _coordinates(one, "prediction"), _coordinates(other, "truth")
    ndim = (true if len(true) or not len(predicted) else predicted).shape[1]
    if len(predicted) and predicted.shape[1] != ndim:
        raise InputError(f"The points have shape {predicted.shape} but the truth has {true.shape}.")
    predicted, true = predicted.reshape(-1, ndim), true.reshape(-1, ndim)
    predicted = _moved(predicted, one.placement, placement)
    steps, unit = measure(spacing, ndim, placement, other.pixel_size_um)
    inside = None if mask is None else operand(mask, "mask")
    kept = [_inside(each, inside, placement) for each in (predicted, true)]
    trees = KDTree(predicted[kept[0]] * steps), KDTree(true[kept[1]] * steps)
    # The slack keeps a distance of exactly the radius inside, whatever the rounding.
    limit = reach * (1 + 1e-9)
    if trees[0].count_neighbors(trees[1], limit) > _MOST_CANDIDATE_PAIRS:
        raise InputError(
            f"radius={reach:g} allows more than {_MOST_CANDIDATE_PAIRS:,} pairs of points. "
            "Check its unit."
        )
    pairs = trees[0].sparse_distance_matrix(trees[1], limit, output_type="ndarray")
    pairs = pairs[best_matching(pairs["i"], pairs["j"], pairs["v"] / (limit or 1))]
    matches = {
        "prediction": kept[0][pairs["i"]],
        "truth": kept[1][pairs["j"]],
        "distance": pairs["v"],
    }
    alarms, misses = np.delete(kept[0], pairs["i"]), np.delete(kept[1], pairs["j"])
    precision, recall, f1 = found(len(pairs), len(alarms), len(misses))
    mistakes = [
        mistakes_table(MISS, misses, true[misses]),
        mistakes_table(FALSE_ALARM, alarms, predicted[alarms]),
    ]
    return DetectionScores(
        tp=len(pairs),
        fp=len(alarms),
        fn=len(misses),
        precision=precision,
        recall=recall,
        f1=f1,
        matches=pd.DataFrame(matches).sort_values("truth", ignore_index=True),
        mistakes=pd.concat(mistakes, ignore_index=True),
        hits=predicted[matches["prediction"]],
        unit=unit,
        settings={"radius": reach, "spacing": steps},
        sources=Operands(one, other, inside).origins,
        placement=placement,
    )


def _operand(source: Any, name: str) -> Operand:
    """Here a bare array is coordinates, not labels."""
    given = operand(source, name)
    is_bare = isinstance(source, Sequence) and not isinstance(source, str)
    if given.array is not None and (is_bare or hasattr(source, "shape")) and not layer_kind(source):
        return Operand(points=np.asarray(given.array, float))
    return given


def _coordinates(given: Operand, name: str) -> Array:
    if given.annotations is not None:
        outlines = zip(given.annotations.shapes, given.annotations.classes, strict=True)
        # In QuPath, a class that ends in a star marks a frame, such as a hotspot.
        objects = [shape for shape, name in outlines if not name.endswith("*")]
        centres = shapely.get_coordinates(shapely.centroid(objects))
        return np.vstack([given.annotations.points, centres])
    if given.points is None:
        labels = in_memory(given.array)
        overlaps = Overlaps.count(labels, labels, None, moments=True)
        if np.count_nonzero(overlaps.truth) == 1:
            overlaps = Overlaps.count(labels, components(labels != 0), None, moments=True)
        values, _, _, centres = sizes_and_centres(overlaps.truth, overlaps)
        return np.asarray(centres[values != 0])
    points = given.points if given.points.size or given.points.ndim == 2 else np.empty((0, 2))
    if points.ndim != 2 or not 0 < points.shape[1] < 6 or not np.isfinite(points).all():
        cause = f"has shape {points.shape}" if np.isfinite(points).all() else "holds NaN"
        raise InputError(f"The {name} {cause}. Points must be N x 2 or N x 3 finite coordinates.")
    return points


def _moved(points: Array, source: Placement | None, target: Placement | None) -> Array:
    if source is None or target is None or not len(points):
        return points
    if source.ndim != target.ndim:
        raise InputError(f"One layer has {source.ndim} axes and another {target.ndim}.")
    return transformed(points, source.into(target))


def _inside(points: Array, given: Operand | None, placement: Placement | None) -> Array:
    """The numbers of the points that lie on the mask."""
    if given is None:
        return np.arange(len(points))
    points = _moved(points, placement, given.placement)
    if given.annotations is not None and given.annotations.areas:
        outline = shapely.union_all([item.geometry for item in given.annotations.areas])
        return np.flatnonzero(shapely.intersects_xy(outline, *points.T[-2:]))
    values = np.zeros(()) if given.array is None else in_memory(given.array)
    if not values.any():
        raise InputError("The mask is empty, so no point is left to score. Check the mask.")
    if values.ndim != points.shape[1]:
        raise InputError(f"The mask has shape {values.shape} but the points have {points.shape}.")
    cells = np.floor(points + 0.5).astype(np.intp)
    within = np.flatnonzero(((cells >= 0) & (cells < values.shape)).all(axis=1))
    return np.asarray(within[values[tuple(cells[within].T)] != 0])
