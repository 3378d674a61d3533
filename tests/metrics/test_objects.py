"""Objects, points, clusters and images, on tiny exact cases."""

import dask.array as da
import numpy as np
import pytest

import napari_pathseg as ps

TRUTH = np.array([[1, 1, 1, 1, 1, 0, 2, 2, 2, 2, 0, 3, 3, 0, 0, 0]])
FOUND = np.array([[0, 7, 7, 7, 7, 0, 8, 8, 0, 0, 0, 0, 0, 0, 0, 9]])


@pytest.mark.parametrize("factor", [1, 10**12])
def test_objects(factor):
    scores = ps.evaluate_instances(FOUND * factor, TRUTH * factor)
    assert (scores.tp, scores.fp, scores.fn) == (1, 2, 2)
    assert (scores.f1, scores.pq, scores.aji) == pytest.approx((1 / 3, 0.8 / 3, 6 / 12))
    assert (scores.integrity_rate, scores.missing_rate) == pytest.approx((1 / 3, 1 / 3))
    assert scores.matches.to_dict("records") == [
        {"prediction": 7 * factor, "truth": factor, "iou": 0.8}
    ]
    assert scores.mistakes["column"].tolist() == [7.5, 11.5, 6.5, 15]
    assert scores.error_map.tolist() == [[3, 1, 1, 1, 1, 0, 4, 4, 3, 3, 0, 3, 3, 0, 0, 2]]


def test_object_options():
    assert ps.evaluate_instances(FOUND, TRUTH, iou_threshold=0.3).tp == 2
    assert ps.evaluate_instances(FOUND, TRUTH, coverage=0.5).integrity_rate == pytest.approx(2 / 3)
    assert ps.evaluate_instances(FOUND, TRUTH, ignore=3).fn == 1
    assert ps.evaluate_instances(FOUND, TRUTH, mask=TRUTH).fp == 1


def test_a_mask_is_split_into_objects_and_classes_need_a_background():
    assert ps.evaluate_instances((TRUTH > 0) * 255, TRUTH).pq == 1
    assert ps.evaluate_instances((TRUTH > 0) + 1, TRUTH, classes={1: 0, 2: 1}).pq == 1
    with pytest.raises(ps.InputError, match="classes and not objects"):
        ps.evaluate_instances((TRUTH > 0) + 1, TRUTH)


def test_no_objects():
    missed, neither = (
        ps.evaluate_instances(0 * FOUND, TRUTH),
        ps.evaluate_instances(0 * FOUND, 0 * TRUTH),
    )
    assert (missed.f1, missed.pq, missed.aji, missed.missing_rate) == (0, 0, 0, 1)
    assert np.isnan([neither.f1, neither.pq, neither.aji]).all()


def test_points_are_matched_optimally_and_not_greedily():
    scores = ps.evaluate_detections([(0, 0), (0, 3), (50, 9)], [(0, 1), (0, -2), (9, 50)], radius=2)
    assert scores.matches.to_numpy().tolist() == [[1, 0, 2], [0, 1, 2]]
    assert (scores.tp, scores.fp, scores.fn) == (2, 1, 1)
    assert scores.mistakes[["error", "row"]].to_numpy().tolist() == [
        ["miss", 9],
        ["false alarm", 50],
    ]


def test_points_with_duplicates_spacing_a_mask_and_none():
    assert ps.evaluate_detections([(1, 1), (1, 1)], [(1, 1)], radius=0).precision == 0.5
    assert ps.evaluate_detections([(0, 4)], [(0, 0)], radius=1, spacing=0.25).tp == 1
    assert ps.evaluate_detections([(0, 0), (0, 1), (5, 5)], [], radius=1, mask=[[1, 0]]).fp == 1
    missed = ps.evaluate_detections(np.empty((0, 2)), [(1, 2, 3)], radius=1)
    assert (missed.fn, missed.precision, missed.recall, missed.f1) == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("points", "radius", "message"),
    [
        ([(0, np.nan)], 1, "NaN"),
        ([(1, 2, 3)], 1, "shape"),
        ([1, 2], 1, "N x 2"),
        ([(1, 2)], -1, "radius"),
    ],
)
def test_bad_points(points, radius, message):
    with pytest.raises(ps.InputError, match=message):
        ps.evaluate_detections(points, [(0, 0)], radius=radius)


def test_any_value_can_be_a_label():
    assert ps.evaluate_clusters(["tumour", "tumour", "fat"], [4, 4, -1]).ari == 1
    assert ps.evaluate_instances((TRUTH > 0) * np.uint64(2**63 + 5), TRUTH).f1 == 1


def test_superpixels():
    truth = np.repeat([[0] * 4 + [1] * 8], 2, axis=0)
    superpixels = np.repeat([[5] * 2 + [6] * 5 + [-7] * 5], 2, axis=0)
    scores = ps.evaluate_clusters(superpixels, truth, boundary_reach=1)
    assert (scores.asa, scores.undersegmentation_error) == pytest.approx((10 / 12, 4 / 12))
    assert scores.boundary_recall == 0
    assert ps.evaluate_clusters(superpixels, truth).boundary_recall == 1


def test_noise_variance_is_that_of_the_quietest_blocks():
    amplitudes = np.arange(1, 201).reshape(10, 20)
    image = np.kron(amplitudes, np.tile([[1, -1]], (8, 4)))
    assert ps.noise_variance(image) == (1 + 4) / 2
    assert ps.noise_variance(da.from_array(np.dstack([image, image, 2 * image]))) == 5
    with pytest.raises(ps.InputError, match="block=8"):
        ps.noise_variance(image[:5])


def test_background_variance(monkeypatch):
    monkeypatch.setattr("napari_pathseg.metrics.images.TILE", 16)
    image = np.random.default_rng(0).normal(size=(40, 50)) + np.arange(50)
    assert ps.background_variance(image, image > 30) == pytest.approx(image[image <= 30].var())
    with pytest.raises(ps.InputError, match="no background"):
        ps.background_variance(image, image > -99)


def test_two_maps_of_classes_are_not_two_objects_each(scene):
    with pytest.raises(ps.InputError, match="classes and not objects"):
        ps.evaluate_instances(scene.truth, scene.truth)
    assert ps.evaluate_instances(scene.truth, scene.truth, classes={1: 0, 2: 2}).tp == 4


def test_ignore_is_about_the_truth_alone():
    assert ps.evaluate_instances(TRUTH > 0, TRUTH, ignore=1).f1 == 1


def test_a_duplicate_outline_is_a_false_alarm():
    item = ps.Annotations.from_labels(TRUTH == 1).items[0]
    scores = ps.evaluate_instances(ps.Annotations((type(item)(item.geometry),) * 3), TRUTH)
    assert (scores.tp, scores.fp, scores.fn) == (1, 2, 2)
