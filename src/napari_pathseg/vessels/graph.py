"""The skeleton as a graph of segments, without the spurs and doubled junctions of thinning."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from skan.csr import skeleton_to_csgraph

from napari_pathseg.core.types import Array
from napari_pathseg.vessels.junctions import Junction, Paths, find_bridges, merged_junctions

# A side branch must stick out of its parent by the parent's radius, and by this many pixels.
_SHORTEST_BRANCH = 4


class Segment(NamedTuple):
    #: N x 2, in order. A ring's last pixel is its first.
    pixels: Array
    #: The distance from each pixel to the background.
    radii: Array
    #: The junction at each end, or ``None`` at a free end.
    start: Junction | None
    end: Junction | None


class Graph(NamedTuple):
    segments: list[Segment]
    branch_points: Array
    #: The skeleton without its spurs, as N x 2.
    pixels: Array


def vessel_graph(skeleton: Array, depth: Array) -> Graph:
    """Trace `skeleton`. `depth` is the distance to the background. Specks are left out."""
    nothing = Graph([], np.empty((0, 2)), np.empty((0, 2), int))
    if np.count_nonzero(skeleton) < 2:
        return nothing
    links, coordinates = skeleton_to_csgraph(skeleton)
    if not links.nnz:
        return nothing
    pixels, radii = np.transpose(coordinates), depth[coordinates]
    paths = _traced(links, pixels)
    # Taking a twig's own spurs away can show it to be a spur too.
    while (spurs := _spurs(paths, radii) | _detours(paths, radii)).any():
        links = _without(links, paths, spurs)
        if not links.nnz:
            return nothing
        paths = _traced(links, pixels)

    is_bridge = find_bridges(paths, pixels, radii)
    junctions, branch_points = merged_junctions(paths, is_bridge, pixels, radii)
    segments = [
        Segment(pixels[path], radii[path], junctions.get(path[0]), junctions.get(path[-1]))
        for path, is_dropped in zip(paths.members, is_bridge, strict=True)
        if not is_dropped
    ]
    return Graph(segments, branch_points, pixels[np.diff(links.indptr) > 0])


def _traced(links: Any, pixels: Array) -> Paths:
    walks = list(_walks(links))
    members, bounds = np.concatenate(walks), np.cumsum([0, *map(len, walks)])
    first, last = bounds[:-1], bounds[1:] - 1
    walked = np.r_[0, np.linalg.norm(np.diff(pixels[members], axis=0), axis=1).cumsum()]
    ends = np.column_stack([members[first], members[last]])
    lengths = (walked[last] - walked[first]).round(6)
    return Paths(np.split(members, bounds[1:-1]), ends, lengths, np.diff(links.indptr)[ends])


def _walks(links: Any) -> Iterator[list[int]]:
    """From each tip or junction to the next, then round each ring.

    skan does this too, but compiles for seconds in every new process.
    """
    bounds, neighbours = links.indptr.tolist(), links.indices.tolist()
    degrees = np.diff(links.indptr)
    is_inner, is_passed = (degrees == 2).tolist(), [False] * len(degrees)
    for start in np.r_[np.flatnonzero(degrees != 2), np.flatnonzero(degrees == 2)].tolist():
        if is_passed[start]:
            continue
        is_passed[start] = True
        for pixel in neighbours[bounds[start] : bounds[start + 1]]:
            if is_passed[pixel]:
                continue
            walk = [start, pixel]
            while is_inner[pixel] and pixel != start:
                is_passed[pixel] = True
                pixel = neighbours[bounds[pixel]] + neighbours[bounds[pixel] + 1] - walk[-2]
                walk.append(pixel)
            yield walk


def _spurs(paths: Paths, radii: Array) -> Array:
    """Which paths lead from a junction only to a bump or a corner, or are lone specks."""
    tips, roots = np.take_along_axis(paths.ends, paths.degrees.argsort(axis=1), axis=1).T
    is_twig = (paths.degrees.min(axis=1) == 1) & (paths.degrees.max(axis=1) > 2)
    reach = paths.lengths + radii[tips] - radii[roots]
    spurs = is_twig & (reach < np.maximum(radii[roots], _SHORTEST_BRANCH))
    # A stubby piece of vessel is all spurs. Its longest two are its centreline.
    is_stubby = np.bincount(roots[spurs], minlength=len(radii))[roots] == paths.degrees.max(axis=1)
    for root in np.unique(roots[spurs & is_stubby]):
        own = np.flatnonzero(spurs & (roots == root))
        spurs[own[reach[own].argsort(kind="stable")[-2:]]] = False
    is_alone = (paths.degrees == 1).all(axis=1)
    is_speck = is_alone & (paths.lengths + radii[paths.ends].sum(axis=1) <= _SHORTEST_BRANCH + 1)
    return np.asarray(spurs | is_speck)


def _detours(paths: Paths, radii: Array) -> Array:
    """Which paths only go round a small hole in a ragged edge: a loop, or a second way across."""
    order = paths.lengths.argsort(kind="stable")
    _, shortest = np.unique(np.sort(paths.ends[order]), axis=0, return_index=True)
    is_second = ~np.isin(np.arange(len(order)), order[shortest])
    is_loop = paths.ends[:, 0] == paths.ends[:, 1]
    is_short = paths.lengths <= radii[paths.ends].sum(axis=1) + 2 * _SHORTEST_BRANCH
    return np.asarray((is_second | is_loop) & is_short)


def _without(links: Any, paths: Paths, spurs: Array) -> Any:
    kept = np.ones(links.shape[0])
    kept[np.concatenate([paths.members[spur] for spur in np.flatnonzero(spurs)])] = 0
    kept[paths.ends[paths.degrees > 2]] = 1
    only_kept = sparse.diags_array(kept)
    links = sparse.csr_array(only_kept @ links @ only_kept)
    links.eliminate_zeros()
    links.sort_indices()
    return links
