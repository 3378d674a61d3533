import pickle

import dask.array as da
import numpy as np
import pytest
import scenes
import shapely
import zarr
from scenes import agreement
from scipy.spatial.distance import pdist

import napari_pathseg as ps


def test_two_strokes_segment_the_picture(result, scene):
    assert isinstance(result.labels, np.ndarray)
    assert agreement(result.labels, scene.truth) > 0.98
    assert result.probabilities.shape == (*scene.truth.shape, 2)
    assert result.probabilities.sum(axis=-1) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(result.probabilities.argmax(axis=-1) + 1, result.labels)
    lead = np.abs(result.probabilities[..., 0] - result.probabilities[..., 1])
    assert result.uncertainty == pytest.approx(1 - lead, abs=1e-5)
    assert "Nuclei" in repr(result)


def test_labels_are_the_scribbles_own_values_and_never_change(scene):
    scribbles = np.array([0, 7, 70_000])[scene.scribbles]
    scribbles[90, 5] = 70_000  # Plainly wrong, and still the user's.
    before = scribbles.copy()
    labels = ps.self_train(scene.image, scribbles).labels
    assert np.unique(labels).tolist() == [7, 70_000]
    assert np.array_equal(labels[scribbles > 0], scribbles[scribbles > 0])
    assert np.array_equal(scribbles, before)


