"""Which forks of a skeleton are one branch point."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from napari_pathseg.core.types import Array

# Forks are one if their inscribed discs come within this many pixels of each other.
_JUNCTION_GAP = 2.5
# Forks up to so many times as far apart are one, if both vessels run on within this angle.
_SHALLOW_CROSSING = 2.5
_STRAIGHT_ON = np.cos(np.radians(20))


class Junction(NamedTuple):
    centre: Array
    radius: float


class Paths(NamedTuple):
    """The paths between junctions and tips, as numbers of skeleton pixels."""

    members: list[Array]
    ends: Array
    lengths: Array
    #: How many paths meet at each end.
    degrees: Array


def find_bridges(paths: Paths, pixels: Array, radii: Array) -> Array:
    """Which paths lie within one junction: thinning turns a crossing into two joined forks."""
    spans = paths.lengths / (radii[paths.ends].sum(axis=1) + _JUNCTION_GAP)
    bridges = (paths.degrees > 2).all(axis=1) & (spans <= 1)

    def arms(fork: int, bridge: int) -> Array:
        """The directions in which the other two paths leave `fork`."""
        reach = int(4 * radii[fork]) + 8
        found = [
            paths.members[path][:: -1 if side else 1][:reach]
            for path, side in np.argwhere(paths.ends == fork)
            if path != bridge
        ]
        steps = np.array([pixels[arm[-1]] - pixels[arm[(len(arm) - 1) // 4]] for arm in found])
        return np.asarray(steps / np.linalg.norm(steps, axis=1, keepdims=True).clip(1))

    may_cross = (paths.degrees == 3).all(axis=1) & (paths.ends[:, 0] != paths.ends[:, 1])
    for path in np.flatnonzero(may_cross & ~bridges & (spans <= _SHALLOW_CROSSING)):
        before, after = (arms(fork, int(path)) for fork in paths.ends[path])
        runs_on = -before @ after.T > _STRAIGHT_ON
        bridges[path] = runs_on.diagonal().all() or runs_on[::-1].diagonal().all()

    # Around the optic disc, bridges would chain forks that lie far apart. The shortest go first.
    groups: dict[int, list[int]] = {}
    for path in np.flatnonzero(bridges)[spans[bridges].argsort(kind="stable")]:
        forks = list({fork for end in paths.ends[path] for fork in groups.get(end, [end])})
        width = np.linalg.norm(pixels[forks] - pixels[forks, None], axis=2).max()
        bridges[path] = len(forks) <= 2 or width <= 2 * radii[forks].max() + _JUNCTION_GAP
        if bridges[path]:
            groups.update(dict.fromkeys(forks, forks))
    return np.asarray(bridges)


def merged_junctions(
    paths: Paths, is_bridge: Array, pixels: Array, radii: Array
) -> tuple[dict[int, Junction], Array]:
    """The junction that each forking pixel belongs to, and the branch points among them."""
    forks = np.unique(paths.ends[paths.degrees > 2])
    bridges = np.searchsorted(forks, paths.ends[is_bridge])
    joined = sparse.coo_array((np.ones(len(bridges)), tuple(bridges.T)), (len(forks),) * 2)
    count, groups = sparse.csgraph.connected_components(joined, directed=False)
    sizes = np.bincount(groups)
    centres = np.column_stack([np.bincount(groups, axis) / sizes for axis in pixels[forks].T])
    arms = paths.ends[(paths.degrees > 2) & ~is_bridge[:, None]]
    n_arms = np.bincount(groups[np.searchsorted(forks, arms)], minlength=count)
    junctions = {
        fork: Junction(centres[group], float(radii[fork]))
        for fork, group in zip(forks.tolist(), groups, strict=True)
    }
    return junctions, centres[n_arms > 2]
