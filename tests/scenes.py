"""Synthetic pictures with known answers."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage


class Scene(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    scribbles: np.ndarray


def discs(shape=(96, 128), seed=0):
    """Purple discs (2) on pink (1). Not square, so that swapped axes show."""
    rows, columns = np.indices(shape)
    truth = np.where(np.hypot(rows % 48 - 24, columns % 64 - 30) < 14, 2, 1).astype(np.uint8)
    colours = np.array([[0, 0, 0], [232, 170, 200], [110, 60, 150]])
    noise = np.random.default_rng(seed).normal(0, 8, (*shape, 3))
    scribbles = np.zeros(shape, np.uint8)
    scribbles[3:6, 10:50] = 1
    scribbles[23:26, 22:38] = 2
    return Scene(np.clip(colours[truth] + noise, 0, 255).astype(np.uint8), truth, scribbles)


def textures(shape=(200, 300), seed=0):
    """Smooth (1) beside grainy (2), with the same mean and spread of grey."""
    noise = np.random.default_rng(seed).normal(size=shape)
    smooth = ndimage.gaussian_filter(noise, 3)
    truth = np.ones(shape, np.uint8)
    truth[:, shape[1] // 2 :] = 2
    image = 128 + 25 * np.where(truth == 1, smooth / smooth.std(), noise)
    scribbles = np.zeros(shape, np.uint8)
    for row in (40, 100, 160):
        scribbles[row : row + 3, 30:90] = 1
        scribbles[row : row + 3, -90:-30] = 2
    return Scene(np.clip(image, 0, 255).astype(np.uint8), truth, scribbles)


def fluorescence(n_channels, seed=0):
    """`discs` as 16-bit channels, of which only the last, a dim one, shows them."""
    _, truth, scribbles = discs()
    image = np.random.default_rng(seed).normal(9000, 1500, (*truth.shape, n_channels))
    image[..., -1] = image[..., -1] / 150 + 60 * (truth == 2)
    return Scene(image.astype(np.uint16), truth, scribbles)


def agreement(first, second):
    return float(np.mean(np.asarray(first) == np.asarray(second)))
