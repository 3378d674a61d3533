"""Streaming over label arrays. The work is done on runs of equal pixels, not on pixels."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.core.types import AnyArray, Array

Block = tuple[slice, ...]
# Wide enough that an ordinary picture is cut into whole rows, which need no copy.
_WIDEST = 8192
_BLOCK_PIXELS = 2**22


def blocks(shape: Sequence[int], step: str) -> Iterator[Block]:
    """Blocks of a few million elements that cover `shape`, with progress."""
    sides: list[int] = []
    for length in reversed(shape):
        room = _WIDEST if len(shape) > 1 and not sides else _BLOCK_PIXELS // math.prod(sides)
        sides.insert(0, min(length, room))
    cuts = [
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for side, length in zip(sides, shape, strict=True)
    ]
    for done, block in enumerate(itertools.product(*cuts)):
        report(step, done / math.prod(map(len, cuts)))
        yield block


def runs(*arrays: Array, by_row: bool = False) -> tuple[Array, Array]:
    """The flat starts and the lengths of the stretches in which all the arrays are constant."""
    changes = np.zeros(arrays[0].size, bool)
    for array in arrays:
        flat = array.reshape(-1)
        changes[1:] |= flat[1:] != flat[:-1]
    changes[:: arrays[0].shape[-1] if by_row else len(changes)] = True
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=len(changes))


def whole_numbers(values: Array, name: str) -> Array:
    """Label values as int64. Floats that are all whole are labels too."""
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.rint(values))).all():
        cause = "NaN" if np.isnan(values).any() else "fractions, so it is an image and not labels"
        raise InputError(
            f"The {name} holds {cause}. Labels are whole numbers: threshold it, and pass a "
            "probability map as probability=."
        )
    return values.astype(np.int64)


class Lookup:
    """Replaces each of `keys` by its target. Large values cost no more than small ones."""

    def __init__(self, keys: ArrayLike, targets: ArrayLike, default: int, dtype: type) -> None:
        self._keys = pd.Index(keys, np.int64)
        self._targets: Array = np.append(targets, default).astype(dtype)

    def __call__(self, values: Array) -> Array:
        values = np.ascontiguousarray(values)
        if values.dtype in (bool, np.uint8) and self._targets.dtype == np.uint8:
            # Any non-zero byte is True; Pillow uses 255.
            rows = values.view(np.uint8).reshape(-1, values.shape[-1])
            return cv2.LUT(rows, self._of(np.arange(256).astype(values.dtype))).reshape(
                values.shape
            )
        starts, lengths = runs(values)
        return np.repeat(self._of(values.ravel()[starts]), lengths).reshape(values.shape)

    def _of(self, values: Array) -> Array:
        return np.asarray(self._targets[self._keys.get_indexer(values.astype(np.int64))])


@dataclass(frozen=True, eq=False)
class Overlaps:
    """How many pixels have each pair of values. Only pairs that occur are listed."""

    prediction: Array
    truth: Array
    pixels: Array
    #: In how many stretches along the rows those pixels lie.
    stretches: Array
    #: For each pair, the sum of its pixels' coordinates. N x 0 unless asked for.
    moments: Array

    @classmethod
    def count(
        cls, prediction: AnyArray, truth: AnyArray, mask: AnyArray | None, *, moments: bool = False
    ) -> "Overlaps":
        parts = []
        for block in blocks(truth.shape, "Counting"):
            given = [prediction, truth] if mask is None else [prediction, truth, mask]
            arrays = [np.ascontiguousarray(array[block]) for array in given]
            starts, lengths = runs(*arrays, by_row=moments)
            if mask is not None:
                inside = whole_numbers(arrays[2].ravel()[starts], "mask") != 0
                starts, lengths = starts[inside], lengths[inside]
            sums = np.empty((len(starts), 0))
            if moments:
                sums = np.stack(np.unravel_index(starts, arrays[0].shape), axis=1, dtype=float)
                sums += [side.start for side in block]
                sums[:, -1] += (lengths - 1) / 2
                sums *= lengths[:, np.newaxis]
            predicted = whole_numbers(arrays[0].ravel()[starts], "prediction")
            true = whole_numbers(arrays[1].ravel()[starts], "truth")
            parts.append(cls.pooled([cls(predicted, true, lengths, np.ones_like(lengths), sums)]))
        overlaps = cls.pooled(parts)
        if not len(overlaps.pixels):
            raise InputError("The mask is empty, so no pixel is left to score. Check the mask.")
        return overlaps

    @classmethod
    def pooled(cls, parts: Sequence["Overlaps"]) -> "Overlaps":
        """Add up equal pairs, by hashing."""
        prediction, truth, pixels, stretches, moments = (
            np.concatenate(column)
            for column in zip(*(vars(p).values() for p in parts), strict=True)
        )
        (rows, predicted), (columns, true) = pd.factorize(prediction), pd.factorize(truth)
        pair, codes = pd.factorize(rows * len(true) + columns)
        rows, columns = np.divmod(codes, max(len(true), 1))
        return cls(
            predicted[rows],
            true[columns],
            np.bincount(pair, pixels).astype(np.int64),
            np.bincount(pair, stretches).astype(np.int64),
            totals(pair, moments, len(codes)),
        )

    def without(self, ignored: Sequence[int]) -> "Overlaps":
        """Leave out the pixels whose true value is one of `ignored`."""
        kept = ~np.isin(self.truth, ignored)
        if not kept.any():
            raise InputError(f"ignore={list(ignored)} leaves no pixel to score.")
        return Overlaps(*(column[kept] for column in vars(self).values()))


def totals(groups: Array, columns: Array, n_groups: int) -> Array:
    """The sum of the N x D `columns` within each group."""
    sums = np.empty((n_groups, columns.shape[1]))
    for axis, column in enumerate(columns.T):
        sums[:, axis] = np.bincount(groups, column, n_groups)
    return sums
