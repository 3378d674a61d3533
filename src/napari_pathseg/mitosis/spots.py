"""The places in the training fields that patches are cut around, and how often each is drawn."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.blue_ratio import find_nuclei, nuclear_threshold
from napari_pathseg.mitosis.fields import Field, distances, to_fine
from napari_pathseg.mitosis.scales import FINE_UM, MATCH_UM

# Labels carried over from another scan are off by about half of this, in fine pixels.
_MOST_RECENTRING = 18
# The two halves of a dividing cell lie beyond the matching radius of its mark.
_CLEAR_UM = MATCH_UM + 2
_EDGE = 8
# How often incomplete fields are drawn from, beside complete ones.
_INCOMPLETE = 2 / 3


@dataclass(frozen=True, eq=False)
class Spots:
    """Points of one kind in all the fields."""

    #: The number of each point's field.
    fields: Array
    points: Array
    weights: Array

    @classmethod
    def gather(
        cls, fields: Sequence[Field], find: Callable[[Field], tuple[Array, Array | float]]
    ) -> "Spots":
        """`find` gives a field's points and their weights."""
        found = []
        for number, field in enumerate(fields):
            report("Choosing examples", number / len(fields))
            points, weights = find(field)
            found.append(
                np.c_[np.full(len(points), number), points, np.ones(len(points)) * weights]
            )
        table = np.vstack(found)
        return cls(table[:, 0].astype(np.intp), table[:, 1:3], table[:, 3])

    def chances(self, fields: Sequence[Field], among: Array) -> Array:
        """Of each point, within the fields where `among` is set. They sum to 1, or are all 0.

        A case weighs as the square root of its points' weight.
        """
        weights = self.weights * among[self.fields]
        cases = [fields[number].case for number in self.fields]
        totals: Counter[str] = Counter()
        for case, weight in zip(cases, weights, strict=True):
            totals[case] += weight
        weights = weights / np.sqrt([totals[case] or 1 for case in cases])
        return np.asarray(weights / (weights.sum() or 1))


def mitoses(field: Field) -> tuple[Array, float]:
    return field.mitoses, 1


def nuclei(field: Field) -> tuple[Array, Array]:
    """Those that the blue ratio finds. The darker they are, the more they weigh."""
    points, heights = _nuclei(field)
    return negatives(field, points, heights.clip(max=3) ** 2)


def lookalikes(field: Field) -> tuple[Array, Array]:
    """Moved onto the nearest nucleus, so that an offset does not give them away."""
    points = field.lookalikes.copy()
    if len(points) and len(found := _nuclei(field)[0]):
        gaps, nearest = KDTree(found).query(points)
        is_near = gaps < _MOST_RECENTRING
        points[is_near] = found[nearest[is_near]]
    return negatives(field, points, np.ones(len(points)))


def anywhere(field: Field) -> tuple[Array, Array]:
    rows, columns = field.picture.shape[:2]
    points = np.mgrid[32:rows:64, 32:columns:64].reshape(2, -1).T
    return negatives(field, points, np.ones(len(points)))


def negatives(field: Field, points: Array, weights: Array) -> tuple[Array, Array]:
    """Those of the points that are clear of any mitosis."""
    is_clear = distances(points, field.spared) > _CLEAR_UM / FINE_UM
    if not field.is_whole:
        # Mirrored at a patch's edge, any nucleus looks like a dividing one.
        is_clear &= np.minimum(points, field.picture.shape[:2] - points).min(axis=1) > _EDGE
    return points[is_clear], weights[is_clear]


def _nuclei(field: Field) -> tuple[Array, Array]:
    coarse = field.coarse
    points, heights = find_nuclei(coarse, nuclear_threshold(coarse[::2, ::2].reshape(-1, 3)))
    return to_fine(points), heights


class Mixture:
    """Draws from several kinds of spot in given shares. The first kind are the mitoses.

    Complete fields and others are drawn from with the same share of mitoses in both. Otherwise
    the look of a laboratory that gave only mitoses would come to mean mitosis.
    """

    def __init__(
        self, fields: Sequence[Field], kinds: Sequence[tuple[Spots, float]], among: Array
    ) -> None:
        self._fields = fields
        self._numbers = np.concatenate([spots.fields for spots, _ in kinds])
        self._points = np.vstack([spots.points for spots, _ in kinds])
        self._mitoses, positive_share = len(kinds[0][0].points), kinds[0][1]
        is_complete = np.array([field.is_complete for field in fields])
        chances = np.zeros(len(self._points))
        for group, weight in ((among & is_complete, 1), (among & ~is_complete, _INCOMPLETE)):
            positive, *others = (spots.chances(fields, group) * share for spots, share in kinds)
            negative = np.concatenate(others)
            negative *= (1 - positive_share) / (negative.sum() or 1)
            chances += weight * np.r_[positive, negative]
        self._cumulative = np.cumsum(chances) / chances.sum()

    def draw(self, count: int, random: np.random.Generator) -> list[tuple[Field, Array, bool]]:
        """Each spot's field and point, and whether it is a mitosis."""
        drawn = np.searchsorted(self._cumulative, (np.arange(count) + random.random(count)) / count)
        return [
            (self._fields[self._numbers[at]], self._points[at], bool(at < self._mitoses))
            for at in random.permutation(drawn.clip(max=len(self._points) - 1))
        ]
