"""Cutting an image into superpixels, plane by plane."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.types import Array
from napari_pathseg.core.view import View, working_step
from napari_pathseg.dpc.colours import Colours
from napari_pathseg.dpc.fragments import connected
from napari_pathseg.dpc.settings import SuperpixelSettings
from napari_pathseg.dpc.slic import slic
from napari_pathseg.io.inputs import as_image

# A plane of three channels may be this many of tiling's pieces, in a stack of this many planes.
_MOST_PIECES, _PLANES_AT_FULL_SIZE = 4, 4
_USUAL_AREA, _SMALLEST_AREA, _USUAL_COUNTS = 150, 9, (300, 4000)
# The spare centres end up where the picture has detail, since the most alike are joined.
_SPARE = 1.25
_PLANES_SAMPLED = 4


@dataclass(frozen=True, eq=False)
class Cut:
    """One plane on the working grid."""

    #: Rows x columns x channels, from 0 to 1.
    picture: Array
    colours: Colours
    #: What the superpixels were grown on.
    planes: Array
    #: From 1, and 0 outside the region.
    labels: Array


def open_view(image: Any, region: Any, settings: SuperpixelSettings) -> View:
    """At full size if memory allows, and otherwise halved until it does."""
    opened = as_image(
        image, channel_axis=settings.channel_axis, pixel_size_um=settings.pixel_size_um
    )
    within = Region.of(region, opened)
    load = max(opened.n_channels / 3, math.prod(opened.stack) / _PLANES_AT_FULL_SIZE, 1)
    most = max(int(_MOST_PIECES * tiling.ONE_PIECE / load), _MOST_PIECES)
    usual = Grid.fitting(within.window, most // _MOST_PIECES if opened.is_slide else most).step
    step = max(working_step(opened, settings, step=usual), 1)
    view = View(opened, within, step, opened.intensity)
    if math.prod(view.grid.shape) > most:
        raise InputError(
            f"At this resolution a plane has {math.prod(view.grid.shape):,} pixels, and the limit "
            f"for this image is {most:,}. Choose a coarser one or a region, or leave it unset."
        )
    return view


def numbered(planes: Sequence[Array], stack: tuple[int, ...]) -> Array:
    """The planes' labels in one array, with numbers that run on from plane to plane."""
    if not stack:
        return planes[0]
    labels = np.stack(planes)
    for earlier, plane in itertools.pairwise(labels):
        np.add(plane, earlier.max(), out=plane, where=plane > 0)
    return labels.reshape(*stack, *labels.shape[1:])


def cuts(view: View, settings: SuperpixelSettings) -> Iterator[Cut]:
    grid = view.grid
    inside = view.region.mask(grid) if view.region.outline else np.ones(grid.shape, bool)
    area = int(np.count_nonzero(inside))
    usual = min(int(np.clip(area // _USUAL_AREA, *_USUAL_COUNTS)), area // _SMALLEST_AREA)
    count = settings.n_superpixels or max(usual, 1)
    if count > area:
        raise InputError(
            f"{count:,} superpixels do not fit in {area:,} pixels. Ask for fewer, or work on a "
            "larger region or at a finer resolution."
        )
    centres = min(math.ceil(count * _SPARE * inside.size / area), inside.size)
    stack = list(np.ndindex(view.image.stack))
    sampled = stack[len(stack) // (2 * _PLANES_SAMPLED) :: math.ceil(len(stack) / _PLANES_SAMPLED)]
    pictures = {plane: view.read(plane, grid.window) for plane in sampled}
    colours = Colours.of(list(pictures.values()), inside, is_rgb=view.image.is_rgb)
    for plane in stack:
        picture = pictures.pop(plane) if plane in pictures else view.read(plane, grid.window)
        planes = colours.planes(picture)
        labels = slic(planes, centres, settings.compactness)
        labels += 1
        if view.region.outline:
            labels *= inside
        labels = connected(labels, planes, count, settings.compactness)
        yield Cut(picture, colours, planes, labels)
