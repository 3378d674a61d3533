"""Masks and label pictures, however they were saved."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file, within_memory
from napari_pathseg.core.types import AnyArray, Array, PathLike
from napari_pathseg.io.files import is_tiff, open_picture, read_image
from napari_pathseg.io.tiff import read_tiff

_WHITE = 0xFFFFFF


class Mask(NamedTuple):
    values: AnyArray
    #: For a coloured picture, the colour of each value from 1, as ``#rrggbb``.
    colours: tuple[str, ...] = ()
    pixel_size_um: float | None = None


def read_mask(path: PathLike) -> Array:
    """Read a mask or label picture as integers, however it was saved.

    Grey values and the indices of a coloured palette are kept. In an RGB picture, the background
    (clear, black or white) is 0 and the other colours are numbered in a fixed order. A JPEG, whose
    values compression has smeared, is read as 0 and 255.
    """
    with within_memory(Path(path)):
        return np.asarray(open_mask(path).values)


def read_masks(paths: Sequence[PathLike]) -> list[Array]:
    """`read_mask` for pictures that belong together: a colour has one value in all of them."""
    masks = [open_mask(path) for path in paths]
    colours = sorted({colour for mask in masks for colour in mask.colours}, reverse=True)
    return [
        np.array([0, *(colours.index(own) + 1 for own in mask.colours)])[mask.values]
        if mask.colours
        else mask.values
        for mask in masks
    ]


def open_mask(path: PathLike) -> Mask:
    """`read_mask`, with the colours and the pixel size, and lazy for a slide."""
    file = existing_file(path)
    with within_memory(file):
        return _opened(file)


def _opened(file: Path) -> Mask:
    image = read_tiff(file, apply_palette=False) if is_tiff(file) else read_image(file)
    if image.axes.endswith("C"):
        raise InputError(f"{file.name} has {image.n_channels} channels. A mask has one.")
    values, is_rgb = image.levels[0], image.is_rgb
    if not is_tiff(file):
        with open_picture(file) as picture:
            if picture.format == "JPEG":
                values, is_rgb = _thresholded(np.asarray(picture.convert("L")), file), False
            elif picture.mode == "P" and not (is_grey(values) or _is_black_and_white(values)):
                values, is_rgb = np.asarray(picture), False
            elif picture.mode in ("RGBA", "LA"):
                values, is_rgb = np.asarray(picture.convert("RGBA")), True
    if is_rgb:
        return from_colours(np.asarray(values))._replace(pixel_size_um=image.pixel_size_um)
    values = values if image.is_slide else np.asarray(values)
    return Mask(
        values.astype(np.uint8) if values.dtype == bool else values, (), image.pixel_size_um
    )


def is_grey(colours: Array) -> bool:
    return bool((colours[..., 1:3] == colours[..., :1]).all())


def _is_black_and_white(colours: Array) -> bool:
    """Nearly so: the palette of DRIVE's second observer is a few levels off."""
    rgb = colours[..., :3]
    dark, light = (rgb < 16).all(axis=-1), (rgb > 239).all(axis=-1)
    return bool(light.any() and (dark | light).all())


def from_colours(colours: Array) -> Mask:
    """The labels in an RGB or RGBA array, numbered from red through green to blue."""
    clear = colours[..., 3] == 0 if colours.shape[-1] == 4 else np.zeros(colours.shape[:-1], bool)
    has_black_ink = clear.any() and not colours[~clear, 0].all()
    if is_grey(colours) and not has_black_ink:
        return Mask(colours[..., 0] * ~clear)
    if colours.dtype != np.uint8:
        raise InputError(f"A coloured mask must have 8 bits a channel, not {colours.dtype}.")
    if _is_black_and_white(colours) and not clear.any():
        return Mask((colours[..., 0] > 127) * np.uint8(255))
    codes = colours[..., :3].astype(np.int32) @ np.array([2**16, 2**8, 1], np.int32)
    background = next((each for each in (clear, codes == 0) if each.any()), codes == _WHITE)
    present, places = np.unique(codes[~background], return_inverse=True)
    values = np.zeros(codes.shape, np.min_scalar_type(len(present)))
    values[~background] = len(present) - places
    return Mask(values, tuple(f"#{code:06x}" for code in present[::-1].tolist()))


def _thresholded(grey: Array, file: Path) -> Array:
    smeared, white = np.count_nonzero((grey > 64) & (grey < 192)), np.count_nonzero(grey >= 192)
    if smeared > 0.2 * white:
        raise InputError(
            f"{file.name} is a JPEG with more than black and white in it, and JPEG does not keep "
            "class values. Save the mask as PNG or TIFF."
        )
    return np.where(grey >= 128, 255, 0).astype(np.uint8)
