"""Agreement with other libraries, on seeded random inputs and on real masks."""

import numpy as np
import pytest
import torch
from medpy.metric import binary as medpy
from monai import metrics as monai
from scipy import ndimage, optimize, spatial
from skimage.metrics import variation_of_information
from sklearn import metrics as sklearn

import napari_pathseg as ps
from benchmarks.evaluator import retina_files, second_observers, with_monai
from napari_pathseg.metrics import matching

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:monai")


@pytest.fixture(params=range(8))
def random(request):
    return np.random.default_rng(request.param)


def fields(random, ndim=2):
    """Two smooth random arrays that resemble each other."""
    shape = random.integers(14, 60 // (ndim - 1), ndim)
    shared, *own = (ndimage.gaussian_filter(random.normal(size=shape), 1.5) for _ in range(3))
    return [(field := shared + 0.5 * each) / field.std() for each in own]


def assert_borders_agree(prediction, truth, spacing):
    row = ps.evaluate_segmentation(prediction, truth, spacing=spacing, tolerance=1.7).table.loc[1]
    assert row[["dice", "hd95", "assd"]].tolist() == pytest.approx(
        with_monai(prediction, truth, spacing), 1e-5
    )
    assert row["hausdorff"] == pytest.approx(medpy.hd(prediction, truth, spacing))
    assert row["assd"] == pytest.approx(medpy.assd(prediction, truth, spacing))
    pair = [torch.from_numpy(mask)[None, None] for mask in (prediction, truth)]
    surface_dice = monai.compute_surface_dice(*pair, [1.7], True, spacing=spacing)
    assert row["surface_dice"] == pytest.approx(float(surface_dice), 1e-5)


@pytest.mark.parametrize("ndim", [2, 3])
def test_borders(random, ndim):
    prediction, truth = (field > 0.5 for field in fields(random, ndim))
    assert_borders_agree(prediction, truth, random.uniform(0.3, 2, ndim).tolist())


def test_classes(random):
    prediction, truth = (np.digitize(field, [-0.6, 0, 0.6]) for field in fields(random))
    mask = random.random(truth.shape) < 0.8
    scores = ps.evaluate_segmentation(prediction, truth, mask=mask)
    pair = truth[mask], prediction[mask]
    assert np.array_equal(scores.confusion, sklearn.confusion_matrix(*pair))
    peers = {
        "dice": sklearn.f1_score,
        "iou": sklearn.jaccard_score,
        "precision": sklearn.precision_score,
    }
    for name, peer in (peers | {"sensitivity": sklearn.recall_score}).items():
        for mean in ("macro", "micro"):
            assert scores.means.loc[mean, name] == pytest.approx(
                peer(*pair, labels=[1, 2, 3], average=mean)
            )
    second = [side == 2 for side in pair]
    assert scores.table.loc[2, "mcc"] == pytest.approx(sklearn.matthews_corrcoef(*second))
    assert scores.table.loc[2, "kappa"] == pytest.approx(sklearn.cohen_kappa_score(*second))


@pytest.mark.parametrize("decimals", [1, 7])
def test_curves(random, decimals):
    score, field = fields(random)
    truth, probability = field > 0.5, (1 / (1 + np.exp(-score))).round(decimals)
    row = ps.evaluate_segmentation(
        truth, truth, probability=probability, specificity=0.9
    ).table.loc[1]
    pair = truth.ravel(), probability.ravel()
    assert row["auc"] == pytest.approx(sklearn.roc_auc_score(*pair))
    assert row["average_precision"] == pytest.approx(sklearn.average_precision_score(*pair))
    fpr, tpr, _ = sklearn.roc_curve(*pair, drop_intermediate=False)
    assert row["sensitivity_at_specificity"] == tpr[fpr <= 0.1].max()
    assert row["best_dice"] == pytest.approx(
        sklearn.f1_score(pair[0], pair[1] >= row["best_threshold"])
    )


def test_panoptic_quality(random):
    prediction, truth = (ndimage.label(field > 0.4)[0] for field in fields(random))
    expected = monai.compute_panoptic_quality(torch.from_numpy(prediction), torch.from_numpy(truth))
    assert ps.evaluate_instances(prediction, truth).pq == pytest.approx(float(expected), 1e-4)


def test_clusters(random):
    prediction, truth = (np.digitize(field, np.linspace(-1, 1, 6)) for field in fields(random))
    scores = ps.evaluate_clusters(prediction * -(10**10), truth)
    assert scores.ari == pytest.approx(
        sklearn.adjusted_rand_score(truth.ravel(), prediction.ravel())
    )
    assert scores.variation_of_information == pytest.approx(
        variation_of_information(truth, prediction).sum()
    )


@pytest.mark.parametrize(("radius", "many_edges"), [(10, 10**9), (10, 0), (25, 0)])
def test_matching_equals_the_dense_assignment(random, monkeypatch, radius, many_edges):
    monkeypatch.setattr(matching, "_MANY_EDGES", many_edges)
    points, truth = (random.uniform(0, 300, (count, 2)) for count in random.integers(400, 900, 2))
    distances = spatial.distance.cdist(points, truth)
    best = distances[optimize.linear_sum_assignment(np.where(distances <= radius, distances, 1e6))]
    matches = ps.evaluate_detections(points, truth, radius=radius).matches
    assert len(matches) == np.sum(best <= radius)
    assert matches["distance"].sum() == pytest.approx(best[best <= radius].sum(), 1e-5)


def test_real_masks(data):
    second, first = (
        retina_files(data, "DRIVE", column)[0] for column in ("second_observer", "truth")
    )
    assert_borders_agree(ps.read_mask(second) > 0, ps.read_mask(first) > 0, [1.0, 1.0])


def test_the_published_second_observers(data):
    table = second_observers(data)
    assert table["measured"].round(3).tolist() == table["published"].tolist()
