"""A training set, and ways to choose well-spread samples."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_pathseg.core.types import Array

#: How many unlabelled pixels to learn from.
POOL_SIZE = 1200
_MOST_PER_CLASS = 300
# Marked pixels closer than this say much the same thing.
_PLACE_RADIUS = 12.0
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Samples:
    """A training set. Features are F x N, by pyramid level."""

    labelled: dict[int, Array]
    unlabelled: dict[int, Array]
    #: The class value of each labelled sample.
    values: Array
    #: N x 2 positions, with different images and planes set far apart.
    positions: Array

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        """All the labelled samples, and as many unlabelled ones as a single part has."""
        most = math.ceil(POOL_SIZE / len(parts))
        levels = [level for level in parts[0].labelled if all(level in p.labelled for p in parts)]
        return cls(
            {level: np.hstack([part.labelled[level] for part in parts]) for level in levels},
            {
                level: np.hstack([part.unlabelled[level][:, :most] for part in parts])
                for level in levels
            },
            np.concatenate([part.values for part in parts]),
            np.vstack([part.positions for part in parts]),
        )

    def where(self, chosen: Array) -> "Samples":
        """With only some of the labelled samples."""
        labelled = {level: features[:, chosen] for level, features in self.labelled.items()}
        return Samples(labelled, self.unlabelled, self.values[chosen], self.positions[chosen])

    @functools.cached_property
    def classes(self) -> Array:
        """Each labelled sample's place among the class values."""
        return np.unique(self.values, return_inverse=True)[1]

    @functools.cached_property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    @functools.cached_property
    def places(self) -> Array:
        """How much of a separate place each sample is: a lone click adds up to 1."""
        shares = np.empty(len(self.classes), np.float32)
        for members in self._by_class:
            rows, columns = (side[:, np.newaxis] - side for side in self.positions[members].T)
            nearness = np.maximum(1 - (rows**2 + columns**2) / _PLACE_RADIUS**2, 0)
            shares[members] = 1 / nearness.sum(axis=1)
        return shares

    @functools.cached_property
    def weights(self) -> Array:
        """`places`, rescaled so that every class weighs the same."""
        totals = np.bincount(self.classes, self.places)
        return np.asarray(self.places * (totals.mean() / totals)[self.classes], np.float32)

    @functools.cached_property
    def folds(self) -> Array:
        """Each class's marks in up to five groups by position: its strokes, if it has five."""
        folds = np.empty(len(self.classes), np.intp)
        for members in self._by_class:
            folds[members] = farthest_first(self.positions[members].T, _FOLDS)[1]
        return folds

    @property
    def _by_class(self) -> list[Array]:
        return [np.flatnonzero(self.classes == index) for index in range(self.n_classes)]


def thinned(cells: Array, values: Array) -> Array:
    """Indices of a few hundred marks a class, spread so that no small stroke is lost."""
    chosen = [np.empty(0, np.intp)]
    for value in np.unique(values):
        members = np.flatnonzero(values == value)
        spacing = max(math.sqrt(len(members) / _MOST_PER_CLASS), 2)
        while True:
            rows, columns = (cells[members] // spacing).astype(np.int64).T
            _, first = np.unique(rows << 32 | columns, return_index=True)
            members = members[first]
            if len(members) <= _MOST_PER_CLASS:
                break
            spacing *= 1.3
        chosen.append(members)
    return np.concatenate(chosen)


def lattice(shape: tuple[int, int], count: int) -> Array:
    """N x 2 positions, of which any first few are evenly spread.

    Not a grid, which could fall in step with a pattern in the image.
    """
    count = min(count, math.prod(shape))
    # The plastic number gives the most even sequence known in two dimensions.
    steps = np.array([0.7548776662466927, 0.5698402909980532])
    return np.asarray(np.floor((0.5 + np.arange(count)[:, np.newaxis] * steps) % 1 * shape))


def farthest_first(points: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` well-spread columns of D x N `points`, and each point's nearest among them."""
    chosen, nearest = [0], np.zeros(points.shape[1], np.intp)
    gaps = ((points - points[:, :1]) ** 2).sum(axis=0)
    while len(chosen) < count and gaps.max() > 1e-9:
        index = int(gaps.argmax())
        distances = ((points - points[:, index, np.newaxis]) ** 2).sum(axis=0)
        nearest[distances < gaps] = len(chosen)
        gaps = np.minimum(gaps, distances)
        chosen.append(index)
    return np.array(chosen), nearest


def evenly(indices: Array, count: int) -> Array:
    """At most `count` of `indices`, at equal steps."""
    count = min(count, len(indices))
    return np.asarray(indices[np.linspace(0, len(indices) - 1, count).round().astype(np.intp)])
