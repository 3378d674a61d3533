"""Image files."""

import gzip
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image

from napari_pathseg.core.axes import arrange
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import decoding, existing_file
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.io.calibration import from_resolution
from napari_pathseg.io.scanners import SCANNER_SUFFIXES, read_scan
from napari_pathseg.io.tiff import read_tiff

_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".svs", ".qptiff")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".ppm", ".ppm.gz", ".pgm", ".webp")
IMAGE_SUFFIXES = _TIFF_SUFFIXES + SCANNER_SUFFIXES + _PICTURE_SUFFIXES
_MOST_UNPACKED_BYTES = 2**30
_GREY_MODES = ("1", "L", "I", "I;16", "I;16B", "F")


def read_image(path: PathLike) -> Image:
    """Open a slide or TIFF, lazily, or an ordinary picture such as a PNG or JPEG.

    Returns
    -------
    Image
        With ``.levels`` (finest first, colour last), ``.axes`` and ``.pixel_size_um``, which is
        ``None`` where the file has no believable calibration.
    """
    return _open(existing_file(path), pixels=True)


def read_header(path: PathLike) -> Image:
    """Like `read_image`, but quick, and a picture's pixels are placeholders."""
    return _open(existing_file(path), pixels=False)


def _open(file: Path, *, pixels: bool) -> Image:
    if file.suffix == ".pathseg":
        raise InputError(
            f"{file.name} is saved work, not an image. Open it with ps.load or napari."
        )
    if is_tiff(file):
        return read_tiff(file)
    if file.suffix.lower() in SCANNER_SUFFIXES:
        return read_scan(file)
    with open_picture(file) as picture:
        mode = (
            picture.mode if picture.mode in _GREY_MODES else "L" if picture.mode == "LA" else "RGB"
        )
        shape = (picture.height, picture.width, 3 if mode == "RGB" else 1)
        values = (
            _pixels(file, picture, mode).reshape(shape) if pixels else np.broadcast_to(0, shape)
        )
        pixel_size_um = from_resolution(picture.info.get("dpi", (0, 0)), "inch")
    return arrange([values], "YXS", pixel_size_um=pixel_size_um, path=file)


def _pixels(file: Path, picture: Any, mode: str) -> Array:
    # Pillow keeps only the high byte of 16-bit colour, which is 4 bits of a 12-bit picture.
    if picture.format == "PNG" and picture.tile[0][3] in ("RGB;16B", "RGBA;16B"):
        import imagecodecs

        return np.ascontiguousarray(imagecodecs.png_decode(file.read_bytes())[..., :3])
    return np.array(picture.convert(mode))


def is_tiff(file: Path) -> bool:
    return file.suffix.lower() in _TIFF_SUFFIXES


@contextmanager
def open_picture(file: Path) -> Iterator[PIL.Image.Image]:
    """STARE, for one, compresses its pictures with gzip."""
    with decoding(file), _stream(file) as stream, PIL.Image.open(stream) as picture:
        # The decoder would make up the rest. A real JPEG spends a bit or more on each 8 × 8 block.
        if picture.format == "JPEG" and math.prod(picture.size) > 8 * 64 * file.stat().st_size:
            raise ValueError(f"it claims {picture.size[::-1]} pixels, but is too short for them")
        yield picture


def _stream(file: Path) -> BinaryIO:
    if file.suffix.lower() != ".gz":
        return file.open("rb")
    # Pillow stops reading at the size on disk, which is that of the compressed file.
    unpacked = io.BytesIO()
    with gzip.open(file) as compressed:
        # In pieces, since one read would reserve the whole limit.
        while piece := compressed.read(2**20):
            unpacked.write(piece)
            if unpacked.tell() > _MOST_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than the limit of 1 GiB")
    unpacked.seek(0)
    return unpacked
