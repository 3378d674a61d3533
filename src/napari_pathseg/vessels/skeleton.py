"""From a vessel mask to lines one pixel wide. Masks here have background all round them."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array

# A pinhole's largest width and area, in calibres of the vessel around it.
_PINHOLE_WIDTH = 0.5
_PINHOLE_AREA = 1
# The steps to a pixel's neighbours, anticlockwise from the east.
_NEIGHBOURS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])


def depth(mask: Array) -> Array:
    """The distance from each pixel to the background: in a vessel's middle, its radius."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def without_pinholes(mask: Array) -> Array:
    """Fill the holes that a light reflex leaves in a vessel, but not the loops between vessels."""
    background = ~mask
    holes: Array
    count, holes, stats, _ = cv2.connectedComponentsWithStats(
        background.view(np.uint8), connectivity=4
    )
    if count <= 2:
        return mask
    distances, nearest = cv2.distanceTransformWithLabels(
        mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    # The vessel around a hole is the pixels that are nearer to it than to other background.
    owners = holes[background][np.asarray(nearest[mask] - 1, np.intp)]
    vessel_radii = _largest(distances[mask], owners, count)
    is_small = stats[:, cv2.CC_STAT_AREA] <= _PINHOLE_AREA * (2 * vessel_radii) ** 2
    is_small[[0, holes[0, 0]]] = False
    small = is_small[holes]
    hole_radii = _largest(depth(small)[small], holes[small], count)
    small[small] = (hole_radii <= np.maximum(_PINHOLE_WIDTH * vessel_radii, 1))[holes[small]]
    return np.asarray(mask | small)


def _largest(values: Array, groups: Array, count: int) -> Array:
    largest = np.zeros(count, values.dtype)
    np.maximum.at(largest, groups, values)
    return largest


def thinned(mask: Array) -> Array:
    """Guo and Hall's thinning, looking again only at pixels whose neighbours have changed.

    scikit-image's ``thin`` gives the same, but scans the whole picture for each layer it peels.
    Its ``skeletonize`` eats diagonal vessels away from their tips.
    """
    skeleton = mask.flatten()
    steps = _NEIGHBOURS @ [mask.shape[1], 1]
    rules = [_removable(half_turns) for half_turns in (0, 1)]
    eroded = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8))
    older = newer = np.flatnonzero(mask > eroded)
    while len(older) or len(newer):
        pixels = np.sort(np.concatenate([older, newer]))
        pixels = pixels[skeleton[pixels] & (np.diff(pixels, prepend=-1) > 0)]
        codes = np.zeros(len(pixels), np.uint8)
        for bit, step in enumerate(steps):
            codes |= skeleton[pixels + step].view(np.uint8) << bit
        removed = pixels[rules[0][codes]]
        skeleton[removed] = False
        touched = (removed[:, None] + steps).ravel()
        # Each touched pixel meets both rules before it is left alone.
        older, newer = newer, touched[skeleton[touched]]
        rules.reverse()
    return skeleton.reshape(mask.shape)


def _removable(half_turns: int) -> Array:
    """Whether a pixel may go, for each of the 256 neighbourhoods. The two rules alternate."""
    bits = np.roll((np.arange(256) >> np.arange(8)[:, None]) & 1 > 0, 4 * half_turns, axis=0)
    sides, corners = bits[::2], bits[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    keeps_connection = (~sides & (corners | next_sides)).sum(axis=0) == 1
    pairs = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    is_other_side = (bits[1] | bits[2] | ~bits[7]) & bits[0]
    return np.asarray(keeps_connection & (pairs >= 2) & (pairs <= 3) & ~is_other_side)
