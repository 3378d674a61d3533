"""Simple linear iterative clustering (Achanta et al., 2012) of planes of colour."""

import math

import cv2
import numpy as np

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.dpc.kernels import kernel

# The centres settle on a shrunk picture, with this many pixels between them.
_COARSE_SPACING, _COARSE_ROUNDS = 7, 5
# A pixel this far from its centre's colour belongs to something else.
_FOREIGN = 25


def slic(planes: Array, count: int, compactness: float) -> Array:
    """For channels x rows x columns, the nearest of at least `count` centres to each pixel.

    A centre's pixels need not be connected. Those of quite another colour, such as a small spot
    that no centre found, get a label of their own.
    """
    size = np.array(planes.shape[1:])
    cells = _lattice(size, count)
    spacing = math.sqrt(size.prod() / cells.prod())
    shrunk = np.maximum(np.rint(size / max(spacing / _COARSE_SPACING, 1)).astype(int), cells)
    small = np.stack(
        [cv2.resize(each, shrunk[::-1], interpolation=cv2.INTER_AREA) for each in planes]
    )
    # Places are in cells of the lattice, and so mean the same at both sizes.
    rows, columns = (np.arange(side) * n // side for side, n in zip(shrunk, cells, strict=True))
    labels = (rows[:, np.newaxis] * cells[1] + columns).astype(np.int32)
    centres = np.zeros((cells.prod(), 2 + len(planes)), np.float32)
    for done in range(_COARSE_ROUNDS + 1):
        report("Growing superpixels", done / (_COARSE_ROUNDS + 2))
        _move_centres(small, labels, centres, *(shrunk / cells))
        source = small if done < _COARSE_ROUNDS else planes
        high, wide = source.shape[1:] / cells
        labels, nearest = _assign(source, centres, high, wide, compactness)
    is_foreign = nearest > _FOREIGN**2 + 2 * compactness**2
    np.add(labels, len(centres) + 1, out=labels, where=is_foreign)
    return np.asarray(labels)


def _lattice(size: Array, count: int) -> Array:
    """Rows and columns of cells that are about square."""
    fewest = math.ceil(count / size[1])
    rows = np.clip(round(math.sqrt(count * size[0] / size[1])), fewest, min(count, size[0]))
    return np.array([rows, math.ceil(count / rows)])


@kernel
def _move_centres(planes: Array, labels: Array, centres: Array, high: float, wide: float) -> None:
    sums = np.zeros((len(centres) + 1, centres.shape[1] + 1))
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            label = labels[row, column]
            sums[label, 0] += (row + 0.5) / high
            sums[label, 1] += (column + 0.5) / wide
            for channel in range(len(planes)):
                sums[label, 2 + channel] += planes[channel, row, column]
            sums[label, -1] += 1
    for label in range(len(centres)):
        for axis in range(centres.shape[1] if sums[label, -1] else 0):
            centres[label, axis] = sums[label, axis] / sums[label, -1]


@kernel
def _assign(
    planes: Array, centres: Array, high: float, wide: float, compactness: float
) -> tuple[Array, Array]:
    """The labels and squared distances. Each centre searches two cells by two."""
    channels, rows, columns = planes.shape
    labels = np.full((rows, columns), len(centres), np.int32)
    nearest = np.full((rows, columns), np.inf, np.float32)
    across, distance = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for label in range(len(centres)):
        y, x = centres[label, 0], centres[label, 1]
        left, right = max(round((x - 1) * wide), 0), min(round((x + 1) * wide), columns)
        width = right - left
        for at in range(width):
            across[at] = (compactness * ((left + at + 0.5) / wide - x)) ** 2
        for row in range(max(round((y - 1) * high), 0), min(round((y + 1) * high), rows)):
            down = np.float32((compactness * ((row + 0.5) / high - y)) ** 2)
            # Plain loops over slices from 0 are the ones that become vector code.
            for at in range(width):
                distance[at] = across[at] + down
            for channel in range(channels):
                values, own = planes[channel, row, left:right], centres[label, 2 + channel]
                for at in range(width):
                    distance[at] += (values[at] - own) * (values[at] - own)
            best, owners = nearest[row, left:right], labels[row, left:right]
            for at in range(width):
                owners[at] = label if distance[at] < best[at] else owners[at]
                best[at] = min(best[at], distance[at])
    return labels, nearest