FORMS = {
    "again": lambda rgb: rgb,
    "rgba": lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
    "16 bits": lambda rgb: rgb * np.uint16(257),
    "12 bits": lambda rgb: np.rint(rgb * (4095 / 255)).astype(np.uint16),
    "12 bits, shifted": lambda rgb: rgb * np.uint16(16),
    "float to 1": lambda rgb: rgb / 255,
    "float to 255": lambda rgb: rgb.astype(np.float32),
    "dask": lambda rgb: da.from_array(rgb, chunks=40),
    "zarr": zarr.array,
    "fortran order": np.asfortranarray,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_the_same_result(result, scene, form):
    image = FORMS[form](scene.image)
    assert np.array_equal(ps.self_train(image, scene.scribbles).labels, result.labels)
    expected = result.model.predict(scene.image).labels
    assert np.array_equal(result.model.predict(image).labels, expected)


def test_a_result_can_go_to_another_process(result):
    assert np.array_equal(pickle.loads(pickle.dumps(result)).labels, result.labels)


def test_channels_first(result, scene):
    labels = ps.self_train(np.moveaxis(scene.image, -1, 0), scene.scribbles, channel_axis=0).labels
    assert np.array_equal(labels, result.labels)


@pytest.mark.parametrize("n_channels", [2, 4, 24])
def test_one_dim_channel_among_noisy_ones_is_found(n_channels):
    scene = scenes.fluorescence(n_channels)
    labels = ps.self_train(scene.image, scene.scribbles, channel_axis=-1).labels
    assert agreement(labels, scene.truth) > 0.96


def test_the_scale_follows_the_marks(result):
    scene = scenes.textures()
    coarse = ps.self_train(scene.image, scene.scribbles)
    assert coarse.model.scale > result.model.scale
    assert agreement(coarse.labels, scene.truth) > 0.95
    assert ps.self_train(scene.image, scene.scribbles, scale=16).model.scale == 16


def test_scale_one_finds_lines_one_pixel_wide():
    truth = np.ones((60, 80), np.uint8)
    truth[:, 3::11] = 2
    clicks = {1: [(10, 8), (30, 20), (40, 26)], 2: [(10, 3), (40, 14)]}
    assert agreement(ps.self_train(truth * 100, clicks, scale=1).labels, truth) > 0.98


@pytest.mark.parametrize("classifier", ["ridge", "bayes", "knn"])
def test_each_member_works_alone(result, scene, classifier):
    alone = ps.self_train(scene.image, scene.scribbles, classifier=classifier)
    assert agreement(alone.labels, scene.truth) > 0.9
    assert not np.array_equal(alone.probabilities, result.probabilities)


def test_many_classes_from_one_click_each():
    truth = np.kron(np.arange(1, 13).reshape(3, 4), np.ones((40, 40), int))
    colours = np.random.default_rng(3).integers(0, 256, (13, 3), dtype=np.uint8)
    clicks = {n + 1: (n // 4 * 40 + 20, n % 4 * 40 + 20) for n in range(12)}
    assert agreement(ps.self_train(colours[truth], clicks).labels, truth) > 0.93


def test_rounds_stop_when_the_labels_settle(scene):
    assert ps.self_train(scene.image, scene.scribbles, rounds=0).model.rounds == 0
    assert 0 < ps.self_train(scene.image, scene.scribbles, rounds=50).model.rounds < 10


def test_a_trainer_forgets_earlier_marks(result, scene):
    trainer = ps.SelfTrainer(scene.image)
    trainer.fit(scene.truth)
    assert np.array_equal(trainer.fit(scene.scribbles).probabilities, result.probabilities)


def test_suggestions_are_unmarked_apart_and_find_what_is_new(scene):
    image = scene.image.copy()
    image[60:90, 50:76] = (170, 115, 175)
    places = ps.self_train(image, scene.scribbles).suggestions
    assert places.shape == (20, 2)
    assert not scene.scribbles[tuple(places.T)].any()
    assert pdist(places).min() > 10
    assert (image[tuple(places[:3].T)] == (170, 115, 175)).all(axis=1).any()


def test_areas(scene):
    scribbles = scene.scribbles.copy()
    image = scene.image.copy()
    image[80:], scribbles[90, 10:50] = 255, 3
    result = ps.self_train(image, scribbles, pixel_size_um=0.5, class_names=["a", "b", "ignore"])
    counts = np.bincount(result.labels.ravel())[1:]
    assert result.areas["area_um2"].tolist() == (counts / 4).tolist()
    assert result.areas["share"].tolist()[:2] == (counts[:2] / counts[:2].sum()).tolist()
    assert np.isnan(result.areas.loc[3, "share"])
    assert "area_um2" not in ps.self_train(image, scribbles).areas


@pytest.mark.parametrize(
    "region",
    [
        (2, 4, 50, 70),
        np.s_[2:50, 4:70],
        shapely.box(1.5, 3.5, 49.5, 69.5),
        np.array([(2, 4), (2, 69), (49, 69), (49, 4)]),
    ],
)
def test_a_region_is_all_that_is_labelled(scene, region):
    result = ps.self_train(scene.image, scene.scribbles, region=region)
    inside = np.zeros(scene.truth.shape, bool)
    inside[2:50, 4:70] = True
    assert np.array_equal(result.labels > 0, inside)
    assert agreement(result.labels[inside], scene.truth[inside]) > 0.97
    assert inside[tuple(result.suggestions.T)].all()


def test_a_coarser_resolution_still_gives_full_size(scene):
    image, truth, scribbles = (part.repeat(3, 0).repeat(3, 1) for part in scene)
    result = ps.self_train(image, scribbles, pixel_size_um=0.25, resolution_um=0.75)
    assert result.model.pixel_size_um == 0.75
    assert agreement(result.labels, truth) > 0.98


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (3, 3), (2, 300), (7, 5)])
@pytest.mark.parametrize("scale", [None, 32])
def test_images_smaller_than_a_filter(shape, scale):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    scribbles = np.zeros(shape, int)
    scribbles[0, 0], scribbles[-1, -1] = 1, 2
    result = ps.self_train(image, scribbles, scale=scale)
    assert np.isin(result.labels, (1, 2)).all()
    assert np.isfinite(result.probabilities).all()
    assert result.suggestions.shape[1] == 2
    assert result.model.predict(image[:1, :1]).labels.shape == (1, 1)
