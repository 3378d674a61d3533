"""Image and mask files."""

from pathlib import Path

import numpy as np
import PIL.Image

from napari_pathseg.core.axes import arrange
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import decoding, existing_file
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.io.calibration import from_resolution
from napari_pathseg.io.tiff import read_tiff

_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".svs", ".qptiff")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".ppm", ".pgm", ".webp")
IMAGE_SUFFIXES = _TIFF_SUFFIXES + _PICTURE_SUFFIXES
_GREY_MODES = ("1", "L", "I", "I;16", "I;16B", "F")


def read_image(path: PathLike) -> Image:
    """Open a TIFF, lazily, or an ordinary picture such as a PNG or JPEG.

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
    if file.suffix.lower() in _TIFF_SUFFIXES:
        return read_tiff(file)
    with decoding(file), PIL.Image.open(file) as picture:
        mode = (
            picture.mode if picture.mode in _GREY_MODES else "L" if picture.mode == "LA" else "RGB"
        )
        shape = (picture.height, picture.width, 3 if mode == "RGB" else 1)
        values = (
            np.array(picture.convert(mode)).reshape(shape) if pixels else np.broadcast_to(0, shape)
        )
        pixel_size_um = from_resolution(picture.info.get("dpi", (0, 0)), "inch")
    return arrange([values], "YXS", pixel_size_um=pixel_size_um, path=file)


def read_mask(path: PathLike) -> Array:
    """Read a mask or label picture as integers, however it was saved.

    Grey values and the indices of a coloured palette are kept. In an RGB picture, black is 0 and
    the other colours are numbered in a fixed order. A JPEG, whose values compression has
    smeared, is read as 0 and 255.
    """
    file = existing_file(path)
    if file.suffix.lower() in _TIFF_SUFFIXES:
        image = read_tiff(file, apply_palette=False)
        values, coloured = np.asarray(image.levels[0]), image.is_rgb
        if image.axes.endswith("C"):
            raise InputError(f"{file.name} has {image.n_channels} channels. A mask has one.")
    else:
        with decoding(file), PIL.Image.open(file) as picture:
            if picture.format == "JPEG":
                return _thresholded(np.asarray(picture.convert("L")), file)
            indices = np.asarray(picture) if picture.mode == "P" else None
        values = read_image(file).levels[0]
        coloured = values.ndim == 3
        if indices is not None and not _is_grey(values):
            return indices
    if coloured:
        values = values[..., 0] if _is_grey(values) else _numbered_colours(values)
    return values.astype(np.uint8) if values.dtype == bool else values


def _is_grey(colours: Array) -> bool:
    return bool((colours[..., 1:3] == colours[..., :1]).all())


def _numbered_colours(colours: Array) -> Array:
    codes = colours[..., :3].astype(np.int64) @ (1, 2**16, 2**32)
    return np.searchsorted(np.union1d(codes, [0]), codes).astype(np.uint32)


def _thresholded(grey: Array, file: Path) -> Array:
    smeared, white = np.count_nonzero((grey > 64) & (grey < 192)), np.count_nonzero(grey >= 192)
    if smeared > 0.2 * white:
        raise InputError(
            f"{file.name} is a JPEG with more than black and white in it, and JPEG does not keep "
            "class values. Save the mask as PNG or TIFF."
        )
    return np.where(grey >= 128, 255, 0).astype(np.uint8)
