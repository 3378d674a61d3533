"""Cutting an image into superpixels, plane by plane, and a slide tile by tile."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.glass import on_tissue
from napari_pathseg.core.progress import report
from napari_pathseg.core.region import Region
from napari_pathseg.core.running import run_all
from napari_pathseg.core.types import Array, Plane, Window
from napari_pathseg.core.view import View, usual_step, working_step
from napari_pathseg.dpc.colours import Colours
from napari_pathseg.dpc.fragments import connected
from napari_pathseg.dpc.jigsaw import Jigsaw
from napari_pathseg.dpc.settings import MOST_SUPERPIXELS, SuperpixelSettings
from napari_pathseg.dpc.slic import slic
from napari_pathseg.io.inputs import as_image

# A plane of three channels may be this many of tiling's pieces, in a stack of this many planes.
_MOST_PIECES, _PLANES_AT_FULL_SIZE = 4, 4
_USUAL_AREA, _SMALLEST_AREA, _USUAL_COUNTS, _AREA_IN_TILES = 150, 9, (300, 4000), 1000
# The spare centres end up where the picture has detail, since the most alike are joined.
_SPARE = 1.25
_PLANES_SAMPLED = 4

_Measure = TypeVar("_Measure")


@dataclass(frozen=True, eq=False)
class Cut:
    """One plane or tile on the working grid, whose first pixel lies at `corner`."""

    #: Rows x columns x channels, from 0 to 1.
    picture: Array
    colours: Colours
    #: What the superpixels were grown on.
    planes: Array
    #: From 1, and 0 outside the region.
    labels: Array
    corner: tuple[int, int]


class _Place(NamedTuple):
    plane: Plane
    window: Window
    n_superpixels: int


def open_view(image: Any, region: Any, tissue: Any, settings: SuperpixelSettings) -> View:
    """At full size if memory allows, and otherwise shrunk."""
    opened = as_image(
        image, channel_axis=settings.channel_axis, pixel_size_um=settings.pixel_size_um
    )
    within = Region.of(region, opened)
    load = max(opened.n_channels / 3, math.prod(opened.stack) / _PLANES_AT_FULL_SIZE, 1)
    most = max(int((1 if opened.is_slide else _MOST_PIECES) * tiling.ONE_PIECE / load), 1)
    step = max(working_step(opened, settings, step=usual_step(opened, within, most)), 1)
    return View(opened, on_tissue(within, tissue, opened), step, opened.intensity)


def cut_up(
    view: View, settings: SuperpixelSettings, measure: Callable[[Cut], _Measure]
) -> tuple[Jigsaw, list[_Measure]]:
    """The superpixels, and what `measure` makes of each plane or tile."""
    side, stack = _tile_side(view), list(np.ndindex(view.image.stack))
    windows = tiling.windows(view.grid.shape, side)
    counts = _counts(view, windows, settings)
    places = [
        _Place(plane, window, count)
        for plane in stack
        for window, count in zip(windows, counts, strict=True)
        if count
    ]
    jigsaw, measures = Jigsaw(view.grid, view.image.stack, side), []
    cut_all = _cut_planes if len(windows) == 1 else _cut_tiles
    for place, (labels, measured) in zip(
        places, cut_all(view, places, settings, measure), strict=True
    ):
        jigsaw.add(place.plane, place.window, labels)
        measures.append(measured)
    return jigsaw, measures


def _tile_side(view: View) -> int:
    """Superpixels end at a tile's side, so a picture is cut in one piece if it can be."""
    image = view.image
    pieces = 1 / _MOST_PIECES if image.is_slide else _MOST_PIECES
    if math.prod(view.grid.shape) * max(image.n_channels / 3, 1) <= pieces * tiling.ONE_PIECE:
        return max(view.grid.shape)
    return tiling.TILE // (2 if image.n_channels < 12 else 4)


def _inside(view: View, window: Window) -> Array:
    grid = view.grid.crop(window)
    return np.ones(grid.shape, bool) if view.region.is_box else view.region.mask(grid)


def _counts(view: View, windows: list[Window], settings: SuperpixelSettings) -> list[int]:
    """The superpixels of a plane, shared among its tiles by area."""
    areas = np.zeros(len(windows), np.int64)
    for number, window in enumerate(windows):
        report("Sharing out the superpixels", number / len(windows))
        if len(windows) == 1 or view.region.touches(view.grid.crop(window)):
            areas[number] = np.count_nonzero(_inside(view, window))
    area = int(areas.sum())
    usual = min(int(np.clip(area // _USUAL_AREA, *_USUAL_COUNTS)), area // _SMALLEST_AREA)
    if len(windows) > 1:
        most = MOST_SUPERPIXELS // math.prod(view.image.stack)
        usual = max(min(area // _AREA_IN_TILES, most), usual)
    count = settings.n_superpixels or max(usual, 1)
    if count > area:
        raise InputError(
            f"{count:,} superpixels do not fit in {area:,} pixels. Ask for fewer, or work on a "
            "larger region or at a finer resolution."
        )
    # Each tile that has any pixels needs one.
    spare = max(count - int(np.count_nonzero(areas)), 0)
    shares = np.diff(np.rint(np.r_[0, areas.cumsum()] * (spare / area)))
    return list(np.minimum(shares + 1, areas).astype(int).tolist())


def _cut_planes(
    view: View, places: list[_Place], settings: SuperpixelSettings, measure: Callable[[Cut], Any]
) -> Iterator[tuple[Array, Any]]:
    inside, stack = _inside(view, view.grid.window), [place.plane for place in places]
    sampled = stack[len(stack) // (2 * _PLANES_SAMPLED) :: math.ceil(len(stack) / _PLANES_SAMPLED)]
    pictures = {plane: view.read(plane, view.grid.window) for plane in sampled}
    colours = Colours.of(list(pictures.values()), inside, is_rgb=view.image.is_rgb)
    for plane, window, count in places:
        picture = pictures.pop(plane) if plane in pictures else view.read(plane, window)
        cut = _cut(picture, inside, colours, count, settings.compactness, (0, 0))
        yield cut.labels, measure(cut)


def _cut_tiles(
    view: View, places: list[_Place], settings: SuperpixelSettings, measure: Callable[[Cut], Any]
) -> Iterator[tuple[Array, Any]]:
    """All share one reading of colour and noise, so their superpixels can be compared."""
    sample, is_sampled = view.patches()
    colours = Colours.of([sample], is_sampled, is_rgb=view.image.is_rgb)

    def cut_tile(place: _Place) -> tuple[Array, Any]:
        inside = _inside(view, place.window)
        rows, columns = (np.flatnonzero(inside.any(axis)).tolist() for axis in (1, 0))
        box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        own = tiling.shifted(box, place.window)
        picture, corner = view.read(place.plane, own), (own[0].start, own[1].start)
        cut = _cut(picture, inside[box], colours, place.n_superpixels, settings.compactness, corner)
        labels = np.zeros(inside.shape, np.int32)
        labels[box] = cut.labels
        return labels, measure(cut)

    return run_all(cut_tile, places, "Making superpixels", is_costly=True)


def _cut(
    picture: Array,
    inside: Array,
    colours: Colours,
    count: int,
    compactness: float,
    corner: tuple[int, int],
) -> Cut:
    area = np.count_nonzero(inside)
    planes = colours.planes(picture)
    centres = min(math.ceil(count * _SPARE * inside.size / area), inside.size)
    labels = slic(planes, centres, compactness)
    labels += 1
    if area < inside.size:
        labels *= inside
    return Cut(picture, colours, planes, connected(labels, planes, count, compactness), corner)
