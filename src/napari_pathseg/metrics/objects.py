"""What counts as one object, in labels, masks, maps of classes and outlines."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import transformed
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.metrics.alignment import Frame, in_memory
from napari_pathseg.metrics.blocks import Overlaps
from napari_pathseg.metrics.error_map import (
    components,
)
from napari_pathseg.metrics.operands import Operand, Operands
from napari_pathseg.metrics.pairing import FEW, PairingError


def as_objects(
    predicted: AnyArray, true: AnyArray, given: Operands, overlaps: Overlaps, classes: Any
) -> tuple[AnyArray, AnyArray]:
    """Split masks and maps of classes into connected parts. Numbered objects stay as they are."""
    if classes is not None and not isinstance(classes, Mapping):
        raise InputError("For objects, classes must pair values, as in classes={1: 0, 2: 1}.")

    def objects(
        labels: AnyArray, side: Operand, own: Array, wanted: Any, *, beside_background: bool
    ) -> AnyArray:
        values = np.setdiff1d(own, [0])
        if side.annotations is not None and not side.annotations.has_values:
            return labels
        if len(values) == 1:
            return components(in_memory(labels) == values[0])
        if not _are_classes(labels, values, lacks_background=beside_background and 0 not in own):
            return labels
        if not {*wanted} & {*values.tolist()}:
            raise PairingError(
                "These look like classes and not objects. Say which class holds the objects, as "
                "in classes={1: 0, 2: 1}.",
                overlaps,
            )
        return components(np.isin(in_memory(labels), wanted))

    chosen = {value: target for value, target in (classes or {}).items() if target}
    if classes:
        predicted = components(np.isin(in_memory(predicted), list(chosen)))
    else:
        predicted = objects(
            predicted,
            given.prediction,
            overlaps.prediction,
            [],
            beside_background=0 in overlaps.truth,
        )
    has_background = bool(classes) or 0 in overlaps.prediction
    wanted = list(chosen.values())
    return predicted, objects(
        true, given.truth, overlaps.truth, wanted, beside_background=has_background
    )


def _are_classes(labels: AnyArray, values: Array, *, lacks_background: bool) -> bool:
    """A few values are classes if they leave no background, or lie in many separate parts."""
    if not 1 < len(values) <= FEW:
        return False
    whole = in_memory(labels)
    if lacks_background and whole.all():
        return True
    return bool(sum(components(whole == value).max() for value in values) > 2 * len(values))


def with_hidden_outlines(overlaps: Overlaps, given: Operands, frame: Frame) -> Overlaps:
    """An outline that wins no pixel, such as a duplicate, still counts: as one unmatched pixel."""
    parts = [overlaps]
    for is_truth, (side, seen) in enumerate(
        zip(given[:2], (overlaps.prediction, overlaps.truth), strict=False)
    ):
        if side.annotations is not None and not side.annotations.has_values:
            hidden = np.setdiff1d(np.arange(len(side.annotations.areas)) + 1, seen)
            shapes = [side.annotations.areas[number - 1].geometry for number in hidden]
            places = shapely.get_coordinates(shapely.centroid(shapes))
            if side.placement and frame.placement:
                places = transformed(places, side.placement.into(frame.placement))
            ones = np.ones_like(hidden)
            parts.append(Overlaps(hidden * (1 - is_truth), hidden * is_truth, ones, ones, places))
    return Overlaps.pooled(parts) if len(parts) > 1 else overlaps
