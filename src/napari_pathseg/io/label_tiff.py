"""Labels as a tiled, pyramidal OME-TIFF."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import replacing
from napari_pathseg.core.progress import report
from napari_pathseg.core.tiling import TILE
from napari_pathseg.core.types import AnyArray, Array, PathLike

_TIFF_TILE, _SHRINK = 512, 4
_STACK_AXES = "TZ"
_NAME = "PathSeg labels"


def write_labels(path: PathLike, labels: AnyArray, pixel_size_um: float | None) -> None:
    """Lazy labels are computed once, a band of rows at a time."""
    *stack, rows, columns = labels.shape
    if len(stack) > len(_STACK_AXES):
        stack = [math.prod(stack[:-1]), stack[-1]]
    dtype = _ome_type(labels)
    smaller = max(math.ceil(math.log(max(rows, columns) / TILE, _SHRINK)), 0)
    metadata: dict[str, Any] = {"axes": f"{_STACK_AXES}YX"[-len(stack) - 2 :], "Name": _NAME}
    options: dict[str, Any] = {"tile": (_TIFF_TILE,) * 2, "compression": "zlib", "dtype": dtype}
    options["photometric"] = "minisblack"
    if pixel_size_um:
        metadata |= {f"PhysicalSize{axis}": pixel_size_um for axis in "XY"}
    size = math.prod(stack), math.ceil(rows / _SHRINK), math.ceil(columns / _SHRINK)
    with (
        replacing(path) as scratch,
        # Beside the output, since the temporary folder may be memory.
        tempfile.TemporaryFile(dir=scratch.parent) as spare,
        tifffile.TiffWriter(
            scratch, bigtiff=labels.size * dtype.itemsize > 2**31, ome=True
        ) as tiff,
    ):
        overview = np.memmap(spare, dtype, "w+", shape=size) if smaller else None
        tiles = _tiles(labels, dtype, overview)
        full = _resolution(pixel_size_um) | options
        tiff.write(tiles, shape=(*stack, rows, columns), subifds=smaller, metadata=metadata, **full)
        for number in range(smaller):
            assert overview is not None
            level = overview[:, :: _SHRINK**number, :: _SHRINK**number]
            shape = (*stack, *level.shape[1:])
            tiff.write(_tiles(level, dtype), shape=shape, subfiletype=1, metadata=None, **options)


def holds_labels(file: Path) -> bool:
    """Whether `write_labels` wrote it."""
    if file.suffix.lower() not in (".tif", ".tiff"):
        return False
    with tifffile.TiffFile(file) as tiff:
        return bool(tiff.is_ome and tiff.series[0].name == _NAME)


def _ome_type(labels: AnyArray) -> np.dtype[Any]:
    """OME has neither booleans nor 64-bit integers."""
    dtype: np.dtype[Any] = np.dtype(labels.dtype)
    if dtype.itemsize < 8:
        return np.dtype(np.uint8) if dtype.kind == "b" else dtype
    narrow = np.iinfo(np.int32 if int(np.min(labels)) < 0 else np.uint32)
    if not narrow.min <= int(np.min(labels)) <= int(np.max(labels)) <= narrow.max:
        raise InputError("OME-TIFF holds labels of 32 bits at most. Number them from 1 first.")
    return np.dtype(narrow.dtype)


def _resolution(pixel_size_um: float | None) -> dict[str, Any]:
    """For programs that do not read OME-XML."""
    if not pixel_size_um:
        return {}
    return {"resolution": (1e4 / pixel_size_um,) * 2, "resolutionunit": "centimeter"}


def _tiles(labels: AnyArray, dtype: Any, overview: Array | None = None) -> Iterator[Array]:
    """In the file's order. On the way, `overview` is filled with every fourth pixel."""
    for number, plane in enumerate(np.ndindex(labels.shape[:-2])):
        for top in range(0, labels.shape[-2], TILE):
            report("Writing", top / labels.shape[-2])
            band = np.asarray(labels[(*plane, slice(top, top + TILE))], dtype)
            if overview is not None:
                shrunk = band[::_SHRINK, ::_SHRINK]
                overview[number, top // _SHRINK :][: len(shrunk)] = shrunk
            for row in range(0, len(band), _TIFF_TILE):
                for column in range(0, band.shape[1], _TIFF_TILE):
                    yield band[row : row + _TIFF_TILE, column : column + _TIFF_TILE]
