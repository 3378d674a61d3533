"""The committee, and the rounds in which it teaches itself."""

from dataclasses import dataclass

import numpy as np

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.selftrain.members import (
    Examples,
    KernelRidge,
    NaiveBayes,
    WeightedNeighbours,
    squared_distances,
)
from napari_pathseg.selftrain.samples import evenly, farthest_first

_BAYES_SHARE = 0.3
_NEIGHBOURS_SHARE = 0.1
# The neighbours are the slowest member, so they are asked only where the others are less sure.
_SURE = 0.75
_CONFIDENT_SHARE = 0.92
_SIZE_EXPONENT = 0.8
_EDIT_NEIGHBOURS = 8
_EDIT_AGREEMENT = 0.7
_SETTLED = 0.005
# Points at a time, few enough for the kernel matrix to stay in the processor's cache.
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Committee:
    """Three classifiers, and which of them speaks: one by name, or ``"committee"`` for all."""

    ridge: KernelRidge
    bayes: NaiveBayes
    knn: WeightedNeighbours
    speaker: str

    def posterior(self, points: Array) -> Array:
        """K x N class probabilities of D x N points."""
        posterior = np.empty((len(self.bayes.means), points.shape[1]), np.float32)
        ask = self._combined if self.speaker == "committee" else vars(self)[self.speaker].posterior
        for start in range(0, points.shape[1], _BATCH):
            report("Segmenting", start / points.shape[1])
            posterior[:, start : start + _BATCH] = ask(points[:, start : start + _BATCH])
        return posterior

    def _combined(self, points: Array) -> Array:
        posterior = self.ridge.posterior(points)
        posterior += _BAYES_SHARE * (self.bayes.posterior(points) - posterior)
        doubt = (_SURE - posterior.max(axis=0)) / (_SURE - 0.5)
        unsure = np.flatnonzero(doubt > 0)
        share = _NEIGHBOURS_SHARE * np.minimum(doubt[unsure], 1)
        posterior[:, unsure] += share * (
            self.knn.posterior(points[:, unsure]) - posterior[:, unsure]
        )
        return posterior


def choose_landmarks(marked: Examples, pool: Array) -> Array:
    """Points for the kernel to rest on: more as the marks grow, for finer distinctions."""
    count = int(np.clip(24 + marked.weights.sum(), 32, 192))
    of_marks = marked.points[:, farthest_first(marked.points, count)[0]]
    return np.hstack([of_marks, pool[:, evenly(np.arange(pool.shape[1]), 16)]])


def train_committee(
    marked: Examples, pool: Array, *, rounds: int, speaker: str
) -> tuple[Committee, int]:
    """Fit to the marks, then self-train on the unlabelled `pool`. Also returns the rounds run."""
    n_classes = int(marked.classes.max()) + 1
    landmarks = choose_landmarks(marked, pool)

    def fitted(examples: Examples) -> Committee:
        return Committee(
            KernelRidge.fit(examples, landmarks, n_classes),
            NaiveBayes.fit(examples, pool, n_classes),
            WeightedNeighbours.fit(examples, n_classes),
            speaker,
        )

    committee = fitted(marked)
    if not rounds:
        return committee, 0
    neighbours = nearest_neighbours(pool, marked.points)
    previous = np.full(pool.shape[1], -1)
    for done in range(rounds):
        posterior = committee.posterior(pool)
        guesses = posterior.argmax(axis=0)
        if np.mean(guesses != previous) < _SETTLED:
            return committee, done
        previous = guesses
        # Pseudo-labels are chosen afresh each round, so an early mistake can be undone.
        committee = fitted(marked.plus(pseudo_labels(pool, posterior, neighbours, marked)))
    return committee, rounds


def nearest_neighbours(pool: Array, marked: Array) -> Array:
    """N x k: each pool point's neighbours, numbered through the pool and then the marks."""
    distances = squared_distances(pool, np.hstack([pool, marked]))
    np.fill_diagonal(distances, np.inf)
    k = min(_EDIT_NEIGHBOURS, distances.shape[1] - 1)
    return np.argpartition(distances, k - 1, axis=1)[:, :k]


def pseudo_labels(pool: Array, posterior: Array, neighbours: Array, marked: Examples) -> Examples:
    """The most confident pool points of each class, less those their neighbours contradict."""
    guesses, confidence = posterior.argmax(axis=0), posterior.max(axis=0)
    around = np.concatenate([guesses, marked.classes])[neighbours]
    supported = (around == guesses[:, np.newaxis]).mean(axis=1) >= _EDIT_AGREEMENT
    weights = np.zeros(len(guesses), np.float32)
    per_class = marked.weights.sum() / len(posterior)
    for index in range(len(posterior)):
        members = np.flatnonzero(supported & (guesses == index))
        if count := round(_CONFIDENT_SHARE * len(members)):
            surest = members[np.argsort(-confidence[members], kind="stable")[:count]]
            # Equal totals would inflate a rare class, and equal weights would let a large class eat
            # into its borders. So a class's total grows more slowly than its size.
            size = len(members) * len(posterior) / len(guesses)
            weights[surest] = per_class * size**_SIZE_EXPONENT / count
    return Examples(pool, guesses, weights).where(weights > 0)
