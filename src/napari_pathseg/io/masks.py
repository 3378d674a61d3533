"""Masks and label pictures, however they were saved."""

import dataclasses
from pathlib import Path

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.io.files import is_tiff, open_picture, read_image
from napari_pathseg.io.tiff import read_tiff


def read_mask(path: PathLike) -> Array:
    """Read a mask or label picture as integers, however it was saved.

    Grey values and the indices of a coloured palette are kept. In an RGB picture, the
    background (clear, black or white) is 0 and the other colours are numbered in a fixed
    order. A JPEG, whose values compression has smeared, is read as 0 and 255.
    """
    return np.asarray(open_mask(path).levels[0])


def open_mask(path: PathLike) -> Image:
    """`read_mask`, with the pixel size, and lazy for a slide."""
    file = existing_file(path)
    image = read_tiff(file, apply_palette=False) if is_tiff(file) else read_image(file)
    if image.axes.endswith("C"):
        raise InputError(f"{file.name} has {image.n_channels} channels. A mask has one.")
    if image.is_slide and not image.is_rgb:
        return image
    values = np.asarray(image.levels[0])
    is_coloured = image.is_rgb and not _is_grey(values)
    if image.is_rgb and not is_coloured:
        values = values[..., 0]
    if not is_tiff(file):
        with open_picture(file) as picture:
            if picture.format == "JPEG":
                values, is_coloured = _thresholded(np.asarray(picture.convert("L")), file), False
            elif picture.mode == "P" and is_coloured:
                values, is_coloured = np.asarray(picture), False
            elif picture.mode in ("RGBA", "LA") and picture.getextrema()[-1] == (0, 255):
                values = np.asarray(picture.convert("RGBA"))
                is_coloured = is_coloured or not values[values[..., 3] > 0, :3].all()
                values = values if is_coloured else values[..., 0] * (values[..., 3] > 0)
    values = _numbered_colours(values) if is_coloured else values
    values = values.astype(np.uint8) if values.dtype == bool else values
    return dataclasses.replace(image, levels=(values,), axes=image.axes.removesuffix("S"))


def _is_grey(colours: Array) -> bool:
    return bool((colours[..., 1:3] == colours[..., :1]).all())


def _numbered_colours(colours: Array) -> Array:
    """The background is what is clear; failing that, black; failing that, white."""
    codes = colours[..., :3].astype(np.int64) @ (1, 2**16, 2**32)
    background = colours[..., 3] == 0 if colours.shape[-1] == 4 else np.False_
    for code in (0, np.full(3, np.iinfo(colours.dtype).max) @ (1, 2**16, 2**32)):
        background = background if background.any() else codes == code
    codes[background] = -1
    return np.searchsorted(np.union1d(codes, [-1]), codes).astype(np.uint32)


def _thresholded(grey: Array, file: Path) -> Array:
    smeared, white = np.count_nonzero((grey > 64) & (grey < 192)), np.count_nonzero(grey >= 192)
    if smeared > 0.2 * white:
        raise InputError(
            f"{file.name} is a JPEG with more than black and white in it, and JPEG does not keep "
            "class values. Save the mask as PNG or TIFF."
        )
    return np.where(grey >= 128, 255, 0).astype(np.uint8)
