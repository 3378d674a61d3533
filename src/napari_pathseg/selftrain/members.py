"""The classifiers of the committee.

Points are D x N and posteriors K x N, so that sums over classes run along contiguous rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_pathseg.core.types import Array

_RIDGE = 0.25
_SHARPNESS = 8.0
_EM_STEPS = 2
_EM_SHARE = 0.25
_POOLED_VARIANCE = 0.4
_NEIGHBOURS = 12
_PROTOTYPES_PER_CLASS = 48


class Examples(NamedTuple):
    """Weighted points of known class. Classes count from 0 and none is empty."""

    points: Array
    classes: Array
    weights: Array

    def membership(self, n_classes: int) -> Array:
        """K x N: each example's weight, in the row of its class."""
        return np.asarray((self.classes == np.arange(n_classes)[:, np.newaxis]) * self.weights)

    def where(self, chosen: Array) -> "Examples":
        return Examples(self.points[:, chosen], self.classes[chosen], self.weights[chosen])

    def plus(self, other: "Examples") -> "Examples":
        return Examples(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))


def squared_distances(first: Array, second: Array, plus: float = 0.0) -> Array:
    """M x N between D x M and D x N points, as one matrix product."""
    left = np.vstack([-2 * first, (first**2).sum(axis=0) + plus, np.ones_like(first[0])])
    right = np.vstack([second, np.ones_like(second[0]), np.einsum("dn,dn->n", second, second)])
    return np.asarray(left.T @ right)


def kernel(first: Array, second: Array) -> Array:
    """The Cauchy kernel. Its long tail gives sensible answers far from every mark."""
    values = squared_distances(first, second, plus=1.0)
    return np.asarray(np.reciprocal(values, out=values))


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Kernel ridge regression on the class indicators, through a few landmarks."""

    landmarks: Array
    coefficients: Array

    @classmethod
    def fit(cls, examples: Examples, landmarks: Array, n_classes: int) -> "KernelRidge":
        design = kernel(landmarks, examples.points).astype(float)
        membership = examples.membership(n_classes)
        targets = membership - examples.weights / n_classes
        coefficients = np.linalg.solve(
            (design * examples.weights) @ design.T + ridge_penalty(landmarks), design @ targets.T
        )
        return cls(landmarks, coefficients.T.astype(np.float32))

    def scores(self, points: Array) -> Array:
        return np.asarray(self.coefficients @ kernel(self.landmarks, points))

    def posterior(self, points: Array) -> Array:
        return _softmax(_SHARPNESS * self.scores(points))


def ridge_penalty(landmarks: Array) -> Array:
    exact = landmarks.astype(float)
    return np.asarray(_RIDGE * (kernel(exact, exact) + 1e-4 * np.eye(landmarks.shape[1])))


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    """Gaussian naive Bayes: a mixture with one axis-aligned Gaussian for each class."""

    means: Array
    variances: Array

    @classmethod
    def fit(cls, examples: Examples, unlabelled: Array, n_classes: int) -> "NaiveBayes":
        """The examples seed the mixture, and the unlabelled points refine it by EM."""
        membership = examples.membership(n_classes)
        overall = unlabelled.var(axis=1)
        mixture = cls._estimated(examples.points, membership, overall)
        points = np.hstack([examples.points, unlabelled])
        share = _EM_SHARE * membership.sum() / unlabelled.shape[1]
        for _ in range(_EM_STEPS):
            shares = np.hstack([membership, share * mixture.posterior(unlabelled)])
            mixture = cls._estimated(points, shares, overall)
        return mixture

    @classmethod
    def _estimated(cls, points: Array, membership: Array, overall: Array) -> "NaiveBayes":
        shares = membership / membership.sum(axis=1, keepdims=True)
        means = shares @ points.T
        own = np.maximum(shares @ (points**2).T - means**2, 0)
        # A few marks understate a class's spread, so each borrows from the whole image's.
        variances = own + _POOLED_VARIANCE * (overall - own) + 0.002
        return cls(means.astype(np.float32), variances.astype(np.float32))

    def posterior(self, points: Array) -> Array:
        precision = 1 / self.variances
        constant = (self.means**2 * precision + np.log(self.variances)).sum(axis=1, keepdims=True)
        energy = precision @ points**2 - (2 * self.means * precision) @ points + constant
        return _softmax(energy / -2)


@dataclass(frozen=True, eq=False)
class WeightedNeighbours:
    """Weighted k nearest neighbours (Hechenbichler and Schliep, 2004).

    The k distances are divided by that of neighbour k + 1 and passed through the Epanechnikov
    kernel.
    """

    prototypes: Array
    #: K x M: each prototype's vote, scaled so that every class has as many votes.
    votes: Array

    @classmethod
    def fit(cls, examples: Examples, n_classes: int) -> "WeightedNeighbours":
        chosen = []
        for index in range(n_classes):
            members = np.flatnonzero(examples.classes == index)
            # At equal steps of weight, so that the many pseudo-labels do not crowd out the marks.
            total = np.cumsum(examples.weights[members])
            steps = (np.arange(_PROTOTYPES_PER_CLASS) + 0.5) * total[-1] / _PROTOTYPES_PER_CLASS
            chosen.append(members[np.unique(np.searchsorted(total, steps))])
        kept = examples.where(np.concatenate(chosen))
        votes = kept.membership(n_classes) > 0
        return cls(kept.points, (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32))

    def posterior(self, points: Array) -> Array:
        distances = squared_distances(points, self.prototypes)
        count = self.prototypes.shape[1]
        k = min(_NEIGHBOURS, count // len(self.votes))
        reach = np.partition(distances, k, axis=1)[:, k, np.newaxis]
        # The kernel is zero from neighbour k + 1 on, so no indices are needed. The margin keeps
        # neighbours that tie with it.
        weights = np.maximum(np.abs(reach) * 1.001 + 1e-5 - distances, 0)
        votes = self.votes @ weights.T + 1e-12
        return np.asarray(votes / votes.sum(axis=0))
