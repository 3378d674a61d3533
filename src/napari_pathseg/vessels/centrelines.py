"""Smooth centrelines, and the calibre across them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_pathseg.core.types import Array
from napari_pathseg.vessels.graph import Segment

# The least smoothing, in pixels along the path, that takes the staircase out of its length.
_SIGMA = 2.0
# Thinning bends a path towards the corners of a free end, and into a junction, for so many radii.
_TIP_RADII = 1.5
_JUNCTION_RADII = 1.2
# Vessels that meet at a sharp angle overlap for up to so many radii.
_FUNNEL_RADII = 4
_RAY_STEP = 0.5


class _Trunk(NamedTuple):
    """The part of a segment that is clear of its ends."""

    pixels: Array
    radii: Array
    smooth: Array
    #: The unit direction at each pixel.
    tangents: Array
    radius: float


def centrelines_and_calibres(segments: list[Segment], mask: Array) -> tuple[list[Array], Array]:
    """Each segment's line, from branch point or vessel tip to the next, and its mean width."""
    if not segments:
        return [], np.empty(0)
    trunks = [_trunk(segment) for segment in segments]
    lines = [
        trunk.smooth
        if _is_ring(segment)
        else np.vstack(
            [
                segment.start.centre if segment.start else tips[0],
                trunk.smooth,
                segment.end.centre if segment.end else tips[1],
            ]
        )
        for segment, trunk, tips in zip(segments, trunks, _tips(trunks, mask), strict=True)
    ]
    return lines, _calibres(segments, trunks, mask)


def _is_ring(segment: Segment) -> bool:
    return not segment.start and bool((segment.pixels[0] == segment.pixels[-1]).all())


def _trunk(segment: Segment) -> _Trunk:
    radius = float(np.median(segment.radii))
    sigma = max(_SIGMA, 0.7 * radius)
    if _is_ring(segment):
        pixels = segment.pixels
        sigma = min(sigma, len(pixels) / 30)
        smooth = ndimage.gaussian_filter1d(pixels[:-1], sigma, axis=0, output=float, mode="wrap")
        smooth = np.vstack([smooth, smooth[0]])
        return _Trunk(pixels, segment.radii, smooth, _unit(np.gradient(smooth, axis=0)), radius)

    cuts = np.array(
        [
            _JUNCTION_RADII * junction.radius if junction else _TIP_RADII * (radius - 1)
            for junction in (segment.start, segment.end)
        ]
    )
    # A short segment keeps enough to have a direction.
    count = len(segment.pixels)
    spare = max(count - max(count // 3, 3), 0)
    head, tail = (cuts * min(spare / max(cuts.sum(), 1), 1)).astype(int)
    pixels, radii = segment.pixels[head : count - tail], segment.radii[head : count - tail]
    # Mirrored through its ends, a line is not shortened by smoothing.
    reach = int(3 * sigma) + 1
    longer = np.pad(pixels, [(reach, reach), (0, 0)], "reflect", reflect_type="odd")
    smooth = ndimage.gaussian_filter1d(longer, sigma, axis=0, output=float, radius=reach)
    span = reach // 2
    tangents = (smooth[2 * span :] - smooth[: -2 * span])[reach - span :][: len(pixels)]
    return _Trunk(pixels, radii, smooth[reach:-reach], _unit(tangents), radius)


def _unit(vectors: Array) -> Array:
    angles = np.arctan2(vectors[:, 0], vectors[:, 1])
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _tips(trunks: list[_Trunk], mask: Array) -> Array:
    """Where each trunk, carried on from both its ends, leaves the mask: N x 2 x 2."""
    starts = np.concatenate([trunk.smooth[[0, -1]] for trunk in trunks])
    directions = np.concatenate([trunk.tangents[[0, -1]] * [[-1], [1]] for trunk in trunks])
    radii = np.repeat([trunk.radius for trunk in trunks], 2)
    ahead = 0.6 * _to_edge(mask, starts, directions, 5 * radii)[:, None]
    # On a bend, straight on drifts to the outer wall. Aim through the middle, part of the way out.
    left, right = _to_walls(mask, starts + directions * ahead, directions, radii)
    drifts = np.where(_is_across(left + right, radii), (left - right) / 2, 0)[:, None]
    directions = _unit(directions * np.maximum(ahead, _SIGMA) + _normals(directions) * drifts)
    tips = starts + directions * _to_edge(mask, starts, directions, 5 * radii)[:, None]
    return np.asarray(tips.reshape(-1, 2, 2))


def _calibres(segments: list[Segment], trunks: list[_Trunk], mask: Array) -> Array:
    """Chords at right angles: unlike the distance transform, they favour no width or angle."""
    starts = np.concatenate([trunk.pixels for trunk in trunks])
    tangents = np.concatenate([trunk.tangents for trunk in trunks])
    radii = np.concatenate([trunk.radii for trunk in trunks])
    all_chords = np.add(*_to_walls(mask, starts, tangents, radii))
    bounds = np.cumsum([len(trunk.pixels) for trunk in trunks])[:-1]
    calibres = []
    for segment, trunk, chords in zip(segments, trunks, np.split(all_chords, bounds), strict=True):
        is_clean = _is_across(chords, trunk.radii)
        is_wide = chords > 1.1 * np.median(chords) + 1
        for junction in filter(None, (segment.start, segment.end)):
            distances = np.linalg.norm(trunk.pixels - junction.centre, axis=1)
            is_clean &= ~is_wide | (distances > _FUNNEL_RADII * junction.radius)
        calibres.append(chords[is_clean].mean() if is_clean.any() else 2 * trunk.radii.min() - 1)
    # A diagonal chain of pixels covers less, but a mask cannot show a vessel under one pixel wide.
    return np.maximum(calibres, 1.0)


def _is_across(chords: Array, radii: Array) -> Array:
    """A chord much longer than the inscribed disc is wide has run on into another vessel."""
    return np.asarray(chords <= 2.5 * radii + 3)


def _normals(tangents: Array) -> Array:
    return np.asarray(tangents[:, ::-1] * [1, -1])


def _to_walls(mask: Array, starts: Array, tangents: Array, radii: Array) -> tuple[Array, Array]:
    normals, limits = _normals(tangents), 3 * radii + 3
    return _to_edge(mask, starts, normals, limits), _to_edge(mask, starts, -normals, limits)


def _to_edge(mask: Array, starts: Array, directions: Array, limits: Array) -> Array:
    """How far each ray runs in the mask, to a fraction of a pixel.

    That is the integral of the interpolated mask along the ray, up to the first gap.
    """

    def cover(points: Array) -> Array:
        return np.asarray(ndimage.map_coordinates(mask.view(np.uint8), points.T, float, order=1))

    rays, before, distance = np.arange(len(starts)), cover(starts), 0.0
    lengths = before * _RAY_STEP / 2
    while len(rays):
        distance += _RAY_STEP
        now = cover(starts[rays] + distance * directions[rays])
        is_past_gap = (before < 0.5) & (now > before)
        goes_on = (now > 0) & ~is_past_gap & (distance <= limits[rays])
        rays, before = rays[goes_on], now[goes_on]
        lengths[rays] += before * _RAY_STEP
    return lengths
