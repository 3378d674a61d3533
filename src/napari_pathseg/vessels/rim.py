"""Tracing the rim of one field of view, as a radius for each direction from its centre."""

import math

import cv2
import numpy as np
from scipy import ndimage

from napari_pathseg.core.types import Array

_DIRECTIONS = 240
# Thresholds and edge heights are fractions of the picture's contrast with its surround.
_THRESHOLDS = (0.08, 0.14, 0.22, 0.33, 0.5)
_CLEAR_EDGE = 0.15
_FAINTEST_EDGE = 0.08
# A surround is flat, apart from this share of it, which may hold text or a film's frame.
_MOST_CLUTTER = 0.12
# Cameras put a tab on the rim to show which way is up, and text beside it.
_TAB_DIRECTIONS = 13


def trace_rim(contrast: Array) -> Array | None:
    """The rim as N x (x, y), in a map that is 0 in the surround and about 1 in the picture."""
    centre = np.mean(np.nonzero(contrast > _THRESHOLDS[2]), axis=1)[::-1]
    angles = np.linspace(0, 2 * math.pi, _DIRECTIONS, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    reach = np.hypot(*np.maximum(centre, contrast.shape[::-1] - centre)) + 4
    samples = (centre + directions[:, None] * np.arange(reach)[:, None]).astype(np.float32)
    rays = cv2.remap(contrast, samples[..., 0], samples[..., 1], cv2.INTER_LINEAR)
    # How far the picture drops across each sample, going outwards.
    drops = np.pad(rays[:, :-4] - rays[:, 4:], [(0, 0), (2, 2)])

    def edge(radii: Array) -> Array:
        return np.asarray(drops[np.arange(_DIRECTIONS), np.rint(radii).astype(int)])

    rims = [_without_tabs(_last_crossing(rays, threshold)) for threshold in _THRESHOLDS]
    radii = max(rims, key=lambda rim: np.quantile(edge(rim), 0.03))
    if np.quantile(edge(radii), 0.03) < _CLEAR_EDGE:
        radii = _without_tabs(_active_contour(rays, drops, np.median(radii)))
    points = centre + directions * radii[:, None]
    on_frame = ((points < 1.5) | (points > np.array(contrast.shape[::-1]) - 2.5)).any(axis=1)
    in_picture = ((samples > 3) & (samples < np.array(contrast.shape[::-1]) - 4)).all(axis=-1)
    beyond = drops[in_picture & (np.arange(rays.shape[1]) > radii[:, None] + 5)]
    if on_frame.mean() > 0.9 or not _is_rim(points, edge(radii)[~on_frame], beyond):
        return None
    # Where the frame cuts the field, the field goes right up to it.
    radii = radii + np.where(on_frame, 3, -0.25)
    return np.asarray(centre + directions * radii[:, None])


def _is_rim(points: Array, edges: Array, beyond: Array) -> bool:
    """Whether an outline is a camera's, and not that of something in a cropped picture."""
    outline = points.astype(np.float32)
    area = cv2.contourArea(outline)
    if area < 0.95 * cv2.contourArea(cv2.convexHull(outline)):
        return False
    clutter = np.count_nonzero(np.abs(beyond) > _FAINTEST_EDGE) / max(beyond.size, 1)
    if np.quantile(edges, 0.1) > _CLEAR_EDGE:
        return bool(clutter < 2 * _MOST_CLUTTER)
    is_round = area > 0.75 * math.pi * cv2.minEnclosingCircle(outline)[1] ** 2
    return bool(is_round and clutter < _MOST_CLUTTER and np.quantile(edges, 0.4) > _FAINTEST_EDGE)


def _last_crossing(rays: Array, threshold: float) -> Array:
    """Where each ray last falls through `threshold`, to a fraction of a pixel."""
    above = rays > threshold
    last = np.where(above.any(axis=1), rays.shape[1] - 1 - above[:, ::-1].argmax(axis=1), 0)
    inner, outer = (rays[np.arange(len(rays)), last + offset] for offset in (0, 1))
    return np.asarray(last + np.clip((inner - threshold) / np.maximum(inner - outer, 1e-6), 0, 1))


def _without_tabs(radii: Array) -> Array:
    return np.asarray(ndimage.grey_opening(radii, _TAB_DIRECTIONS, mode="wrap"))


def _active_contour(rays: Array, drops: Array, rough_radius: float) -> Array:
    """The closed elastic curve that best follows an edge, by dynamic programming.

    The edge is measured against the brightness just inside it, so a side that lies in shadow pulls
    as hard as a bright one. Across a gap with no edge, the curve keeps its radius.
    """
    pull = drops / (np.roll(rays, 2, axis=1) + 0.1) + 0.5 * np.minimum(drops, 1)
    pull[:, : int(0.6 * rough_radius)] = -1
    moves = np.arange(-4, 5)
    origins = np.clip(np.arange(rays.shape[1]) + moves[:, None], 0, rays.shape[1] - 1)
    stretch = 0.05 * moves[:, None] ** 2
    # A run-up and a run-out make the curve close on itself.
    extra = _DIRECTIONS // 4
    best, came_from = np.zeros(rays.shape[1]), []
    for direction in range(-extra, _DIRECTIONS + extra):
        options = best[origins] - stretch
        came_from.append(options.argmax(axis=0))
        best = options.max(axis=0) + pull[direction % _DIRECTIONS]
    path = [int(best.argmax())]
    for choices in came_from[:0:-1]:
        path.append(origins[choices[path[-1]], path[-1]])
    radii = np.array(path[::-1][extra:-extra], float)
    return np.asarray(ndimage.uniform_filter1d(radii, 3, mode="wrap"))
