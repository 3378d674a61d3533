import numpy as np
import pytest
import torch
from fundus import dice
from skimage.measure import label

import napari_pathseg as ps
from napari_pathseg.vessels import crf
from napari_pathseg.vessels.crf import MeanField

RANDOM = np.random.default_rng(0)
SHAPE = np.hypot(*(np.indices((90, 120)) - np.array([45, 50])[:, None, None])) < 28
SHAPE[43:47, 70:115] = True
IMAGE = (60 + 120 * SHAPE + RANDOM.normal(0, 8, SHAPE.shape)).astype(np.uint8)
FLIPPED = SHAPE ^ (RANDOM.random(SHAPE.shape) < 0.15)


@pytest.mark.parametrize("speckled", [np.where(FLIPPED, 0.8, 0.2), FLIPPED], ids=["soft", "hard"])
def test_it_cleans_a_speckled_shape_and_keeps_its_thin_arm(speckled):
    refined = ps.dense_crf(speckled, IMAGE)
    assert refined.dtype == np.float32
    assert dice(FLIPPED, SHAPE) < 0.8
    assert dice(refined > 0.5, SHAPE) > 0.98
    assert (refined[43:47, 80:112] > 0.5).mean() > 0.85
    assert label(refined > 0.5).max() < label(FLIPPED).max() / 20


def test_inference_equals_a_sum_over_all_pairs():
    size, widths, grey_width = 9, (1.0, 2.0, 2.5), 0.3
    field = MeanField(widths, grey_width, iterations=2).requires_grad_(False)
    field.pulls[:] = torch.tensor([[0.5, 1.0, 2.0], [1.5, 0.2, 3.0]])
    unary, grey = RANDOM.normal(0, 1, size**2), RANDOM.uniform(0.25, 0.75, size**2)
    places = np.indices((size, size)).reshape(2, -1).T
    apart = np.abs(places[:, None] - places)
    kernels = []
    for width in widths:
        total = np.exp(-((np.arange(-5, 6) / width) ** 2) / 2).sum() ** 2
        near = np.exp(-(apart**2).sum(-1) / (2 * width**2)) * (apart.max(-1) <= 5) / total
        kernels.append(near * (1 - np.eye(size**2)))
    kernels[2] *= np.exp(-((grey[:, None] - grey) ** 2) / (2 * grey_width**2))
    against, towards = np.einsum("lk,kij->lij", field.pulls.numpy(), kernels)
    logits = unary
    for _ in range(2):
        belief = 1 / (1 + np.exp(-logits))
        logits = unary + towards @ belief - against @ (1 - belief)
    found = field(*(torch.tensor(each).float().view(1, 1, size, size) for each in (unary, grey)))
    np.testing.assert_allclose(found.flatten(), logits, atol=0.02)


def test_every_parameter_learns_through_the_inference():
    field = MeanField()
    field(torch.randn(1, 1, 20, 20), torch.rand(1, 1, 20, 20)).square().sum().backward()
    assert all((each.grad != 0).all() for each in field.parameters())


def test_tiles_and_planes_change_nothing(monkeypatch):
    speckled = np.where(FLIPPED, 0.7, 0.3)
    whole = ps.dense_crf(speckled, IMAGE, iterations=1)
    monkeypatch.setattr(crf, "_TILE", 1)
    stack = ps.as_image(np.stack([IMAGE] * 2), axes="ZYX")
    np.testing.assert_allclose(
        ps.dense_crf(np.stack([speckled] * 2), stack, iterations=1)[1], whole, atol=5e-3
    )


def test_a_single_pixel_has_no_neighbours():
    assert ps.dense_crf([[0.7]], np.zeros((1, 1))).item() == pytest.approx(0.7, abs=1e-4)


@pytest.mark.parametrize(
    ("probability", "message"),
    [
        (np.zeros((90, 121)), r"\(90, 121\).*\(90, 120\)"),
        (np.full((90, 120), np.nan), "NaN"),
        (SHAPE * 255, "0 to 255"),
    ],
)
def test_bad_probabilities(probability, message):
    with pytest.raises(ps.InputError, match=message):
        ps.dense_crf(probability, IMAGE)
