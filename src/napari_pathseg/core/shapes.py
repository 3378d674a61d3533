"""Between outlines and pixels. Shapely's x is the row and its y the column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_pathseg.core.placement import transformed
from napari_pathseg.core.types import Array, Window


def layer_outlines(
    shapes: Sequence[Array], kinds: Sequence[str], matrix: Array
) -> dict[int, Array]:
    """The N x 2 outline of each closed shape of a Shapes layer, by its number, after `matrix`."""
    outlines = {}
    for number, (vertices, kind) in enumerate(zip(shapes, kinds, strict=True)):
        corners = transformed(vertices[:, -2:], matrix)
        if kind == "ellipse":
            corners = ellipse(corners.mean(axis=0), np.diff(corners[:3], axis=0) / 2)
        if kind not in ("line", "path") and len(corners) > 2:
            outlines[number] = corners
    return outlines


def ellipse(centre: Array, radii: Array) -> Array:
    """Its outline. The rows of `radii` are its two half-axes."""
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    return np.asarray(centre + np.c_[np.cos(angles), np.sin(angles)] @ radii)


def polygon(outline: Array) -> Any:
    """napari draws a hole as a closed ring between two visits to the first vertex."""
    import shapely

    outline = np.asarray(outline, float)
    shell, *holes = np.split(outline[1:], np.flatnonzero((outline[1:] == outline[0]).all(1)) + 1)
    rings = [hole[:-1] for hole in holes[:-1]]
    if rings and not len(holes[-1]) and all(len(r) > 3 and (r[0] == r[-1]).all() for r in rings):
        return repaired(shapely.Polygon(shell, rings))
    return repaired(shapely.Polygon(outline))


def repaired(geometry: Any) -> Any:
    """Outlines drawn by hand often cross themselves."""
    import shapely

    if geometry.is_valid:
        return geometry
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def pixels_inside(shape: Any, window: Window) -> Array:
    """Which pixel centres of `window` lie in a polygon or several.

    A centre exactly on an edge belongs to the shape below it or to its right, so shapes that
    share an edge share no pixel.
    """
    import shapely

    rows, columns = window
    # get_parts twice, since a collection may hold multi-polygons.
    rings = shapely.get_rings(shapely.get_parts(shapely.get_parts(shape)))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge = ring[:-1] == ring[1:]
    start, end = corners[:-1][is_edge], corners[1:][is_edge]
    first, last = (
        np.clip(np.ceil(pick(start[:, 0], end[:, 0])), rows.start, rows.stop).astype(np.intp)
        for pick in (np.minimum, np.maximum)
    )
    # Each crossing of an edge and a row toggles all the pixels to its right.
    counts = last - first
    edge = np.repeat(np.arange(len(counts)), counts)
    row = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    start, along = start[edge], (end - start)[edge]
    crossing = start[:, 1] + (row - start[:, 0]) * along[:, 1] / along[:, 0]
    column = np.clip(np.ceil(crossing), columns.start, columns.stop).astype(np.intp)
    toggles = np.zeros((rows.stop - rows.start, columns.stop - columns.start + 1), bool)
    np.logical_xor.at(toggles, (row - rows.start, column - columns.start), True)
    return np.asarray(np.logical_xor.accumulate(toggles, axis=1)[:, :-1])


def borders(labels: Array) -> Array:
    """The pixels whose label is not that of the one above, or of the one to the left."""
    is_border = np.zeros(labels.shape, bool)
    is_border[1:] = labels[1:] != labels[:-1]
    is_border[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    return is_border


def trace_labels(labels: Array) -> dict[int, Array]:
    """The polygons of each non-zero value, with a vertex at every pixel's corner on their edges."""
    import shapely

    padded = np.pad(labels, 1)
    above = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1]) - 0.5
    beside = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1]) - 0.5
    ends = np.vstack([above + np.array([0, 1]), beside + np.array([1, 0])])
    edges = np.stack([np.vstack([above, beside]), ends], axis=1)
    if not len(edges):
        return {}
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(edges)))
    inside = shapely.get_coordinates(shapely.point_on_surface(faces))
    values = labels[tuple(np.rint(inside).astype(np.intp).T)]
    order = np.argsort(values, kind="stable")
    present, starts = np.unique(values[order], return_index=True)
    groups = zip(present.tolist(), np.split(faces[order], starts[1:]), strict=True)
    return {int(value): group for value, group in groups if value}
