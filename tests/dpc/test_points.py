import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons

import napari_pathseg as ps
from napari_pathseg.dpc import density

RANDOM = np.random.default_rng(0)
SETS = {
    "blobs": make_blobs(300, 3, centers=4, random_state=0)[0],
    "lattice": np.indices((12, 9)).reshape(2, -1).T.astype(float),
    "copies": RANDOM.integers(0, 7, (250, 2)).astype(float),
    "line": RANDOM.normal(size=(40, 1)),
    "far apart": np.vstack([RANDOM.normal(0, 1, (150, 2)), RANDOM.normal(500, 2, (120, 2))]),
}


def ari(labels, truth):
    return ps.evaluate_clusters(labels, truth).ari


def brute_force(points, rho, count):
    """Ties go to the lower coordinates, and between copies to the earlier."""
    distances = cdist(points, points)
    order = np.lexsort((*points.T[::-1], -rho))
    delta, parent = np.empty(len(points)), np.empty(len(points), int)
    delta[order[0]], parent[order[0]] = distances[order[0]].max(), order[0]
    for rank, point in enumerate(order[1:], 1):
        parent[point] = order[distances[point, order[:rank]].argmin()]
        delta[point] = distances[point, parent[point]]
    centres = list(np.lexsort((-rho, -rho * delta))[:count])
    labels = np.empty(len(points), int)
    for point in order:
        labels[point] = centres.index(point) if point in centres else labels[parent[point]]
    return delta, centres, labels


@pytest.mark.parametrize("kernel", ["knn", "gaussian", "cutoff"])
@pytest.mark.parametrize("name", SETS)
def test_delta_and_labels_equal_brute_force(name, kernel):
    peaks = ps.density_peaks(SETS[name], kernel=kernel, n_clusters=4)
    delta, centres, labels = brute_force(SETS[name], peaks.rho, 4)
    np.testing.assert_allclose(peaks.delta, delta)
    np.testing.assert_allclose(peaks.gamma, peaks.rho * delta)
    assert peaks.centres.tolist() == centres
    assert peaks.labels.tolist() == labels.tolist()


@pytest.mark.parametrize("name", SETS)
def test_the_cut_off_densities_equal_brute_force(name):
    points = SETS[name]
    ratios = cdist(points, points) / 1.5
    counted = ps.density_peaks(points, kernel="cutoff", cutoff=1.5).rho
    assert counted.tolist() == (ratios < 1).sum(axis=1).tolist()
    smooth = ps.density_peaks(points, cutoff=1.5).rho
    np.testing.assert_allclose(smooth, np.exp(-(ratios**2)).sum(axis=1), rtol=1e-5)


def test_the_knn_density_equals_brute_force():
    points = make_moons(200, noise=0.08, random_state=0)[0]
    distances = cdist(points, points)
    heights = -np.log(np.sort(distances)[:, 1:25].mean(axis=1))
    is_linked = distances <= np.sort(distances)[:, 8:9]
    passes = np.where(is_linked | is_linked.T, np.minimum.outer(heights, heights), -np.inf)
    for via in range(len(points)):
        passes = np.maximum(passes, np.minimum.outer(passes[via], passes[via]))
    ripple = density._RIPPLE * np.sqrt(np.log(len(points))) / 2
    is_near_a_higher = (heights > heights[:, None]) & (passes > heights[:, None] - ripple)
    levelled = passes[:, ~is_near_a_higher.any(axis=1)].max(axis=1)
    assert (levelled < heights).any()
    np.testing.assert_allclose(ps.density_peaks(points).rho, np.exp(levelled / 2), rtol=1e-8)


