"""A person's decisions. They are kept by place, so they outlast a new run."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.peaks import leaders

UNREVIEWED, ACCEPTED, REJECTED, ADDED = STATUSES = ("unreviewed", "accepted", "rejected", "added")


@dataclass(frozen=True, eq=False)
class Review:
    """In the order in which they were made. Of two on one cell, the later holds."""

    points: Array = field(default_factory=lambda: np.empty((0, 2)))
    is_mitosis: Array = field(default_factory=lambda: np.empty(0, bool))
    #: Decisions with the same number were one action, and are undone together.
    actions: Array = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.points)

    def decided(self, *, rejected: Array, accepted: Array) -> "Review":
        is_mitosis = np.repeat([False, True], [len(rejected), len(accepted)])
        return Review(
            np.vstack([self.points, rejected, accepted]),
            np.r_[self.is_mitosis, is_mitosis],
            np.r_[self.actions, np.full(len(is_mitosis), self.actions.max(initial=0) + 1)],
        )

    def undone(self) -> "Review":
        is_kept = self.actions < self.actions.max(initial=0)
        return Review(self.points[is_kept], self.is_mitosis[is_kept], self.actions[is_kept])

    def applied(self, cells: Array, reach: float) -> tuple[Array, Array, Array]:
        """The status of each of `cells`, and the places added and rejected out of their `reach`."""
        statuses = np.full(len(cells), UNREVIEWED, object)
        if not len(self):
            return statuses, self.points, self.points
        gaps, nearest = KDTree(cells).query(self.points, distance_upper_bound=reach)
        is_on_cell = np.isfinite(gaps)
        for cell, is_mitosis in zip(nearest[is_on_cell], self.is_mitosis[is_on_cell], strict=True):
            statuses[cell] = ACCEPTED if is_mitosis else REJECTED
        others = np.flatnonzero(~is_on_cell)
        latest = others[np.unique(leaders(self.points[others], others, reach))]
        places, is_added = self.points[latest], self.is_mitosis[latest]
        return statuses, places[is_added], places[~is_added]
