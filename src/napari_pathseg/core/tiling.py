"""Work on overlapping tiles, with Dask. An image that fits in memory is the one-tile case."""

import dataclasses
import functools
import itertools
import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from napari_pathseg.core.running import run_all
from napari_pathseg.core.types import AnyArray, Array, Plane, Window

#: A colour picture of up to this many pixels is handled in one piece.
ONE_PIECE = 4096 * 4096
TILE = 2048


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


def side_over(source_step: float, step: float) -> int:
    """The side of a tile that is sampled from a finer array, and needs one tile of that."""
    return max(int(TILE * min(source_step / step, 1)), 16)


def shifted(inner: Window, outer: Window) -> Window:
    """A window of a window, as one of the whole."""
    rows, columns = (
        slice(side.start + first.start, side.stop + first.start)
        for side, first in zip(inner, outer, strict=True)
    )
    return rows, columns


def paste(tile: Array, corner: Sequence[int], target: Array) -> None:
    """Copy as much of `tile` as lands in `target`, with its first pixel at `corner`."""
    top, left = corner
    covered = target[max(top, 0) : top + tile.shape[0], max(left, 0) : left + tile.shape[1]]
    covered[:] = tile[max(-top, 0) :, max(-left, 0) :][: covered.shape[0], : covered.shape[1]]


def _zeros(dtype: DTypeLike, plane: Plane, window: Window) -> Array:
    return np.zeros([side.stop - side.start for side in window], dtype)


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
    #: Whether a window may hold anything but zeros. Those that do not are never computed.
    is_wanted: Callable[[Window], bool] | None = None

    @classmethod
    def of(cls, array: AnyArray, depth: int = 0) -> "Tiled":
        """Wrap an existing array, whose last `depth` axes follow the rows and columns."""
        if isinstance(array, Tiled):
            return array
        *stack, rows, columns = array.shape[: array.ndim - depth]
        return cls(
            functools.partial(_window_of, array),
            (rows, columns),
            array.dtype,
            tuple(stack),
            tuple(array.shape[array.ndim - depth :]),
        )

    @classmethod
    def zeros(
        cls, size: tuple[int, int], dtype: DTypeLike, stack: tuple[int, ...], side: int
    ) -> "Tiled":
        return cls(functools.partial(_zeros, dtype), size, dtype, stack, side=side)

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

    @property
    def is_wide(self) -> bool:
        """Whether even one plane is too large to show without a pyramid."""
        return math.prod(self.size) > ONE_PIECE

    def mapped(self, change: Callable[[Array], Array]) -> "Tiled":
        """With each tile changed, pixel by pixel. The type and the depth may change too."""
        like = change(np.zeros((1, 1, *self.depth), self.dtype))
        return dataclasses.replace(
            self, read=lambda *at: change(self.read(*at)), dtype=like.dtype, depth=like.shape[2:]
        )

    def plane(self, plane: Plane) -> "Tiled":
        return dataclasses.replace(self, read=lambda _, window: self.read(plane, window), stack=())

    def tiles(self, first: Any = None) -> Iterator[tuple[Plane, Window, Array]]:
        """The wanted tiles in turn, never many at once. Those near the point `first` lead."""
        order = list(filter(self.is_wanted, windows(self.size, self.side)))
        if first is not None:
            order.sort(key=lambda at: math.dist([(s.start + s.stop) / 2 for s in at], first))
        places = list(itertools.product(np.ndindex(self.stack), order))
        found = run_all(lambda at: self.read(*at), places, self.step, is_costly=self.is_costly)
        for (plane, window), values in zip(places, found, strict=True):
            yield plane, window, values

    def unwanted(self) -> list[Window]:
        """The windows that `tiles` leaves out of each plane."""
        is_wanted = self.is_wanted
        return [at for at in windows(self.size, self.side) if is_wanted and not is_wanted(at)]

    def compute(self) -> Array:
        """The whole array, in memory."""
        if not self.stack and max(self.size) <= self.side and (only := next(self.tiles(), None)):
            return only[2]
        whole: AnyArray = np.zeros(self.shape, self.dtype)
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