def test_entropy_chooses_a_cut_off_that_follows_the_scale():
    points, truth = make_blobs(900, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    small, large = (ps.density_peaks(points * scale, kernel="gaussian") for scale in (1, 1000))
    assert large.cutoff == pytest.approx(1000 * small.cutoff)
    assert ari(small.labels, truth) > 0.99


@pytest.mark.parametrize(
    ("points", "truth"),
    [
        make_blobs(3000, centers=8 * np.indices((7, 7)).reshape(2, -1).T, random_state=0),
        make_blobs([1500, 100, 60], centers=[(0, 0), (9, 0), (0, 9)], random_state=0),
        make_blobs(600, centers=[(0, 0), (8, 0), (90, 0), (90, 8)], random_state=0),
        make_blobs(800, 4, centers=1, random_state=0),
        make_blobs(100_000, centers=1, random_state=0),
        make_blobs(60_000, centers=[(0, 0), (10, 10), (20, 20)], random_state=0),
        (np.eye(3).repeat(100, axis=0), np.arange(3).repeat(100)),
    ],
    ids=["many", "unequal", "nested", "one", "one large", "large", "copies"],
)
def test_the_number_of_clusters_is_found(points, truth):
    peaks = ps.density_peaks(points)
    assert len(peaks.centres) == truth.max() + 1
    assert ari(peaks.labels, truth) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_long_curved_clusters_stay_whole(seed):
    points, truth = make_moons(500, noise=0.06, random_state=seed)
    assert ari(ps.density_peaks(points, n_clusters=2).labels, truth) > 0.98


@pytest.mark.parametrize("kernel", ["gaussian", "cutoff"])
def test_one_blob_is_not_split_at_a_chance_peak(kernel):
    blobs = (np.random.default_rng(seed).normal(size=(1000, 2)) for seed in range(8))
    assert sum(len(ps.density_peaks(each, kernel=kernel).centres) == 1 for each in blobs) >= 6


@pytest.mark.parametrize("strays", [[(-999, 5)], [(-999, -999), (-998, -999), (-999, -990)]])
def test_stray_points_are_no_centres(strays):
    points, truth = make_blobs(600, centers=[(0, 0), (10, 10)], random_state=0)
    peaks = ps.density_peaks(np.vstack([points, strays]))
    assert (len(peaks.centres), ari(peaks.labels[:600], truth)) == (2, 1)
    assert peaks.outliers[600:].all()


def test_neither_order_nor_units_matter():
    points = SETS["blobs"]
    order = RANDOM.permutation(len(points))
    peaks = ps.density_peaks(points)
    moved = ps.density_peaks(pd.DataFrame(points[order] * 1e-6 + 1e-3))
    assert moved.labels.tolist() == peaks.labels[order].tolist()


def test_the_halo_is_where_clusters_meet_and_an_outlier_keeps_a_label():
    touching = make_blobs(600, centers=[(0, 0), (5, 0)], random_state=0)[0]
    points = np.vstack([touching, RANDOM.normal((0, 50), 1, (300, 2)), [(-12, 0)]])
    peaks = ps.density_peaks(points, n_clusters=3)
    assert peaks.halo[:600][np.abs(touching[:, 0] - 2.5) < 0.2].mean() > 0.8
    assert not peaks.halo[600:-1].any()
    assert not peaks.halo[peaks.centres].any()
    assert peaks.outliers[-1]
    assert peaks.outliers.mean() < 0.02
    assert set(peaks.labels) == {0, 1, 2}


def test_centres_can_be_chosen_again_and_saved(tmp_path):
    peaks = ps.density_peaks(SETS["copies"])
    copy = int(np.flatnonzero((peaks.delta == 0) & (peaks.rho < peaks.rho.max()))[0])
    chosen = peaks.with_centres([copy])
    assert chosen.centres.tolist() == [peaks.centres[0], peaks.nearest_denser[copy]]
    chosen.save(tmp_path / "peaks.pathseg")
    loaded = ps.load(tmp_path / "peaks.pathseg")
    assert loaded.labels.tolist() == chosen.labels.tolist()
    assert loaded.with_clusters(5).labels.tolist() == peaks.with_clusters(5).labels.tolist()


@pytest.mark.parametrize("kernel", ["knn", "gaussian", "cutoff"])
@pytest.mark.parametrize("points", [[[1, 2]], [[1, 2]] * 30, [[0, 0], [1, 1]], [3, 4, 5]])
def test_a_few_points_are_one_cluster(points, kernel):
    peaks = ps.density_peaks(points, kernel=kernel)
    assert peaks.labels.tolist() == [0] * len(points)
    assert not peaks.halo.any()


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (np.eye(3), {"n_clusters": 4}, "more than the 3 distinct points"),
        (np.ones((9, 2)), {"n_clusters": 2}, "more than the 1 distinct"),
        ([[0, 1], [np.nan, 1]], {}, "NaN or infinite values, the first in row 1"),
        (np.empty((0, 2)), {}, "shape"),
        (np.zeros((4, 4, 3)), {}, "N x D"),
        ([["a", "b"]], {}, "numbers"),
        (np.eye(3), {"kernel": "knn", "cutoff": 1}, "no cutoff"),
        (RANDOM.random((100_000, 2)), {"cutoff": 5}, "limit"),
    ],
)
def test_bad_points_name_the_cause(points, options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.density_peaks(points, **options)


def test_the_public_sets(data):
    scores = []
    for file in (data / "clustering").glob("*.csv"):
        table = pd.read_csv(file)
        peaks = ps.density_peaks(table[["x", "y"]])
        told = ps.density_peaks(table[["x", "y"]], n_clusters=table["label"].nunique())
        scores.append([ari(each.labels, table["label"].to_numpy()) for each in (told, peaks)])
    assert (np.mean(scores, axis=0) > (0.85, 0.78)).all()
