"""Density peaks of bare points, beside pydpc and HDBSCAN."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs

import napari_pathseg as ps
from benchmarks.measure import in_new_process, seconds
from napari_pathseg.core.types import Array


def _pydpc(points: Array, count: int) -> Array:
    """It takes thresholds, so it is shown the points of highest gamma as the only distant ones."""
    import pydpc

    cluster = pydpc.Cluster(np.ascontiguousarray(points), autoplot=False)
    is_centre = np.isin(
        np.arange(len(points)), np.argsort(-cluster.density * cluster.delta)[:count]
    )
    cluster.delta = is_centre.astype(float)
    cluster.assign(-1, 0.5)
    return cluster.membership


def accuracy(data: Path) -> pd.DataFrame:
    """The adjusted Rand index."""
    rows = {}
    for file in sorted((data / "clustering").glob("*.csv")):
        table = pd.read_csv(file)
        points, truth = table[["x", "y"]].to_numpy(float), pd.factorize(table["label"])[0]
        count = int(truth.max()) + 1
        found = {
            "told": ps.density_peaks(points, n_clusters=count).labels,
            "not told": ps.density_peaks(points).labels,
            "pydpc, told": _pydpc(points, count),
            "HDBSCAN": HDBSCAN(copy=True).fit_predict(points) + 1,
        }
        rows[file.stem] = {k: ps.evaluate_clusters(v, truth).ari for k, v in found.items()}
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.mean()
    return table


def _blobs(count: int, dimensions: int) -> Array:
    return make_blobs(count, dimensions, centers=8, random_state=0)[0]


def _timed(count: int, dimensions: int) -> float:
    points = _blobs(count, dimensions)
    ps.density_peaks(points[:100])
    return seconds(lambda: ps.density_peaks(points).labels, 1 if count > 10_000 else 5)


def speed(data: Path) -> pd.DataFrame:
    rows = {}
    for count, dimensions in ((10_000, 5), (100_000, 5), (1_000_000, 5), (1_000_000, 2)):
        time, memory = in_new_process(_timed, count, dimensions)
        rows[f"{count:,} in {dimensions}-D"] = {"seconds": time, "GB": memory}
    first = next(iter(rows.values()))
    first["pydpc"] = seconds(lambda: _pydpc(_blobs(10_000, 5), 8))
    first["ratio"] = first["pydpc"] / first["seconds"]
    return pd.DataFrame(rows).T
