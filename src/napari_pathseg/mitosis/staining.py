"""Telling tissue from glass, and H&E from other pictures."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.scales import STRIDE

_BLACK, _DARK, _WHITE = 20, 160, 228
_LEAST_PINK, _LEAST_TEXTURE = 20, 14
# Clefts and vessels up to 24 µm wide are part of the tissue.
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
# Both stains absorb green most. Over 260 cases this was 0.38 or more; with DAB it is about 0.
_LEAST_GREEN_EXCESS = 0.22
#: The optical density of each 8-bit value. The offset tames the noise of the darkest.
DENSITY = -np.log((np.arange(256) + 8) / 263)


def from_density(density: Array) -> Array:
    return np.asarray(np.clip(np.exp(-density) * 263 - 7.5, 0, 255).astype(np.uint8))


def in_whole_cells(coarse: Array) -> Array:
    down, right = (-side % STRIDE for side in coarse.shape[:2])
    return cv2.copyMakeBorder(coarse, 0, down, 0, right, cv2.BORDER_REFLECT_101)


def cell_colours(coarse: Array) -> Array:
    whole = in_whole_cells(coarse)
    return cv2.resize(whole, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA)


def is_stained(colours: Array) -> Array:
    """Neither white, nor the black that scanners put where they did not look."""
    return np.asarray((colours[..., 1] < _WHITE) & (colours.max(axis=-1) > _BLACK))


def is_clearly_stained(pixels: Array) -> Array:
    """Dark or pink, which even grey or tinted glass is not."""
    red, green, blue = np.moveaxis(pixels.astype(np.int16), -1, 0)
    return np.asarray(
        is_stained(pixels) & ((green < _DARK) | (red + blue - 2 * green > _LEAST_PINK))
    )


def tissue_cells(colours: Array) -> Array:
    """Glass may be grey or tinted, but it is neither textured nor clearly pink."""
    red, green, blue = np.moveaxis(colours.astype(np.int16), -1, 0)
    texture = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_pink = (red + blue) / 2 - green > _LEAST_PINK
    tissue = is_stained(colours) & (is_pink | (texture > _LEAST_TEXTURE))
    return np.asarray(cv2.morphologyEx(tissue.view(np.uint8), cv2.MORPH_CLOSE, _CLOSING) > 0)


def looks_like_h_and_e(tissue: Array) -> bool:
    """By N x 3 colours of its tissue."""
    red, green, blue = -np.log((tissue.T + 1.0) / 257)
    excess = (green - (red + blue) / 2) / ((red + green + blue) / 3)
    return bool(np.quantile(excess, 0.75) > _LEAST_GREEN_EXCESS)
