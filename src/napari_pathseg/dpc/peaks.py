"""Clustering by density peaks (Rodriguez and Laio, 2014)."""

from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import Array
from napari_pathseg.dpc.counting import count_for_points
from napari_pathseg.dpc.density import entropy_cutoff, kernel_density, knn_density
from napari_pathseg.dpc.graph import DensityPeaks
from napari_pathseg.dpc.neighbours import Cloud
from napari_pathseg.dpc.settings import PeakSettings

_MOST_POINTS, _LARGEST_VALUE = 20_000_000, 1e100
# How many times further from its neighbours an outlier is than they are from theirs.
_ISOLATED = 2.5
# A peak has no denser point among this many neighbours.
_CLOSE_BY = 4
_FEW = 10


@keywords_from(PeakSettings)
def density_peaks(points: Any, **options: Any) -> DensityPeaks:
    """Cluster points around those that are both dense and far from any denser one.

    Distances are Euclidean, so give the columns comparable scales. The search is fastest below
    about ten dimensions.

    Parameters
    ----------
    points
        N x D numbers, as an array or a DataFrame.

    Returns
    -------
    DensityPeaks
        With ``.labels`` from 0, ``.rho``, ``.delta``, ``.gamma``, ``.centres``, ``.halo`` and
        ``.outliers``. ``.with_clusters(n)`` and ``.with_centres(numbers)`` choose again at once,
        on the same graph. With knn, `n_clusters` also shapes the graph, and can do better.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> points = np.vstack([random.normal(0, 1, (200, 2)), random.normal(9, 1, (100, 2))])
    >>> np.bincount(density_peaks(points).labels).tolist()
    [200, 100]
    """
    settings = PeakSettings.from_keywords(options)
    kernel = "gaussian" if settings.cutoff and "kernel" not in options else settings.kernel
    cloud = Cloud.of(_checked(points))
    peaks = decision_graph(cloud, kernel, settings.cutoff, n_clusters=settings.n_clusters)
    if len(cloud) <= _FEW and cloud.weights.min() >= _FEW:
        # A few values, each many times over, have no neighbourhoods to compare.
        return peaks.with_clusters(settings.n_clusters or len(cloud))
    reach = cloud.nearest[0][cloud.of_row, min(_CLOSE_BY, cloud.links.shape[1])]
    return peaks.with_clusters(settings.n_clusters or count_for_points(peaks, reach))


def decision_graph(
    cloud: Cloud,
    kernel: str,
    cutoff: float | None,
    *,
    power: float = 1,
    n_clusters: int | None = None,
) -> DensityPeaks:
    """With one centre chosen. `power` is for a cut-off kernel's density, `n_clusters` for knn's."""
    distances = cloud.nearest[0][:, 1 : 1 + cloud.links.shape[1]]
    if kernel == "knn":
        if cutoff:
            raise InputError("The knn kernel has no cutoff. Leave it unset, or choose another.")
        rho, links = knn_density(cloud, n_clusters), cloud.links
    else:
        cutoff = cutoff or entropy_cutoff(cloud, kernel)
        rho = kernel_density(cloud, kernel, cutoff) ** power
        links = np.where(distances < cutoff, cloud.links, np.arange(len(cloud))[:, np.newaxis])
    parent, delta = cloud.nearest_denser(rho)
    spread = distances.sum(axis=1)
    is_isolated = spread * links.shape[1] > _ISOLATED * spread[cloud.links].sum(axis=1)

    rows, first = cloud.of_row, cloud.first
    is_copy = first[rows] != np.arange(len(rows))
    return DensityPeaks(
        rho=rho[rows],
        delta=np.where(is_copy, 0, delta[rows]),
        nearest_denser=first[np.where(is_copy, rows, parent[rows])],
        centres=first[[rho.argmax()]],
        neighbours=first.astype(np.int32)[links][rows],
        is_isolated=(is_isolated & (cloud.weights < 2 * cloud.weights.mean()))[rows],
        cutoff=cutoff,
    )


def _checked(points: Any) -> Array:
    try:
        values = np.asarray(points).astype(float, casting="unsafe", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The points must be a table of numbers alone ({error}).") from error
    values = values[:, np.newaxis] if values.ndim == 1 else values
    if values.ndim != 2 or not values.size or len(values) > _MOST_POINTS:
        raise InputError(
            f"The points have shape {values.shape}. Give N x D, with 1 to {_MOST_POINTS:,} rows."
        )
    if len(bad := np.flatnonzero(~(np.abs(values) < _LARGEST_VALUE).all(axis=1))):
        raise InputError(
            f"{len(bad):,} of the points hold NaN or infinite values, the first in row {bad[0]}. "
            "Remove or fill them."
        )
    return values
