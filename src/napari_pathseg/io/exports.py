"""Tables and overlays for other programs."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image
import PIL.ImageColor

from napari_pathseg.core.files import replacing
from napari_pathseg.core.shapes import borders
from napari_pathseg.core.types import Array, PathLike

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def spreadsheet_safe(table: "pd.DataFrame") -> "pd.DataFrame":
    """Quote text that a spreadsheet would run as a formula."""

    def quoted(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    return table.map(quoted).rename(index=quoted, columns=quoted)


def write_table(path: PathLike, table: "pd.DataFrame") -> None:
    with replacing(path) as scratch:
        # Without the byte-order mark, Excel misreads names in other scripts.
        spreadsheet_safe(table).to_csv(scratch, index=False, encoding="utf-8-sig")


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
    opacity = np.where(borders(labels), 0.9, 0.3)[..., np.newaxis]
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
