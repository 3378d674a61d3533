"""Sums over the labelled pieces of a picture, and which pieces touch. Label 0 is no piece."""

import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.dpc.kernels import kernel


@kernel
def sums(planes: Array, labels: Array, count: int) -> Array:
    """For the labels 0 to `count`: the area, then the sums of row, column and each plane."""
    totals = np.zeros((count + 1, 3 + len(planes)))
    for row in range(labels.shape[0]):
        start = 0
        for stop in range(1, labels.shape[1] + 1):
            label = labels[row, start]
            if stop < labels.shape[1] and labels[row, stop] == label:
                continue
            totals[label, 0] += stop - start
            totals[label, 1] += (stop - start) * row
            totals[label, 2] += (stop - start) * (start + stop - 1) / 2
            for channel in range(len(planes)):
                total = 0.0
                for column in range(start, stop):
                    total += planes[channel, row, column]
                totals[label, 3 + channel] += total
            start = stop
    return totals


@kernel
def touching(labels: Array) -> Array:
    """N x 2 labels that share a side. A pair comes once for each straight stretch of border."""
    rows, columns = labels.shape
    # Memory that is never written to is never taken.
    pairs, found = np.empty((2 * labels.size, 2), np.int32), 0
    for row in range(rows):
        for column in range(columns):
            own = labels[row, column]
            left, above = labels[row, max(column - 1, 0)], labels[max(row - 1, 0), column]
            if own == left == above:
                continue
            corner = labels[row - 1, column - 1] if row and column else -1
            if own and left and own != left and not (above == own and corner == left):
                pairs[found, 0], pairs[found, 1] = own, left
                found += 1
            if own and above and own != above and not (left == own and corner == above):
                pairs[found, 0], pairs[found, 1] = own, above
                found += 1
    return pairs[:found].copy()


@kernel
def second_sums(plane: Array, labels: Array, count: int) -> Array:
    """The sums of row², row × column, column² and the roots of `plane`'s steps, and their number.

    Only steps within a piece count, and as roots, so that an edge does not pass for texture.
    """
    totals = np.zeros((count + 1, 5))
    for row in range(labels.shape[0]):
        before = max(row - 1, 0)
        for column in range(labels.shape[1]):
            label, value, left = labels[row, column], plane[row, column], max(column - 1, 0)
            totals[label, 0] += row * row
            totals[label, 1] += row * column
            totals[label, 2] += column * column
            if labels[row, left] == label == labels[before, column]:
                step = abs(value - plane[row, left]) + abs(value - plane[before, column])
                totals[label, 3] += np.sqrt(step / 2)
                totals[label, 4] += 1
    return totals
