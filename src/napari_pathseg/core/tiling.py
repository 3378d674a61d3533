"""Work on overlapping tiles, with Dask. An image that fits in memory is the one-tile case."""

import dataclasses
import functools
import math
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import ThreadpoolController

from napari_pathseg.core import cluster
from napari_pathseg.core.progress import report
from napari_pathseg.core.types import AnyArray, Array, Plane, Window

#: A colour picture of up to this many pixels is handled in one piece.
ONE_PIECE = 4096 * 4096
TILE = 2048
# Each tile in flight costs memory, so a many-core machine does not get one per core.
_MOST_TILES_AT_ONCE = 4

_Value = TypeVar("_Value")


def windows(shape: tuple[int, int], side: int) -> list[Window]:
    """Tiles that cover `shape`, row by row."""
    rows, columns = (
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length in shape
    )
    return [(row, column) for row in rows for column in columns]


def with_halo(
    window: Sequence[slice], halo: int, shape: Sequence[int], align: int = 1
) -> tuple[Any, Any]:
    """Grow a window within `shape`. Returns it, and the original's place inside it.

    The grown window starts on a multiple of `align`, so that anything which strides over it
    meets the same pixels as it would in the whole image.
    """
    outer, inner = [], []
    for side, length in zip(window, shape, strict=True):
        start = max(side.start - halo, 0) // align * align
        outer.append(slice(start, min(side.stop + halo, length)))
        inner.append(slice(side.start - start, side.stop - start))
    return tuple(outer), tuple(inner)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Within this block, matrix products stay on the thread that asks for them."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def run_all(
    function: Callable[[Any], _Value], items: Sequence[Any], step: str, *, is_costly: bool = False
) -> Iterator[_Value]:
    """Yield the function's value for each item, in order, reporting progress in between.

    Work that `is_costly`, beside sending its input, goes to the cluster if there is one.
    """
    if len(items) == 1:
        report(step, 0)
        yield function(items[0])
        return
    if is_costly and (client := cluster.active_client()):
        yield from cluster.spread(client, function, items, step)
        return
    from dask.base import compute
    from dask.delayed import delayed

    at_once = min(os.cpu_count() or 1, _MOST_TILES_AT_ONCE)
    for done in range(0, len(items), at_once):
        report(step, done / len(items))
        tasks = [
            delayed(functools.partial(function, item))() for item in items[done : done + at_once]
        ]
        # The tiles already fill the cores; threads inside each would only compete.
        with one_blas_thread():
            results = compute(*tasks, scheduler="threads")
        yield from results


def _window_of(array: AnyArray, plane: Plane, window: Window) -> Array:
    return np.asarray(array[(*plane, *window)])


@dataclass(frozen=True)
class Tiled:
    """An array of shape ``(*stack, *size, *depth)`` of which any window can be computed alone."""

    read: Callable[[Plane, Window], Array]
    size: tuple[int, int]
    dtype: DTypeLike
    stack: tuple[int, ...] = ()
    depth: tuple[int, ...] = ()
    side: int = TILE
    #: What the progress bar says while the tiles are computed.
    step: str = "Working"
    #: Whether a tile is worth sending to a cluster.
    is_costly: bool = False

    @classmethod
    def of(cls, array: AnyArray, depth: int = 0) -> "Tiled":
        """Wrap an existing array, whose last `depth` axes follow the rows and columns."""
        *stack, rows, columns = array.shape[: array.ndim - depth]
        return cls(
            functools.partial(_window_of, array),
            (rows, columns),
            array.dtype,
            tuple(stack),
            tuple(array.shape[array.ndim - depth :]),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.stack, *self.size, *self.depth)

    @property
    def chunks(self) -> tuple[int, ...]:
        sides = (min(self.side, length) for length in self.size)
        return (*[1] * len(self.stack), *sides, *self.depth)

    @property
    def is_large(self) -> bool:
        return math.prod((*self.stack, *self.size)) > ONE_PIECE

    def plane(self, plane: Plane) -> "Tiled":
        return dataclasses.replace(self, read=lambda _, window: self.read(plane, window), stack=())

    def tiles(self) -> Iterator[tuple[Plane, Window, Array]]:
        """Compute the tiles in turn, never holding more than a few."""
        places = [
            (plane, window)
            for plane in np.ndindex(self.stack)
            for window in windows(self.size, self.side)
        ]
        found = run_all(
            lambda place: self.read(*place), places, self.step, is_costly=self.is_costly
        )
        for (plane, window), values in zip(places, found, strict=True):
            yield plane, window, values

    def compute(self) -> Array:
        """The whole array, in memory."""
        if not self.stack and max(self.size) <= self.side:
            return next(self.tiles())[2]
        whole: AnyArray = np.empty(self.shape, self.dtype)
        for plane, window, values in self.tiles():
            whole[(*plane, *window)] = values
        return np.asarray(whole)

    def lazy(self) -> AnyArray:
        """The whole array as a Dask array, one chunk to a tile."""
        import dask.array as da

        return da.map_blocks(
            self._chunk,
            chunks=da.core.normalize_chunks(self.chunks, self.shape),
            dtype=self.dtype,
            meta=np.empty((0,) * len(self.shape), self.dtype),
            name=f"pathseg-{uuid.uuid4().hex}",
        )

    def _chunk(self, block_info: Any = None) -> Array:
        bounds, leading = block_info[None]["array-location"], len(self.stack)
        plane = tuple(start for start, _ in bounds[:leading])
        values = self.read(plane, (slice(*bounds[leading]), slice(*bounds[leading + 1])))
        return values[(np.newaxis,) * leading]
