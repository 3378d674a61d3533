"""Image files."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image

from napari_pathseg.core.axes import arrange
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import decoding, existing_file
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import PathLike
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
            np.array(picture.convert(mode)).reshape(shape) if pixels else np.broadcast_to(0, shape)
        )
        pixel_size_um = from_resolution(picture.info.get("dpi", (0, 0)), "inch")
    return arrange([values], "YXS", pixel_size_um=pixel_size_um, path=file)


def is_tiff(file: Path) -> bool:
    return file.suffix.lower() in _TIFF_SUFFIXES


@contextmanager
def open_picture(file: Path) -> Iterator[PIL.Image.Image]:
    """STARE, for one, compresses its pictures with gzip."""
    with decoding(file), _stream(file) as stream, PIL.Image.open(stream) as picture:
        yield picture


def _stream(file: Path) -> BinaryIO:
    if file.suffix.lower() != ".gz":
        return file.open("rb")
    # Pillow stops reading at the size on disk, which is that of the compressed file.
    with gzip.open(file) as compressed:
        return io.BytesIO(compressed.read(_MOST_UNPACKED_BYTES))
