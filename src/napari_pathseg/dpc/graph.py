"""The decision graph of density peaks, and the clusters that follow from a choice of centres."""

import dataclasses
import functools
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.dpc.settings import PEAKS_KIND


@dataclass(frozen=True, eq=False, repr=False)
class DensityPeaks:
    """What `density_peaks` returns. Each array but `centres` has a value for each point."""

    #: The local density.
    rho: Array
    #: The distance to the nearest denser point. It is 0 for a copy of an earlier point.
    delta: Array
    #: The number of that point. The densest is its own.
    nearest_denser: Array
    #: The numbers of the points that lead the clusters. Cluster 0 is that of the densest.
    centres: Array
    #: The numbers of the points next to each, where clusters can meet.
    neighbours: Array
    #: Whether each lies much further from its neighbours than they do from theirs.
    is_isolated: Array
    #: ``None`` for the knn kernel, which has none.
    cutoff: float | None

    def __repr__(self) -> str:
        return f"DensityPeaks(points={len(self.rho)}, clusters={len(self.centres)})"

    @functools.cached_property
    def gamma(self) -> Array:
        return np.asarray(self.rho * self.delta)

    @functools.cached_property
    def ranking(self) -> Array:
        """The distinct points by falling gamma. The first n are the centres of n clusters."""
        is_densest = self.nearest_denser == np.arange(len(self.rho))
        order = np.lexsort((-self.rho, -self.gamma, ~is_densest))
        return np.asarray(order[(is_densest | (self.delta > 0))[order]])

    @functools.cached_property
    def labels(self) -> Array:
        """Each point's place in `centres`. It shares that of its nearest denser point."""
        leader = self.nearest_denser.copy()
        leader[self.centres] = self.centres
        while ((further := leader[leader]) != leader).any():
            leader = further
        places = np.zeros(len(leader), np.intp)
        places[self.centres] = np.arange(len(self.centres))
        return np.asarray(places[leader])

    @functools.cached_property
    def halo(self) -> Array:
        """Whether each is less dense than the highest place where its cluster meets another."""
        own, at = np.nonzero(self.labels[self.neighbours] != self.labels[:, np.newaxis])
        other = self.neighbours[own, at]
        passes = np.zeros(len(self.centres))
        for side in (own, other):
            np.maximum.at(passes, self.labels[side], (self.rho[own] + self.rho[other]) / 2)
        return np.asarray(self.rho < np.minimum(passes, self.rho[self.centres])[self.labels])

    @property
    def outliers(self) -> Array:
        """Whether each stands alone and is no centre. Like the halo, these keep their labels."""
        found = self.is_isolated.copy()
        found[self.centres] = False
        return found

    def with_clusters(self, n_clusters: int) -> "DensityPeaks":
        """The same graph, with the `n_clusters` highest gammas as centres."""
        if not isinstance(n_clusters, numbers.Integral) or n_clusters < 1:
            raise InputError(f"n_clusters must be a whole number from 1, not {n_clusters!r}.")
        if n_clusters > len(self.ranking):
            raise InputError(
                f"n_clusters={n_clusters} is more than the {len(self.ranking)} distinct points "
                "that there are to cluster. Ask for fewer."
            )
        return self._led_by(self.ranking[:n_clusters])

    def with_centres(self, centres: Any) -> "DensityPeaks":
        """The same graph, with these points as centres. The densest point is always the first."""
        chosen = np.ravel(centres)
        if len(chosen) and (
            chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= len(self.rho)
        ):
            raise InputError(
                f"The centres must be whole numbers from 0 to {len(self.rho) - 1}, not {centres!r}."
            )
        chosen = chosen.astype(np.intp)
        # A copy stands for the point that it repeats.
        chosen = np.where(self.delta[chosen] > 0, chosen, self.nearest_denser[chosen])
        return self._led_by(np.array(list(dict.fromkeys([self.ranking[0], *chosen]))))

    def _led_by(self, centres: Array) -> "DensityPeaks":
        peaks = dataclasses.replace(self, centres=centres)
        vars(peaks)["ranking"] = self.ranking
        return peaks

    def save(self, path: PathLike) -> None:
        """Save for `load`."""
        container.write(path, PEAKS_KIND, self)
