"""The box-counting dimension."""

import math

import numpy as np

from napari_pathseg.core.types import Array

# In smaller boxes every skeleton is a line, and larger ones are all occupied.
_SMALLEST_BOX = 3
_FEWEST_ACROSS = 4
# In boxes. On a single grid, the count depends on where a line happens to meet the corners.
_SHIFTS = np.array([(0, 0), (0.2, 0.4), (0.4, 0.8), (0.6, 0.2), (0.8, 0.6)])


def fractal_dimension(pixels: Array) -> float:
    """The slope of log occupied boxes on log boxes across, for N x 2 pixels. NaN if too small.

    The grids divide the pixels' bounding square exactly, so a margin changes nothing and no box
    hangs over the edge.
    """
    if not len(pixels):
        return math.nan
    centres = _with_corners(pixels - pixels.min(axis=0)) + 0.5
    side = centres.max() + 0.5
    across = _FEWEST_ACROSS * 2 ** np.arange(20)
    across = across[side / across >= _SMALLEST_BOX]
    if len(across) < 2:
        return math.nan
    counts = [_occupied(centres / side, n) for n in across]
    return float(np.polyfit(np.log(across), np.log(counts), 1)[0])


def _with_corners(pixels: Array) -> Array:
    """Fill in each diagonal step, which would otherwise skip more small boxes than large ones."""
    keys = np.array([pixels[:, 1].max() + 2, 1])
    steps = [np.isin((pixels + step) @ keys, pixels @ keys) for step in np.array([(1, -1), (1, 1)])]
    return np.concatenate([pixels, pixels[steps[0] | steps[1]] + np.array([1, 0])])


def _occupied(points: Array, across: int) -> float:
    """Boxes with a point of the unit square in them, averaged over grids that wrap round it."""
    boxes = [(points * across + shift).astype(int) % across @ [across, 1] for shift in _SHIFTS]
    return float(np.mean([np.count_nonzero(np.bincount(each)) for each in boxes]))
