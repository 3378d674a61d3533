"""Keeping the tiles of a large result on disk."""

import dataclasses
import functools
import itertools
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import imagecodecs
import numpy as np

from napari_pathseg.core.cluster import active_client
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.running import run_all
from napari_pathseg.core.tiling import Tiled, paste, windows, with_halo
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
        return Store, (), [(key, *self._packed(key)) for key in list(self._index)]

    def __setstate__(self, entries: list[Any]) -> None:
        for entry in entries:
            self._append(*entry)

    def __setitem__(self, key: Hashable, values: Array) -> None:
        self._append(key, imagecodecs.zstd_encode(values.tobytes(), 1), values.dtype, values.shape)

    def get(self, key: Hashable) -> Array | None:
        if key not in self._index:
            return None
        packed, dtype, shape = self._packed(key)
        return np.frombuffer(imagecodecs.zstd_decode(packed), dtype).reshape(shape)

    def _append(self, key: Hashable, packed: Any, dtype: Any, shape: tuple[int, ...]) -> None:
        rest = memoryview(packed)
        with self._lock:
            entry = self._file.seek(0, 2), len(rest), dtype, shape
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                raise InputError(
                    f"Could not keep the result in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or set TMPDIR to another folder."
                ) from error
            self._index[key] = entry

    def _packed(self, key: Hashable) -> tuple[bytes, Any, tuple[int, ...]]:
        start, length, dtype, shape = self._index[key]
        with self._lock:
            self._file.seek(start)
            return self._file.read(length), dtype, shape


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
            firsts = zip(corner, window, strict=True)
            paste(tile, [max(start - margin, 0) - side.start for start, side in firsts], values)
    return values


def kept(tiled: Tiled, margin: int) -> Tiled:
    """The same array, each tile of which is computed only once, with a `margin` around it.

    If a cluster is to compute them, it does so now, since its workers keep nothing.
    """
    store = Store()
    if tiled.is_costly and active_client():
        wanted = filter(tiled.is_wanted, windows(tiled.size, tiled.side))
        corners = [(rows.start, columns.start) for rows, columns in wanted]
        keys = [(plane, *corner) for plane in np.ndindex(tiled.stack) for corner in corners]
        compute = functools.partial(_with_margin, tiled, margin)
        for key, values in zip(
            keys, run_all(compute, keys, tiled.step, is_costly=True), strict=True
        ):
            store[key] = values
    return dataclasses.replace(tiled, read=_Kept(tiled, margin, store), is_costly=False)


def _with_margin(tiled: Tiled, margin: int, key: tuple[Any, ...]) -> Array:
    plane, *corner = key
    own = [slice(start, start + tiled.side) for start in corner]
    return tiled.read(plane, with_halo(own, margin, tiled.size)[0])


class _Kept:
    def __init__(self, tiled: Tiled, margin: int, store: Store) -> None:
        self._tiled, self._margin, self._store = tiled, margin, store
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Kept, (self._tiled, self._margin, self._store)

    def __call__(self, plane: Plane, window: Window) -> Array:
        return pasted(self._tiled, window, lambda *at: self._tile((plane, *at)), self._margin)

    def _tile(self, key: tuple[Any, ...]) -> Array:
        with self._locks[key]:
            values = self._store.get(key)
            if values is None:
                self._store[key] = values = _with_margin(self._tiled, self._margin, key)
        return values
