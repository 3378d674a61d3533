"""From many features to the few coordinates in which pixels are compared."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.types import Array, Window
from napari_pathseg.selftrain.features import FeaturePyramid, Palette
from napari_pathseg.selftrain.members import Examples
from napari_pathseg.selftrain.samples import Samples

#: Weights of tone and of texture, by pyramid level, at each scale. Scales between are blends.
_PROFILES: dict[int, dict[int, tuple[float, float]]] = {
    1: {0: (25, 0), 1: (35, 0), 2: (1, 0)},
    2: {1: (25, 0), 2: (35, 0), 3: (1, 0.2), 4: (0.3, 0.2), 5: (1, 0.2)},
    8: {2: (1, 0), 3: (15, 1), 4: (15, 5), 5: (1, 2)},
    16: {3: (1, 0), 4: (15, 1), 5: (15, 5), 6: (1, 2)},
    32: {4: (1, 0), 5: (15, 1), 6: (15, 5), 7: (1, 2)},
}
_GAIN = 0.003
_DIMENSIONS = 32
# Evens out the principal axes, so that brightness does not drown faint but telling ones.
_WHITENING = 10.0
# With few marks the mutual information is noisy, so even a feature with none keeps some weight.
_INFORMATION_FLOOR = 0.5


@dataclass(frozen=True, eq=False)
class Embedding:
    """A linear map of the features, applied to each level before it is interpolated."""

    levels: tuple[int, ...]
    #: D x F for each level.
    projections: tuple[Array, ...]
    offset: Array

    @classmethod
    def fit(cls, samples: Samples, palette: Palette, scale: float) -> "Embedding":
        """Standardise, weight by scale and mutual information, and keep the principal axes."""
        profile = _profile(scale)
        levels = tuple(sorted(profile))
        priors = [
            np.concatenate(
                [w * i for w, i in zip(profile[at], palette.importance(at), strict=True)]
            )
            for at in levels
        ]
        labelled = np.concatenate([samples.labelled[level] for level in levels])
        pool = np.concatenate([samples.unlabelled[level] for level in levels])
        # The marks count too: a rare class may have no other samples.
        both = np.concatenate([pool, labelled[:, :: labelled.shape[1] // 20 + 1]], axis=1)
        mean, spread = both.mean(axis=1, keepdims=True), both.std(axis=1, keepdims=True) + 1e-3
        prior = np.concatenate(priors)
        weights = prior * (_INFORMATION_FLOOR + _information((labelled - mean) / spread, samples))
        if not palette.rgb and palette.n_channels > 1:
            relevance = _channel_relevance(samples, palette.n_channels)
            weights *= np.concatenate([palette.by_channel(at, relevance) for at in levels])
        weights *= _GAIN * prior.sum() / weights.sum()
        gains = (np.sqrt(weights)[:, np.newaxis] / spread).astype(np.float32)
        scaled = (both - mean) * gains
        variances, axes = np.linalg.eigh((scaled @ scaled.T).astype(float) / both.shape[1])
        kept = slice(-1, -1 - max(_DIMENSIONS, palette.n_channels), -1)
        projection = (gains * axes[:, kept] / np.sqrt(1 + _WHITENING * variances[kept])).T
        parts = np.split(projection, np.cumsum([len(part) for part in priors[:-1]]), axis=1)
        return cls(
            levels,
            tuple(np.ascontiguousarray(part, np.float32) for part in parts),
            (-projection @ mean).astype(np.float32),
        )

    def of_features(self, features: dict[int, Array]) -> Array:
        """D x N coordinates of F x N features by level."""
        pairs = zip(self.levels, self.projections, strict=True)
        return sum((projection @ features[level] for level, projection in pairs), self.offset)

    def of_samples(self, samples: Samples) -> tuple[Examples, Array]:
        """The labelled and the unlabelled samples in these coordinates."""
        marked = Examples(self.of_features(samples.labelled), samples.classes, samples.weights)
        return marked, self.of_features(samples.unlabelled)

    def of_pyramid(self, pyramid: FeaturePyramid, window: Window, index: int = 0) -> Array:
        """D x rows x columns coordinates of a window of ``levels[index]``, with all below it."""
        planes = pyramid.level(self.levels[index])[:, window[0], window[1]]
        points = np.tensordot(self.projections[index], planes, 1)
        if index + 1 == len(self.levels):
            points += self.offset[..., np.newaxis]
            return points
        # Two samples of margin keep the spline's edge effects outside the window.
        rows, columns = (slice(max(s.start // 2 - 2, 0), s.stop // 2 + 3) for s in window)
        coarser = self.of_pyramid(pyramid, (rows, columns), index + 1)
        top, left = window[0].start - 2 * rows.start, window[1].start - 2 * columns.start
        for plane, smooth in zip(points, coarser, strict=True):
            plane += cv2.pyrUp(smooth)[top : top + plane.shape[0], left : left + plane.shape[1]]
        return points


def _profile(scale: float) -> dict[int, Array]:
    anchors = np.log2(list(_PROFILES))
    blend: dict[int, Array] = {}
    for one_hot, profile in zip(np.eye(len(anchors)), _PROFILES.values(), strict=True):
        if share := np.interp(math.log2(scale), anchors, one_hot):
            for level, weights in profile.items():
                blend[level] = blend.get(level, 0) + share * np.array(weights)
    return blend


def _channel_relevance(samples: Samples, n_channels: int) -> Array:
    """Among many channels, some smooth feature will match a few marks by chance.

    So each channel as a whole is also weighted by what its barely smoothed values tell.
    """
    pool = samples.unlabelled[1][:n_channels]
    centred = samples.labelled[1][:n_channels] - pool.mean(axis=1, keepdims=True)
    information = _information(centred / (pool.std(axis=1, keepdims=True) + 1e-3), samples)
    return np.asarray((information / (information.max() + 1e-9)) ** 2 + 0.3 / n_channels)


def _information(standardised: Array, samples: Samples) -> Array:
    """Each feature's mutual information with the class, from 0 to 1, over four bins."""
    bins = sum(standardised > edge for edge in (-0.67, 0.0, 0.67))
    membership = np.eye(samples.n_classes)[samples.classes] * samples.weights[:, np.newaxis]
    joint = np.stack([(bins == b) @ membership for b in range(4)]) / membership.sum() + 1e-12
    independent = joint.sum(axis=0, keepdims=True) * joint.sum(axis=2, keepdims=True)
    information = (joint * np.log(joint / independent)).sum(axis=(0, 2))
    return np.asarray(information / math.log(min(samples.n_classes, 4)))
