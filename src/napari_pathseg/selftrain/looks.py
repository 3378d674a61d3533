"""How each class looks from afar, so that what is like it is not skipped as glass."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_pathseg.core.glass import FLAT, Survey, is_whole_slide, joined_up, survey
from napari_pathseg.core.region import Region
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.core.types import Array
from napari_pathseg.core.view import View
from napari_pathseg.selftrain.marks import Marks

# A picture has no glass to find, so a rough overview will do.
_CELLS_OF_PICTURE = 192 * 192


@dataclass(frozen=True)
class Look:
    """A class on one image."""

    #: In the model's channels and intensity range.
    colour: tuple[float, ...]
    #: Whether it was marked only in and beside the tissue, on a slide with open glass.
    is_lumen: bool


def looks_of(view: View, region: Region, marks: Marks) -> tuple[Look, ...]:
    """One for each class that is marked inside the view's region."""
    marks = marks[view.region.contains(*marks.points[:, -2:].T)]
    if view.image.stack or not len(marks):
        return ()
    is_costly = is_whole_slide(view.image, region) and len(view.image.levels) == 1
    if is_costly and not region.tissue:
        return ()  # It would take a pass over every pixel, for nothing else.
    found = _survey(view, region)
    grid, (channels, slope, offset) = found.tissue.grid, _to_model(view)
    cells = np.rint(grid.to_indices(marks.points)).astype(int).clip(0, np.subtract(grid.shape, 1))
    looks = []
    for value in np.unique(marks.values):
        own = tuple(cells[marks.values == value].T)
        colours, is_outside = found.colours[own].astype(float), ~found.tissue.mask[own]
        colour = np.median(colours[is_outside] if is_outside.any() else colours, axis=0)
        in_model = colour[channels] * slope + offset
        looks.append(Look(tuple(in_model.tolist()), bool(found.is_beside_tissue[own].all())))
    return tuple(looks)


def widened(view: View, region: Region, looks: Sequence[Look], marks: Marks) -> Region:
    """`region`, with the supposed glass that is marked or has one of the `looks`.

    Its mask may be the user's, and what they took out of the tissue stays out.
    """
    if not (region.tissue and looks) or view.image.stack:
        return region
    found = _survey(view, region)
    is_glass, grid = ~found.tissue.mask, found.tissue.grid
    if not is_glass.any():
        return region
    added = np.zeros_like(is_glass)
    added[is_glass] = _are_like(found, looks, view)
    cells, _ = Marks(marks.points, marks.values, 0 * marks.widths).cells((), grid)
    added[tuple(cells.T)] |= is_glass[tuple(cells.T)]
    if not added.any():
        return region
    own, extra = region.tissue, TissueMask(joined_up(added) & is_glass, grid)
    mask = own.mask | extra.contains(*own.grid.coordinates())
    return dataclasses.replace(region, tissue=TissueMask(mask, own.grid))


def _are_like(found: Survey, looks: Sequence[Look], view: View) -> Array:
    """Whether each cell outside the tissue is nearer to one of the looks than to the glass."""
    channels, slope, offset = _to_model(view)
    gain = found.gain[channels]
    rest = np.ascontiguousarray((found.colours[~found.tissue.mask][:, channels] * gain).T)
    glass = np.median(rest[:, :: rest.shape[1] // 50_000 + 1], axis=1)

    def distances(colour: Array) -> Array:
        return np.asarray(np.abs(rest - colour[:, np.newaxis].astype(np.float32)).max(axis=0))

    from_glass = distances(glass)
    noise = 3 * float(np.median(from_glass)) + FLAT
    is_like = np.zeros(len(from_glass), bool)
    for look in looks:
        colour = (np.array(look.colour) - offset) / slope * gain
        if np.abs(colour - glass).max() > noise:
            is_like |= distances(colour) < from_glass
        elif not look.is_lumen:
            # Glass itself is a class. A lumen, which looks no different, does not make it one.
            return np.ones_like(is_like)
    return is_like


def _survey(view: View, region: Region) -> Survey:
    if region.tissue:
        return survey(view.image, region.tissue.box)
    cells = None if is_whole_slide(view.image, region) else _CELLS_OF_PICTURE
    return survey(view.image, region.window, cells)


def _to_model(view: View) -> tuple[list[int], float, float]:
    """The channels that the model reads, and the slope and offset from the image's range to its."""
    own, learnt = view.image.intensity, view.intensity
    span = learnt.high - learnt.low
    channels = list(view.channels or range(view.image.n_channels))
    return channels, (own.high - own.low) / span, (own.low - learnt.low) / span
