"""Where one more mark would teach the most."""

import math
from typing import NamedTuple

import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.selftrain.committee import Committee
from napari_pathseg.selftrain.members import Examples, kernel

_COUNT = 20
# The committee can be sure of, and wrong about, tissue that is unlike any mark.
_LEAST_DOUBT = 0.03
# How unreliable one mark is taken to be, beside a prior variance of 1.
_NOISE = 0.25
# The least distance between suggestions, as a share of the side of the area they come from.
_APART = 0.11


class Candidates(NamedTuple):
    """Unlabelled places: N x D image coordinates, and their embedding, with N last."""

    places: Array
    points: Array


def uncertainty(posterior: Array) -> Array:
    """One minus the lead of the likeliest class over the next. Classes are last."""
    first, second = np.zeros((2, *posterior.shape[:-1]), np.float32)
    for probability in np.moveaxis(posterior, -1, 0):
        np.maximum(second, np.minimum(first, probability), out=second)
        np.maximum(first, probability, out=first)
    return np.asarray(np.clip(1 - (first - second), 0, 1))


def suggest(committee: Committee, candidates: Candidates, marked: Examples) -> Array:
    """The places whose label would settle the most doubt, best first.

    The least confident pixels are often one-offs or borders, which teach little. So the kernel is
    read as a Gaussian process, and each place is scored by how much its label would shrink the
    variance of all the doubtful places that resemble it. Choosing one discounts its look-alikes.
    """
    places, points = candidates
    if not len(places):
        return places
    doubt = uncertainty(committee.posterior(points).T) + _LEAST_DOUBT
    covariance = kernel(points, points)
    known = kernel(marked.points, marked.points) + np.diag(_NOISE / marked.weights)
    across = kernel(marked.points, points)
    covariance -= across.T @ np.linalg.solve(known, across)
    apart = _APART * math.sqrt(np.prod(np.ptp(places[:, -2:], axis=0) + 1))
    free = np.ones(len(places), bool)
    chosen: list[np.intp] = []
    while len(chosen) < _COUNT and free.any():
        variance = covariance.diagonal() + _NOISE
        best = np.where(free, doubt @ covariance**2 / variance, -1).argmax()
        chosen.append(best)
        covariance -= np.outer(covariance[best], covariance[best] / variance[best])
        offsets = places - places[best]
        free &= (np.hypot(*offsets[:, -2:].T) > apart) | offsets[:, :-2].any(axis=1)
    return places[chosen]
