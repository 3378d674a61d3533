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
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile

from napari_pathseg.core.axes import arrange
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import decoding
from napari_pathseg.core.image import Image, require_sane_size
from napari_pathseg.core.tiling import TILE, paste
from napari_pathseg.core.types import AnyArray, Array, Plane, Window
from napari_pathseg.io.calibration import tiff_calibration
from napari_pathseg.io.levels import Level
from napari_pathseg.io.scanners import read_scan
from napari_pathseg.io.tiff_checks import CUT_SHORT, require_few_planes, require_intact

_MOST_TILE_BYTES = 2**30
_END_OF_JPEG = b"\xff\xd9"
_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB)


def read_tiff(file: Path, *, apply_palette: bool = True) -> Image:
    """Open the first image of a TIFF. No pixels are decoded until they are asked for."""
    with decoding(file), TiffFile(file) as tiff:
        if tiff.is_philips or tiff.is_bif or tiff.is_ndpi or tiff.is_scn:
            return read_scan(file)
        require_intact(tiff)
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
    # tifffile converts no colours. Only the decoders of whole pictures, such as JPEG's, do.
    if page.photometric in _LAB or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression not in TIFF.IMAGE_COMPRESSIONS
    ):
        raise InputError(f"{file.name} has {page.photometric.name} colours. Export it as RGB.")
    stack = _stack_of(series)[1]
    require_few_planes(math.prod(stack))
    reader = _PageReader(file, page, stack, _segments(series, math.prod(stack)), palette)
    reader.require_whole()
    samples, dtype = separate * interleaved, page.dtype
    if palette is not None:
        samples, dtype = palette.shape[1], palette.dtype
    chunk = TILE, TILE
    if not (page.is_tiled or reader.is_raw):
        # A strip spans the whole width, so narrower chunks would decode it several times.
        chunk = math.ceil(TILE**2 / columns / page.rowsperstrip) * page.rowsperstrip, columns
    return Level(reader.read, (*stack, rows, columns, samples), dtype).lazy(chunk)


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
        self._is_jpeg = page.compression == COMPRESSION.JPEG
        self._top = 2 ** int(np.max(page.bitspersample)) - 1 if page.dtype.kind == "u" else 1
        self._white_is_zero = page.photometric == PHOTOMETRIC.MINISWHITE
        # On a colour slide, what was never scanned is glass.
        is_colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        self._unscanned = self._top if is_colour else 0
        #: Whether a page is one run of plain values, any window of which can be mapped.
        self.is_raw = bool(page.is_final) and not page.is_tiled
        self._stored_type = np.dtype(page.parent.byteorder + page.dtype.char)

    @property
    def _counts(self) -> tuple[int, int, int]:
        separate, _, rows, columns, _ = self._shaped
        return separate, math.ceil(rows / self._tile[0]), math.ceil(columns / self._tile[1])

    def require_whole(self) -> None:
        """What the header claims is checked before anything is allocated for it."""
        size = self._file.stat().st_size
        for offsets, lengths in self._segments:
            if len(offsets) < math.prod(self._counts):
                raise ValueError(f"it claims {self._shaped[2:4]} pixels, but lacks tiles for them")
            if np.add(offsets, lengths, dtype=float).max() > size:
                raise ValueError(CUT_SHORT)
            if self.is_raw and offsets[0] + math.prod(self._shaped) * self._dtype.itemsize > size:
                raise ValueError(f"it claims {self._shaped[2:4]} pixels, but is too short for them")
        tile_bytes = math.prod(self._tile) * self._shaped[-1] * self._dtype.itemsize
        if tile_bytes > _MOST_TILE_BYTES and not self.is_raw:
            raise ValueError(f"it is compressed in pieces of {self._tile} pixels, over 1 GiB each")

    def read(self, plane: Plane, window: Window) -> Array:
        offsets, lengths = self._segments[np.ravel_multi_index(plane, self._stack) if plane else 0]
        with decoding(self._file):
            if self.is_raw:
                page = np.memmap(self._file, self._stored_type, "r", int(offsets[0]), self._shaped)
                values = np.array(np.moveaxis(page[:, 0, *window], 0, 2), self._dtype, order="C")
            else:
                values = self._decoded(offsets, lengths, window)
        values = values.reshape(*values.shape[:2], -1)
        if self._palette is not None:
            return np.asarray(self._palette[values[..., 0].astype(np.intp)])
        return (self._top - values).astype(self._dtype) if self._white_is_zero else values

    def _decoded(self, offsets: Any, lengths: Any, window: Window) -> Array:
        """Rows x columns x separate x interleaved samples."""
        separate, interleaved = self._shaped[0], self._shaped[-1]
        touched = [
            range(side.start // tile, (side.stop - 1) // tile + 1)
            for side, tile in zip(window, self._tile, strict=True)
        ]
        size = [side.stop - side.start for side in window]
        values = np.full((*size, separate, interleaved), self._unscanned, self._dtype)
        with self._file.open("rb") as stream:
            for place in itertools.product(range(separate), *touched):
                index = int(np.ravel_multi_index(place, self._counts))
                if not lengths[index]:
                    continue  # Sparse files leave out the tiles that were never scanned.
                stream.seek(offsets[index])
                encoded = stream.read(lengths[index])
                if len(encoded) < lengths[index]:
                    raise ValueError(CUT_SHORT)
                # The decoder would fill in the rest with grey.
                if self._is_jpeg and encoded.rfind(_END_OF_JPEG) < 0:
                    raise ValueError("a JPEG tile has lost its end")
                tile, (sample, _, top, left, _), _ = self._decode(encoded, index)
                paste(
                    tile[0], (top - window[0].start, left - window[1].start), values[:, :, sample]
                )
        return values


def _palette(page: Any) -> Array | None:
    """The colours of an indexed picture. In ImageJ and OME they only tint a grey one."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.parent.is_imagej or page.parent.is_ome:
        return None
    colours = page.colormap.T
    return np.asarray(colours >> 8 if colours.max() > 255 else colours, np.uint8)
