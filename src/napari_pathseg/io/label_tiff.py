"""Labels as a tiled, pyramidal OME-TIFF."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import replacing
from napari_pathseg.core.progress import report
from napari_pathseg.core.pyramid import Pyramid, shrink_factors
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, PathLike

_TIFF_TILE, _SHRINK = 512, 4
# tifffile would gather 512 MB of tiles before it compresses any.
_BUFFER_BYTES = 2**25
_STACK_AXES = "TZ"
_NAME = "PathSeg labels"


def write_labels(path: PathLike, labels: AnyArray | Tiled, pixel_size_um: float | None) -> None:
    """Lazy labels are computed once, and are never all in memory."""
    dtype, stack = _ome_type(labels), labels.shape[:-2]
    if len(stack) > len(_STACK_AXES):
        stack = math.prod(stack[:-1]), stack[-1]
    metadata: dict[str, Any] = {"axes": f"{_STACK_AXES}YX"[-len(stack) - 2 :], "Name": _NAME}
    if pixel_size_um:
        metadata |= {f"PhysicalSize{axis}": pixel_size_um for axis in "XY"}
    is_big = math.prod(labels.shape) * dtype.itemsize > 2**31
    with replacing(path) as scratch, tifffile.TiffWriter(scratch, bigtiff=is_big, ome=True) as tiff:
        levels = _levels(labels)
        own: dict[str, Any]
        own = _resolution(pixel_size_um) | {"subifds": len(levels) - 1, "metadata": metadata}
        for level in levels:
            tiff.write(
                _tiles(level, dtype),
                shape=(*stack, *level.size),
                dtype=dtype,
                tile=(_TIFF_TILE, _TIFF_TILE),
                compression="zlib",
                compressionargs={"level": 2},
                photometric="minisblack",
                buffersize=_BUFFER_BYTES,
                **own,
            )
            own = {"subfiletype": 1, "metadata": None}


def _levels(labels: AnyArray | Tiled) -> list[Tiled]:
    if isinstance(labels, np.ndarray):
        factors = shrink_factors((labels.shape[-2], labels.shape[-1]), _SHRINK)
        return [Tiled.of(labels[..., ::factor, ::factor]) for factor in factors]
    tiled = Tiled.of(labels)
    # A chunk is computed for each tile that meets it, so a tile holds one if memory allows.
    side = max(2 ** math.ceil(math.log2(max(getattr(labels, "chunksize", [1])))), tiling.TILE)
    if np.minimum(tiled.size, side).prod() > tiling.ONE_PIECE:
        side = tiling.TILE
    return Pyramid(dataclasses.replace(tiled, side=side), _SHRINK).filled().levels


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


def _tiles(level: Tiled, dtype: Any) -> Iterator[Array]:
    """In the file's order."""
    windows = tiling.windows(level.size, _TIFF_TILE)
    for plane in np.ndindex(level.stack):
        for done, window in enumerate(windows):
            report("Writing", done / len(windows))
            yield np.asarray(level.read(plane, window), dtype)
