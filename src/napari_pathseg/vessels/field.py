"""Finding the camera's field of view: the picture inside the flat surround."""

import cv2
import numpy as np
from scipy import ndimage

from napari_pathseg.core.types import Array, Window
from napari_pathseg.vessels.rim import trace_rim

_SMALL = 384


def find_field(picture: Array) -> Array:
    """The field of view of a grey or RGB picture, as a mask. All true if there is none."""
    if min(picture.shape[:2]) < 32:
        return np.ones(picture.shape[:2], bool)
    field = np.zeros(picture.shape[:2], np.uint8)
    if inner := _inside_frame(picture):
        field[inner] = find_field(picture[inner])
        return field.view(bool)
    outlines = _outlines(picture)
    if not outlines:
        return np.ones(picture.shape[:2], bool)
    low, high = outlines[0].min(axis=0), outlines[0].max(axis=0)
    if len(outlines) == 1 and (high - low).max() < 0.7 * max(picture.shape[:2]):
        # Inside a wide margin, the small copy was too coarse.
        left, top = corner = np.maximum(low - 0.05 * (high - low), 0).astype(int)
        right, bottom = (high + 0.05 * (high - low)).astype(int) + 1
        outlines = [
            each + corner for each in _outlines(picture[top:bottom, left:right])
        ] or outlines
    cv2.fillPoly(field, [np.rint(each * 16).astype(np.int32) for each in outlines], (1,), shift=4)
    return field.view(bool)


def _inside_frame(picture: Array) -> Window | None:
    """The rectangle inside a frame or two bars of one colour, as in a screenshot."""
    stride = max(min(picture.shape[:2]) // 64, 1)
    rows, columns = (
        np.atleast_3d(lines).astype(np.float32)
        for lines in (picture[:, ::stride], picture[::stride].swapaxes(0, 1))
    )
    colour, tolerance = rows[0, 0], 0.03 * np.ptp(rows[::stride])
    differs = [(np.abs(lines - colour) > tolerance).any(axis=2) for lines in (rows, columns)]
    down, across = (np.flatnonzero(each.any(axis=1)) for each in differs)
    has_bars = any(not each[[0, -1]].any() for each in differs)
    if not has_bars or min(len(down), len(across)) < 40:
        return None
    # Compression smears the frame a little way in.
    inner = slice(down[0] + 2, down[-1] - 1), slice(across[0] + 2, across[-1] - 1)
    corners = np.atleast_3d(picture)[np.ix_(down[[2, -3]], across[[2, -3]])]
    return inner if (np.abs(corners - colour) > tolerance).any(axis=2).all() else None


def _outlines(picture: Array) -> list[Array]:
    """Each part of the field as N x (x, y)."""
    zoom = min(_SMALL / max(picture.shape[:2]), 1)
    size = [max(round(side * zoom), 8) for side in picture.shape[1::-1]]
    small = cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR).astype(np.float32)
    small = np.atleast_3d(cv2.medianBlur(small, 3))
    ends = slice(4), slice(-4, None)
    corners = [np.median(small[down, across], axis=(0, 1)) for down in ends for across in ends]
    surround = min(corners, key=np.sum)
    planes = [np.abs(small[..., index] - level) for index, level in enumerate(surround)]
    distance = np.maximum.reduce(planes)
    some = distance[::2, ::2]
    inside = some[some > 0.3 * np.quantile(some, 0.99)]
    if inside.size < 25:
        return []
    level = np.median(inside)
    contrast = np.asarray(distance / level, np.float32)
    is_dark = surround.max() < 1.2 * level
    is_white = surround.min() >= 0.95 * np.quantile(small[::2, ::2], 0.99)
    rim = trace_rim(contrast)
    # In a close crop, the optic disc on the retina looks like a small field on a grey surround.
    if rim is not None and (is_dark or is_white or np.ptp(rim, axis=0).max() > 0.8 * min(size)):
        outlines = [rim]
    else:
        outlines = _solid_parts(contrast) if surround.max() < 0.5 * level else []
    return [(each + 0.5) * np.divide(picture.shape[1::-1], size) - 0.5 for each in outlines]


def _solid_parts(contrast: Array) -> list[Array]:
    """Fields of any shape on black, such as two eyes side by side, or part of one."""
    lit = contrast > 0.3
    solid = ndimage.binary_fill_holes(lit).astype(np.uint8)
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((15, 15), np.uint8))
    # Shadow fades out and bright vessels are thin, but a field ends all at once.
    beyond = contrast[cv2.dilate(solid, np.ones((7, 7), np.uint8)) == 0]
    is_solid = np.count_nonzero(lit & solid.view(bool)) > 0.95 * max(lit.sum(), solid.sum())
    if not is_solid or beyond.size < 0.01 * lit.size or np.quantile(beyond, 0.75) > 0.2:
        return []
    # A pixel's margin carries the outline past the frame, where the picture meets it.
    padded = np.pad(np.pad(solid, 1, mode="edge"), 1)
    found, _ = cv2.findContours(padded, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [each[:, 0] - 2.0 for each in found]
