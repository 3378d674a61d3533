"""Tables, label pictures and overlays for other programs."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image
import PIL.ImageColor
import tifffile

from napari_pathseg.core.files import replacing
from napari_pathseg.core.types import AnyArray, Array, PathLike

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TIFF_TILE = 512


def spreadsheet_safe(table: "pd.DataFrame") -> "pd.DataFrame":
    """Quote text that a spreadsheet would run as a formula."""

    def quoted(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    return table.map(quoted).rename(index=quoted, columns=quoted)


def write_table(path: PathLike, table: "pd.DataFrame") -> None:
    with replacing(path) as scratch:
        # Without the byte-order mark, Excel misreads names in other scripts.
        spreadsheet_safe(table).to_csv(scratch, index=False, encoding="utf-8-sig")


def write_labels(path: PathLike, labels: AnyArray, pixel_size_um: float | None) -> None:
    """Write a tiled TIFF. Lazy labels are computed a band of rows at a time."""

    def tiles() -> Any:
        band = 4 * _TIFF_TILE
        for plane in np.ndindex(labels.shape[:-2]):
            for top in range(0, labels.shape[-2], band):
                rows = np.asarray(labels[plane][top : top + band])
                for row in range(0, len(rows), _TIFF_TILE):
                    for column in range(0, rows.shape[1], _TIFF_TILE):
                        yield rows[row : row + _TIFF_TILE, column : column + _TIFF_TILE]

    per_cm = 1e4 / pixel_size_um if pixel_size_um else None
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            tiles(),
            shape=labels.shape,
            dtype=labels.dtype,
            tile=(_TIFF_TILE, _TIFF_TILE),
            photometric="minisblack",
            compression="zlib",
            resolution=(per_cm, per_cm) if per_cm else None,
            resolutionunit="centimeter" if per_cm else None,
        )


def displayable(picture: Array) -> Array:
    """RGB from 0 to 1, for a picture with any number of channels."""
    if picture.shape[-1] != 3:
        grey = picture.mean(axis=-1, keepdims=True)
        picture = np.repeat(grey / max(np.percentile(grey, 99.5), 1e-9), 3, axis=-1)
    return np.asarray(np.clip(picture, 0, 1))


def write_overlay(
    path: PathLike, picture: Array, labels: Array, colours: Mapping[int, str]
) -> None:
    """Write `picture` (0 to 1, channels last) with each class tinted and outlined."""
    blended = displayable(picture) * 255
    edges = np.zeros(labels.shape, bool)
    edges[1:] |= labels[1:] != labels[:-1]
    edges[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    opacity = np.where(edges, 0.9, 0.3)[..., np.newaxis]
    for value, colour in colours.items():
        inside = labels == value
        blended[inside] += opacity[inside] * (PIL.ImageColor.getrgb(colour)[:3] - blended[inside])
    with replacing(path) as scratch:
        PIL.Image.fromarray(blended.round().astype(np.uint8)).save(scratch, compress_level=3)


def figure(value: Any) -> str:
    """A cell for people to read."""
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return ""
    if isinstance(value, int | np.integer) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4f}" if abs(value) < 10 else f"{value:.2f}"
