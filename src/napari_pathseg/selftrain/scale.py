"""Inferring from the marks whether classes are small objects or wide regions."""

import math
from typing import NamedTuple

import numpy as np

from napari_pathseg.selftrain.committee import choose_landmarks
from napari_pathseg.selftrain.embedding import Embedding
from napari_pathseg.selftrain.features import Palette
from napari_pathseg.selftrain.members import KernelRidge
from napari_pathseg.selftrain.samples import Samples

_LADDER = np.array([2, 2.5, 3, 4, 5, 6.5, 8])
# Log odds of a coarse scale, set on the development cases: intercept, fine error, and gain in
# separation. They lean to fine, because blurring small objects costs more than speckling regions.
_ODDS = (2.2, 1.8, 6.5)
_WIDER_SCALES = (16.0, 32.0)
_CLEARLY_BETTER = 0.6
_ENOUGH_PLACES = 8


class Evidence(NamedTuple):
    #: Squared error on each stroke when it is left out. Guessing scores 1.
    error: float
    #: The variance between the classes' centres, as a share of the whole image's.
    separation: float


def infer_scale(samples: Samples, palette: Palette) -> float:
    """The scale, in working pixels, that suits the marks.

    Smoothing draws the classes of small objects together and those of regions apart. And if fine
    features already predict each stroke from the others, there is no reason to blur borders.
    """
    fine, coarse = (weigh(samples, palette, scale) for scale in _LADDER[[0, -1]])
    evidence = (1, math.log(fine.error), math.log(coarse.separation / fine.separation))
    coarseness = (1 + math.tanh(np.dot(_ODDS, evidence) / 2)) / 2
    # Rounded down: the last rung has no fine features at all, so it needs near certainty.
    scale = float(_LADDER[int(coarseness * (len(_LADDER) - 0.9))])
    # With few places, a wide view predicts one part of a stroke from the next and proves nothing.
    if (
        scale == _LADDER[-1]
        and np.bincount(samples.classes, samples.places).min() >= _ENOUGH_PLACES
    ):
        for wider in _WIDER_SCALES:
            candidate = weigh(samples, palette, wider)
            if candidate.error > _CLEARLY_BETTER * coarse.error:
                break
            scale, coarse = wider, candidate
    return scale


def weigh(samples: Samples, palette: Palette, scale: float) -> Evidence:
    """How well the marks' classes can be told apart at one scale."""
    marked, pool = Embedding.fit(samples, palette, scale).of_samples(samples)
    points, n_classes = marked.points, samples.n_classes
    membership = marked.membership(n_classes)
    targets = (membership > 0) - 1 / n_classes
    landmarks = choose_landmarks(marked, pool)
    # A class marked in one spot only cannot be left out.
    divisible = np.bincount(samples.classes, samples.folds)[samples.classes] > 0
    scores = np.empty_like(targets)
    for fold in range(samples.folds.max() + 1):
        held = samples.folds == fold
        ridge = KernelRidge.fit(marked.where(~(held & divisible)), landmarks, n_classes)
        scores[:, held] = ridge.scores(points[:, held])
    error = ((scores - targets) ** 2 @ samples.weights).sum() / (targets**2 @ samples.weights).sum()
    centres = membership @ points.T / membership.sum(axis=1, keepdims=True)
    separation = (centres.var(axis=0).sum() + 1e-9) / (pool.var(axis=1).sum() + 1e-9)
    return Evidence(float(error) + 1e-9, float(separation))
