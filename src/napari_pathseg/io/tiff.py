"""TIFF files as lazy pyramids.

Tiles are decoded directly, without tifffile's Zarr bridge, which ties tifffile to particular
versions of Zarr.
"""

import functools
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile

from napari_pathseg.core.axes import arrange
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import decoding
from napari_pathseg.core.image import Image, require_sane_size
from napari_pathseg.core.tiling import TILE, Tiled
from napari_pathseg.core.types import AnyArray, Array, Plane, Window
from napari_pathseg.io.calibration import tiff_calibration


def read_tiff(file: Path, *, apply_palette: bool = True) -> Image:
    """Open the first image of a TIFF. No pixels are decoded until they are asked for."""
    with decoding(file), TiffFile(file) as tiff:
        series = tiff.series[0]
        require_sane_size(series.keyframe.shaped[2:4])
        pixel_size_um, names = tiff_calibration(tiff)
        palette = _palette(series.keyframe) if apply_palette else None
        levels = [_lazy_level(file, level, palette) for level in series.levels]
        axes = _stack_of(series)[0] + "YXS"
        if series.keyframe.photometric == PHOTOMETRIC.MINISBLACK and levels[0].shape[-1] > 1:
            axes = axes[:-1].replace("C", "Q") + "C"
        return arrange(levels, axes, pixel_size_um=pixel_size_um, channel_names=names, path=file)


def _stack_of(series: Any) -> tuple[str, tuple[int, ...]]:
    """The axes and shape along which a series has several pages."""
    page = series.keyframe
    count = series.size // page.size
    axes = ""
    shape: tuple[int, ...] = ()
    for letter, length in zip(series.axes, series.shape, strict=True):
        if math.prod(shape) == count:
            break
        axes, shape = axes + ("Q" if letter in "YXS" else letter), (*shape, length)
    return axes, shape


def _lazy_level(file: Path, series: Any, palette: Array | None) -> AnyArray:
    page = series.keyframe
    separate, depth, rows, columns, interleaved = page.shaped
    if depth > 1:
        raise InputError(f"{file.name} has volume tiles. Export it as a stack of pages.")
    stack = _stack_of(series)[1]
    reader = _PageReader(file, page, stack, _segments(series, math.prod(stack)), palette)
    samples, dtype = separate * interleaved, page.dtype
    if palette is not None:
        samples, dtype = palette.shape[1], palette.dtype
    # A strip spans the whole width, so smaller chunks would decode it several times.
    side = TILE if page.is_tiled else max(TILE, min(columns, 2 * TILE))
    return Tiled(reader.read, (rows, columns), dtype, stack, (samples,), side).lazy()


def _segments(series: Any, count: int) -> list[tuple[Any, Any]]:
    """The offsets and lengths of each page's tiles or strips."""
    first = series.keyframe
    if len(series) < count:
        # ImageJ leaves out the page headers of very large stacks: the planes simply follow.
        offsets = np.array(first.dataoffsets)
        return [(offsets + index * first.nbytes, first.databytecounts) for index in range(count)]
    if any(page is None or page.parent is not first.parent for page in series):
        raise ValueError("some of its planes are missing or in other files")
    return [(page.dataoffsets, page.databytecounts) for page in series]


class _PageReader:
    """Decodes the tiles or strips that a window touches. Holds no file open."""

    def __init__(
        self,
        file: Path,
        page: Any,
        stack: tuple[int, ...],
        segments: list[tuple[Any, Any]],
        palette: Array | None,
    ) -> None:
        self._file, self._stack, self._segments = file, stack, segments
        self._decode = functools.partial(
            page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader
        )
        self._shaped, self._dtype = page.shaped, page.dtype
        rows, columns = page.shaped[2:4]
        self._tile = (
            (page.tilelength, page.tilewidth)
            if page.is_tiled
            else (min(page.rowsperstrip, rows), columns)
        )
        self._palette = palette
        self._white_is_zero = page.photometric == PHOTOMETRIC.MINISWHITE

    def read(self, plane: Plane, window: Window) -> Array:
        separate, _, rows, columns, interleaved = self._shaped
        offsets, lengths = self._segments[np.ravel_multi_index(plane, self._stack) if plane else 0]
        counts = (separate, math.ceil(rows / self._tile[0]), math.ceil(columns / self._tile[1]))
        touched = [
            range(side.start // tile, (side.stop - 1) // tile + 1)
            for side, tile in zip(window, self._tile, strict=True)
        ]
        size = [side.stop - side.start for side in window]
        values = np.zeros((*size, separate, interleaved), self._dtype)
        with decoding(self._file), self._file.open("rb") as stream:
            for place in itertools.product(range(separate), *touched):
                index = int(np.ravel_multi_index(place, counts))
                if not lengths[index]:
                    continue  # Sparse files leave out the tiles that were never scanned.
                stream.seek(offsets[index])
                encoded = stream.read(lengths[index])
                if len(encoded) < lengths[index]:
                    raise ValueError("the file is cut short")
                tile, (sample, _, top, left, _), _ = self._decode(encoded, index)
                _paste(
                    tile[0], (top - window[0].start, left - window[1].start), values[:, :, sample]
                )
        values = values.reshape(*size, -1)
        if self._palette is not None:
            return np.asarray(self._palette[values[..., 0].astype(np.intp)])
        return np.invert(values) if self._white_is_zero else values


def _palette(page: Any) -> Array | None:
    """The colours of an indexed picture. In ImageJ and OME they only tint a grey one."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.parent.is_imagej or page.parent.is_ome:
        return None
    colours = page.colormap.T
    return np.asarray(colours >> 8 if colours.max() > 255 else colours, np.uint8)


def _paste(tile: Array, corner: tuple[int, int], target: Array) -> None:
    top, left = corner
    covered = target[max(top, 0) : top + tile.shape[0], max(left, 0) : left + tile.shape[1]]
    covered[:] = tile[max(-top, 0) :, max(-left, 0) :][: covered.shape[0], : covered.shape[1]]
