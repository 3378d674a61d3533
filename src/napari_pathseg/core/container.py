"""The saved file: a zipped Zarr group that holds a tree of JSON values and chunked arrays.

The tree is the group's ``pathseg`` attribute. Each array in it is stored beside it and replaced
by a reference. See docs/formats.md.
"""

import dataclasses
import hashlib
import json
import math
import zipfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from napari_pathseg.core.errors import Cancelled, InputError
from napari_pathseg.core.files import existing_file, replacing, within_memory
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, PathLike

FORMAT_VERSION = 1
_REFERENCE = "$array"
_TABLE = "$table"
_FLOAT = "$float"
# Arrays up to this size are read at once, which checks them and lets go of the file.
_EAGER_BYTES = 512 * 2**20
_MOST_CHUNK_BYTES = 4 * 2**30
# `write` does not deflate. A file that was zipped again may unpack to this much more.
_MOST_UNPACKED_BYTES = 256 * 2**20

_Loaded = TypeVar("_Loaded")


def write(path: PathLike, kind: str, tree: Any) -> None:
    """Save `tree` atomically. It may hold JSON values, dataclasses, tables, arrays and `Tiled`."""
    import zarr
    from zarr.codecs import ZstdCodec

    target = Path(path).expanduser()
    if (
        target.is_file()
        and target.stat().st_size
        and target.suffix != ".pathseg"
        and not zipfile.is_zipfile(target)
    ):
        raise InputError(f"{target} is another kind of file. Save under a name ending in .pathseg.")
    arrays: list[AnyArray] = []
    header = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "written_by": f"napari-pathseg {version('napari-pathseg')}",
        "content": _encoded(tree, arrays),
    }
    with replacing(path) as scratch, zarr.storage.ZipStore(scratch, mode="w") as store:
        group = zarr.create_group(store, zarr_format=3, attributes={"pathseg": header})
        for index, array in enumerate(arrays):
            is_tiled = isinstance(array, Tiled)
            stored = group.create_array(
                str(index),
                shape=array.shape,
                dtype=array.dtype,
                chunks=array.chunks if is_tiled else tuple(max(n, 1) for n in array.shape),
                compressors=ZstdCodec(level=1),
                # With every chunk present, a missing one is damage and not a block of zeros.
                config={"write_empty_chunks": True},
            )
            if is_tiled:
                for plane, window, values in dataclasses.replace(array, step="Saving").tiles():
                    stored[(*plane, *window)] = values
                for window in array.unwanted():
                    stored[(*[slice(None)] * len(array.stack), *window)] = 0
            else:
                stored[...] = array


def fingerprint(tree: Any) -> str:
    """Identifies all that `write` would save of a tree whose arrays are in memory."""
    arrays: list[AnyArray] = []
    digest = hashlib.sha256(json.dumps(_encoded(tree, arrays)).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def read(path: PathLike, builders: Mapping[str, Callable[[Any, Path], _Loaded]]) -> _Loaded:
    """Open a saved file and hand its tree to the builder for its kind.

    Lists come back as tuples. Large arrays stay on disk, as Zarr arrays.
    """
    import zarr

    file = existing_file(path)
    store = zarr.storage.ZipStore(file, mode="r")
    arrays = None
    try:
        with within_memory(file):
            members = _members(file)
            group = zarr.open_group(store, mode="r", zarr_format=3, use_consolidated=False)
            header: Any = group.attrs["pathseg"]
            _require_known(file, header, builders)
            arrays = _Arrays(group, members)
            return builders[header["kind"]](_decoded(header["content"], arrays), file)
    except (InputError, Cancelled):
        raise
    except Exception as error:
        raise InputError(
            f"{file.name} is damaged or is not a file that napari-pathseg saved "
            f"({type(error).__name__}: {error}). Use another copy."
        ) from error
    finally:
        if not (arrays and arrays.any_on_disk):
            # A store that failed to open has nothing to close.
            with suppress(AttributeError):
                store.close()


def _require_known(file: Path, header: Any, kinds: Collection[str]) -> None:
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{file.name} was saved by a newer release ({header['written_by']}). "
            "Upgrade napari-pathseg to open it."
        )
    if header["kind"] not in kinds:
        raise InputError(
            f"{file.name} holds {header['kind']!r}, which is not {' or '.join(kinds)}. "
            "Choose another file, or upgrade napari-pathseg."
        )


def _members(file: Path) -> set[str]:
    """The archive's names, once it has proved sound. Large arrays are not decoded until later."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > 2 * file.stat().st_size + _MOST_UNPACKED_BYTES:
            raise ValueError("it unpacks to an absurd size")
        if damaged := archive.testzip():
            raise ValueError(f"its part {damaged} fails its checksum")
        return set(archive.namelist())


@dataclasses.dataclass
class _Arrays:
    """Hands out a file's arrays, each once."""

    group: Any
    members: set[str]
    any_on_disk: bool = False

    def take(self, number: int) -> AnyArray:
        array = self.group[str(number)]
        # Only the codecs that `write` uses may run.
        if [codec.to_dict()["name"] for codec in array.metadata.codecs] != ["bytes", "zstd"]:
            raise ValueError("an array has an unexpected encoding")
        if math.prod(array.chunks) * array.dtype.itemsize > _MOST_CHUNK_BYTES:
            raise ValueError("an array claims an absurd size")
        if array.size:
            self._take_chunks(array)
        if array.nbytes <= _EAGER_BYTES:
            return np.asarray(array[...])
        self.any_on_disk = True
        return array

    def _take_chunks(self, array: Any) -> None:
        """Zarr would read a missing chunk as zeros."""
        places = np.ndindex(array.cdata_shape) if array.nchunks <= len(self.members) else ()
        names = {f"{array.path}/{array.metadata.encode_chunk_key(place)}" for place in places}
        if not names or not names <= self.members:
            raise ValueError("part of an array is missing")
        self.members -= names


def _encoded(value: Any, arrays: list[AnyArray]) -> Any:
    if isinstance(value, np.ndarray | Tiled):
        arrays.append(value)
        return {_REFERENCE: len(arrays) - 1}
    if hasattr(value, "to_numpy") and hasattr(value, "columns"):
        value = {_TABLE: _table_tree(value)}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): _encoded(item, arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encoded(item, arrays) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    # JSON has no NaN or infinity.
    return {_FLOAT: str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _decoded(value: Any, arrays: _Arrays) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if _FLOAT in value:
        return float(value[_FLOAT])
    if _TABLE in value:
        return _table_from_tree(**_decoded(value[_TABLE], arrays))
    if _REFERENCE in value:
        return arrays.take(int(value[_REFERENCE]))
    return {key: _decoded(item, arrays) for key, item in value.items()}


def _table_tree(table: Any) -> dict[str, Any]:
    def stored(values: Any) -> Any:
        return values.to_numpy() if values.dtype.kind in "buif" else values.tolist()

    return {
        "index": stored(table.index),
        "columns": table.columns.tolist(),
        "names": [table.index.name, table.columns.name],
        "data": [stored(column) for _, column in table.items()],
    }


def _table_from_tree(index: Any, columns: Any, names: Any, data: Any) -> Any:
    import pandas as pd

    def restored(values: Any) -> Any:
        return pd.Series(values, dtype=str if isinstance(values, tuple) else None)

    table = pd.DataFrame(dict(zip(columns, map(restored, data), strict=True)))
    return table.set_axis(pd.Index(index)).rename_axis(index=names[0], columns=names[1])
