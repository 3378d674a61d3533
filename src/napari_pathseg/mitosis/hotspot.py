"""The most active area, its mitotic score, and the density everywhere."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import shapely
from scipy.optimize import brentq

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.counted_area import CountedArea, box_sums
from napari_pathseg.mitosis.review import UNREVIEWED
from napari_pathseg.mitosis.settings import MitosisSettings

_SMOOTHING_UM = 200
# Keeps one cell on a crumb of tissue from outshining the tumour.
_LEAST_COVER = 0.25


@dataclass(frozen=True)
class Hotspot:
    """The square, grown until it holds enough tissue, that has the most mitoses."""

    count: int
    tissue_mm2: float
    #: The Nottingham mitotic score, 1 to 3. ``None`` if too little tissue was examined.
    score: int | None
    #: Whether it still waits for the review.
    is_provisional: bool
    #: The cells in it that wait for a decision.
    unreviewed: int
    #: Top, left, bottom and right, in the image's pixels.
    bounds: tuple[float, float, float, float]
    #: The square's part inside the region, as a Shapely geometry in (row, column).
    shape: Any = field(repr=False)

    @property
    def count_per_mm2(self) -> float:
        return self.count / self.tissue_mm2

    def holds(self, points: Array) -> Array:
        return np.asarray(((points >= self.bounds[:2]) & (points < self.bounds[2:])).all(axis=1))


def waiting_rows(table: Any, settings: MitosisSettings) -> Any:
    """Which cells need a decision. Raising the threshold does not review them."""
    least = min(settings.threshold, MitosisSettings.threshold)
    return (table["status"] == UNREVIEWED) & (table["score"] >= least)


def find_hotspot(tissue: CountedArea, table: Any, settings: MitosisSettings) -> Hotspot | None:
    """`table` is a result's. With too little tissue, the hotspot is all of it, and has no score."""
    if not tissue.area_mm2:
        return None
    points = table[["row", "column"]].to_numpy()
    mitoses, is_waiting = points[table["counted"]], waiting_rows(table, settings)
    is_enough = tissue.area_mm2 >= settings.hotspot_mm2
    whole = np.array([[0, 0, *tissue.bins.shape]]).T
    boxes = tissue.squares(settings.hotspot_mm2) if is_enough else whole
    counts = box_sums(tissue.histogram(mitoses), boxes)
    boxes = boxes[:, counts == counts.max()]
    waiting, hidden, done = (
        box_sums(tissue.histogram(points[rows]), boxes)
        for rows in (is_waiting, is_waiting & ~table["counted"], table["status"] != UNREVIEWED)
    )
    areas, sides = box_sums(tissue.binned, boxes), (boxes[2:] - boxes[:2]).max(axis=0)
    # Among equals, dodge no cell that the threshold hides, and keep to where the review has been.
    best = np.lexsort((areas.round(9), sides, done == 0, waiting, -hidden))[0]
    corners = tissue.bins.to_pixels(boxes[:, best].reshape(2, 2) - 0.5)
    count, area = round(counts.max()), tissue.area_mm2
    if is_enough:
        bins = tissue.bins_of(mitoses)
        own = mitoses[((bins >= boxes[:2, best]) & (bins < boxes[2:, best])).all(axis=1)]
        corners, area = _trimmed(tissue, corners, own, settings.hotspot_mm2)
    top, left, bottom, right = corners.flat
    # Scored as it is shown.
    density = round(count / area, 1)
    score = 1 + (density > settings.score_1_up_to) + (density >= settings.score_3_from)
    return Hotspot(
        count,
        area,
        score if is_enough else None,
        bool(waiting[best] or not done[best]),
        round(waiting[best]),
        (float(top), float(left), float(bottom), float(right)),
        shapely.box(top, left, bottom, right) & tissue.outline,
    )


def _trimmed(
    tissue: CountedArea, corners: Array, own: Array, area_mm2: float
) -> tuple[Array, float]:
    """Draw a box of whole bins in towards its `own` mitoses, until it holds just `area_mm2`.

    Bins are wider on a larger slide, and the surplus would lower the score.
    """
    area_of = tissue.measure_within(corners)
    inner = own if len(own) else corners.mean(axis=0, keepdims=True)
    way = np.array([inner.min(axis=0) - 0.5, inner.max(axis=0) + 0.5]).clip(*corners) - corners

    def surplus(share: float) -> float:
        return round(area_of(corners + share * way) - area_mm2, 9)

    share = 1 if surplus(1) >= 0 else 0 if surplus(0) <= 0 else brentq(surplus, 0, 1)
    return corners + share * way, round(area_mm2 + surplus(share), 6)


def density_map(tissue: CountedArea, mitoses: Array) -> Array:
    """Mitoses per mm² of nearby tissue, on the tissue's bins."""
    bin_um = tissue.bins.step * tissue.pixel_size_um
    # A wide Gaussian is slow, and three boxes come close to one.
    side = 2 * round(_SMOOTHING_UM / bin_um) + 1
    sums = np.dstack([tissue.histogram(mitoses), tissue.binned])
    for _ in range(3):
        sums = cv2.blur(sums, (side, side), borderType=cv2.BORDER_REFLECT)
    density = sums[..., 0] / np.maximum(sums[..., 1], _LEAST_COVER * (bin_um / 1000) ** 2)
    return np.asarray(density.clip(0) * (tissue.binned > 0), np.float32)
