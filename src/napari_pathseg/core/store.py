"""Keeping the tiles of a large result on disk."""

import dataclasses
import itertools
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import imagecodecs
import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.tiling import Tiled, with_halo
from napari_pathseg.core.types import Array, Plane, Window


class Store:
    """Arrays by key, compressed. The file has no name, so not even a crash leaves it behind."""

    def __init__(self) -> None:
        # Unbuffered, so that a full disk shows at the write that meets it.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._index: dict[Hashable, tuple[int, int, Any, tuple[int, ...]]] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (), None, None, ((key, self.get(key)) for key in list(self._index))

    def __setitem__(self, key: Hashable, values: Array) -> None:
        packed = memoryview(imagecodecs.zstd_encode(values.tobytes(), 1))
        with self._lock:
            entry = self._file.seek(0, 2), len(packed), values.dtype, values.shape
            try:
                while packed:
                    packed = packed[self._file.write(packed) :]
            except OSError as error:
                raise InputError(
                    f"Could not keep the result in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or set TMPDIR to another folder."
                ) from error
            self._index[key] = entry

    def get(self, key: Hashable) -> Array | None:
        if key not in self._index:
            return None
        start, length, dtype, shape = self._index[key]
        with self._lock:
            self._file.seek(start)
            packed = self._file.read(length)
        return np.frombuffer(imagecodecs.zstd_decode(packed), dtype).reshape(shape)


def pasted(
    like: Tiled, window: Window, tile_at: Callable[[int, int], Array | None], margin: int = 0
) -> Array:
    """A window put together from tiles, given their top and left. ``None`` is a tile of zeros.

    Where tiles overlap by a `margin`, those that the window meets only there are not needed.
    """
    values = np.zeros((*(side.stop - side.start for side in window), *like.depth), like.dtype)
    starts = []
    for side in window:
        first = min(side.start + margin, side.stop - 1)
        last = max(side.stop - 1 - margin, first)
        starts.append(range(first // like.side * like.side, last + 1, like.side))
    for corner in itertools.product(*starts):
        if (tile := tile_at(*corner)) is not None:
            top, left = (
                max(start - margin, 0) - side.start
                for start, side in zip(corner, window, strict=True)
            )
            part = tile[max(-top, 0) : len(values) - top, max(-left, 0) : values.shape[1] - left]
            values[max(top, 0) :, max(left, 0) :][: len(part), : part.shape[1]] = part
    return values


def kept(tiled: Tiled, margin: int) -> Tiled:
    """The same array, each tile of which is computed only once, with a `margin` around it."""
    return dataclasses.replace(tiled, read=_Kept(tiled, margin))


class _Kept:
    def __init__(self, tiled: Tiled, margin: int) -> None:
        self._tiled, self._margin, self._store = tiled, margin, Store()
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's worker computes its own.
        return _Kept, (self._tiled, self._margin)

    def __call__(self, plane: Plane, window: Window) -> Array:
        return pasted(self._tiled, window, lambda *at: self._tile(plane, *at), self._margin)

    def _tile(self, plane: Plane, *corner: int) -> Array:
        key, tiled = (plane, *corner), self._tiled
        with self._locks[key]:
            values = self._store.get(key)
            if values is None:
                own = [slice(start, start + tiled.side) for start in corner]
                values = tiled.read(plane, with_halo(own, self._margin, tiled.size)[0])
                self._store[key] = values
        return values
