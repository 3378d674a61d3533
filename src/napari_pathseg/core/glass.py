"""Telling a slide's tissue from its glass, on an overview."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from scipy import ndimage

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.core.types import Array
from napari_pathseg.core.view import View

# Shares of white. Glass is at least this bright, this grey and this flat.
_BRIGHT, _GREY, FLAT = 0.7, 0.1, 0.02
# Tissue is this far from the hue of the glass, or this much darker.
_TINTED, _DARKER = 0.025, 0.1
# In the dark, it rises above the floor by this many times the noise, and this share of the range.
_ABOVE_NOISE, _ABOVE_FLOOR, _DARK = 6, 0.02, 0.15
# With less glass than this share, what passes for glass is only the palest tissue.
_LEAST_GLASS = 0.03
# In cells: faint specks up to this area are dust, and gaps up to this width are part of the tissue.
_DUST, _GAP = 30, 7
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Survey:
    """The overview of a region, and what was found on it."""

    #: Rows x columns x channels, from 0 to 1.
    colours: Array
    tissue: TissueMask
    #: The mask and a rim around it, if the rest is bright glass.
    is_beside_tissue: Array
    #: For each channel, what brings its tissue to the full range. Only in the dark is it not 1.
    gain: Array


_surveys: "WeakKeyDictionary[Image, Survey]" = WeakKeyDictionary()


def survey(image: Image, window: Any = None, cells: int | None = None) -> Survey:
    """Of the whole image or a window. Remembered, since without a pyramid it reads every pixel."""
    if image.stack:
        raise InputError(f"Tissue is found in one plane, and the image has shape {image.shape}.")
    region = Region.of(window, image)
    most = tiling.ONE_PIECE // 4 // math.ceil(image.n_channels / 3)
    grid = Grid.fitting(region.window, cells or most)
    if image not in _surveys or _surveys[image].tissue.grid != grid:
        view = View(image, region, grid.step, image.intensity)
        side = max(int(tiling.TILE * image.level_step(image.level_for(view.step)) / view.step), 1)
        depth = (image.n_channels,)
        overview = Tiled(view.read, view.grid.shape, "f4", (), depth, side, "Finding the tissue")
        _surveys[image] = _surveyed(overview.compute(), view.grid, is_rgb=image.is_rgb)
    return _surveys[image]


def is_whole_slide(image: Image, region: Region | None = None) -> bool:
    """Whether it is a slide, or a part of one, so large that its glass is worth skipping."""
    window = (region or Region.of(None, image)).window
    pixels = math.prod(side.stop - side.start for side in window)
    return image.is_slide and not image.stack and pixels > tiling.ONE_PIECE


def on_tissue(region: Region, tissue: Any, image: Image) -> Region:
    """Interpret the ``tissue`` keyword. ``True`` finds it, but only on a slide."""
    if tissue is None or isinstance(tissue, bool | np.bool_):
        if not (tissue and is_whole_slide(image, region)):
            return region
        tissue = survey(image, region.window).tissue
    mask = TissueMask.of(tissue, image.size, image.placement)
    narrowed = dataclasses.replace(region, tissue=mask)
    if not narrowed.touches(Grid(image.size)):
        raise InputError(
            "The region holds nothing of the tissue mask. Move it, paint the mask, or do not skip "
            "glass (tissue=False)."
        )
    return narrowed


def _surveyed(colours: Array, grid: Grid, *, is_rgb: bool) -> Survey:
    """If nothing looks like glass, or everything does, nothing is skipped."""
    rim = np.median(np.vstack([*colours[[0, -1]], colours[:, 0], colours[:, -1]]), axis=0)
    may_be_bright = is_rgb or (len(rim) == 1 and rim[0] > _BRIGHT)
    stained = _on_bright_glass(colours) if may_be_bright else None
    is_bright, gain = stained is not None, np.ones(colours.shape[-1], np.float32)
    if stained is None:
        gain, stained = _in_the_dark(colours)
        stained |= is_rgb and rim.max() > _DARK
    mask = joined_up(stained)
    if not 0 < mask.mean() < 1 - _LEAST_GLASS:
        mask[:] = True
    is_beside = cv2.dilate(mask.view(np.uint8), _AROUND, iterations=2) > 0
    is_beside &= is_bright and not mask.all()
    return Survey(colours.astype(np.float16), TissueMask(mask, grid), is_beside, gain)


def _on_bright_glass(colours: Array) -> Array | None:
    """``None`` if there is no such glass. It may be tinted or shaded, but it has no texture."""
    planes = np.moveaxis(colours, -1, 0)
    darkest, brightest = np.minimum.reduce(planes), np.maximum.reduce(planes)
    texture = cv2.morphologyEx(darkest, cv2.MORPH_GRADIENT, _AROUND)
    is_plain = (darkest > _BRIGHT) & (brightest - darkest < _GREY) & (texture < FLAT)
    # Scanners put pure black or white where they did not look.
    is_black = (brightest == 0) & (len(planes) == 3)
    is_blank = (texture == 0) & (is_black | (darkest >= 1))
    if is_plain.sum() <= _LEAST_GLASS * (~is_black).sum():
        return None
    plain = colours[is_plain][:: int(is_plain.sum()) // 50_000 + 1]
    glass = np.median(plain[plain.min(axis=1) >= np.median(plain.min(axis=1))], axis=0)
    loss = glass[:, np.newaxis, np.newaxis] - planes
    most = np.maximum.reduce(loss)
    is_tinted = most - np.minimum.reduce(loss) > _TINTED
    beside_blank = cv2.dilate(is_blank.view(np.uint8), _AROUND, iterations=3) > 0
    is_faint = (is_tinted & ~is_blank) | ((texture > FLAT) & ~beside_blank)
    is_dark = (most > _DARKER) & ~is_black & (is_tinted | ~beside_blank)
    return _without_dust(is_faint | is_dark, is_dark & is_tinted)


def _in_the_dark(colours: Array) -> tuple[Array, Array]:
    """Each channel's gain, and where any of them rises above its background."""
    gains, found = [], np.zeros(colours.shape[:2], bool)
    for plane in np.moveaxis(colours, -1, 0):
        plane = np.ascontiguousarray(plane)
        steps = np.abs(plane - cv2.blur(plane, (3, 3)))[::2, ::2]
        floor, low, top = np.quantile(plane[::2, ::2], [0.05, 0.2, 0.995])
        noise = 1.5 * np.median(steps[plane[::2, ::2] <= low])
        found |= plane > floor + max(_ABOVE_NOISE * noise, _ABOVE_FLOOR * (top - floor))
        gains.append(1 / max(top - floor, 1e-6))
    return np.array(gains, np.float32), found


def _without_dust(stained: Array, is_clear: Array) -> Array:
    """A fragment stays, however small, if any of it `is_clear`."""
    _, specks, table, _ = cv2.connectedComponentsWithStats(stained.view(np.uint8))
    is_kept: Any = table[:, cv2.CC_STAT_AREA] > _DUST
    is_kept[specks[is_clear]] = True
    return np.asarray(is_kept[specks] & stained)


def joined_up(stained: Array) -> Array:
    """With narrow gaps closed, and with all that it encloses, such as fat, lumina and mucin."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_GAP, _GAP))
    closed = cv2.morphologyEx(stained.view(np.uint8), cv2.MORPH_CLOSE, disc)
    outside, _ = ndimage.label(np.pad(closed == 0, 1, constant_values=True))
    return np.asarray(outside[1:-1, 1:-1] != 1)
