import dask.array as da
import numpy as np
import pytest
import skimage
from patchwork import COLOURS, DISCS, PICTURE, disc, photographed

import napari_pathseg as ps
from benchmarks import dpc as benchmark

TISSUE = skimage.data.immunohistochemistry()[:200, :300]


def assert_connected(labels, count):
    assert np.unique(labels[labels > 0]).tolist() == list(range(1, count + 1))
    assert skimage.measure.label(labels, connectivity=1).max() == count


@pytest.mark.parametrize("count", [1, 7, 200, 5000])
@pytest.mark.parametrize(
    "picture",
    [TISSUE, photographed(TISSUE, 40), TISSUE[..., 1], np.zeros((90, 70), np.uint8)],
    ids=["colour", "noisy", "grey", "flat"],
)
def test_they_are_connected_and_as_many_as_asked(picture, count):
    assert_connected(ps.superpixels(picture, n_superpixels=count), count)


@pytest.mark.parametrize(
    ("shape", "count"), [((1, 1), 1), ((1, 300), 9), ((300, 2), 40), ((5, 5), 25), ((9, 11), 90)]
)
def test_tiny_and_thin_pictures(shape, count):
    picture = np.random.default_rng(0).integers(255, size=shape, dtype=np.uint8)
    assert_connected(ps.superpixels(picture, n_superpixels=count), count)


def test_they_follow_edges_through_noise():
    labels = ps.superpixels(photographed(COLOURS[DISCS] * 0.3 + 100, 20), n_superpixels=100)
    assert ps.evaluate_clusters(labels, DISCS).asa > 0.985


def test_an_edge_in_one_of_many_channels_is_followed():
    channels = np.random.default_rng(0).normal(500, 30, (12, *DISCS.shape))
    channels[7] += 300 * DISCS
    labels = ps.superpixels(channels.astype(np.uint16), n_superpixels=80, channel_axis=0)
    assert ps.evaluate_clusters(labels, DISCS).asa > 0.995


@pytest.mark.parametrize(
    "form",
    [
        PICTURE / 255,
        PICTURE.astype(np.uint16) * 257,
        np.dstack([PICTURE, np.full(DISCS.shape, 255, np.uint8)]),
        da.from_array(PICTURE, chunks=64),
        np.asfortranarray(PICTURE),
    ],
)
def test_every_form_of_a_picture_gives_the_same(form):
    np.testing.assert_array_equal(ps.superpixels(form), ps.superpixels(PICTURE))


def test_a_region_gets_them_all():
    outline = np.array([(10, 10), (10, 180), (140, 100)])
    labels = ps.superpixels(PICTURE, n_superpixels=60, region=outline)
    assert_connected(labels, 60)
    assert labels[20, 100]
    assert not labels[disc(130, 20, 30)].any()


def test_a_region_of_more_parts_than_superpixels_gets_one_a_part():
    square = np.array([(0, 0), (0, 9), (9, 9), (9, 0)])
    boxes = [square + 25 * np.array(corner) for corner in np.ndindex(5, 5)]
    assert_connected(ps.superpixels(TISSUE, n_superpixels=20, region=boxes), 25)


def test_a_stack_is_numbered_on():
    labels = ps.superpixels(np.stack([PICTURE] * 3), n_superpixels=20)
    assert [(plane.min(), plane.max()) for plane in labels] == [(1, 20), (21, 40), (41, 60)]


def test_a_coarser_resolution_still_gives_the_full_size():
    labels = ps.superpixels(TISSUE, n_superpixels=50, downsample=2.5)
    assert labels.shape == TISSUE.shape[:2]
    assert_connected(labels, 50)


def test_more_superpixels_than_pixels_is_refused():
    with pytest.raises(ps.InputError, match="30 superpixels do not fit in 25 pixels"):
        ps.superpixels(np.zeros((5, 5), np.uint8), n_superpixels=30)


def test_the_public_pictures(data, monkeypatch):
    own = dict([next(iter(benchmark._superpixel_makers().items()))])
    monkeypatch.setattr(benchmark, "_superpixel_makers", lambda: own)
    assert (benchmark.superpixel_accuracy(data)["asa"] > (0.958, 0.948)).all()
