import numpy as np
import pytest
import skimage.data
from fundus import dice, eye

from napari_pathseg.vessels import rim
from napari_pathseg.vessels.field import find_field

EYE = eye()


def with_text(image):
    image = image.copy()
    image[6:16, 6:70:3] = 255
    return image


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: image[..., 1].copy(),
        lambda image: image // 5,
        lambda image: image / np.float32(255),
        lambda image: image + np.uint8(30),
        lambda image: np.where(EYE.field[..., None], image, np.uint8(255)),
        with_text,
        lambda image: (image[..., 1] * np.float32(12) + 2000) / 4095,
        lambda image: np.where(EYE.field[..., None], image, np.uint8(128)),
        lambda image: np.pad(image[1:-1, 1:-1], [(1, 1), (1, 1), (0, 0)], constant_values=255),
        lambda image: np.pad(image[9:-9, 9:-9], [(9, 9), (9, 9), (0, 0)], constant_values=60),
    ],
)
def test_the_field_is_found(change):
    assert dice(find_field(change(EYE.image)), EYE.field) > 0.99


def test_a_margin_that_is_blacker_than_the_surround():
    margin = [(500, 200), (300, 900)]
    found = find_field(np.pad(EYE.image + np.uint8(20), [*margin, (0, 0)]))
    assert dice(found, np.pad(EYE.field, margin)) > 0.99


@pytest.mark.parametrize(
    "change",
    [
        lambda values: np.hstack([values, values]),
        lambda values: values[:, 170:],
        lambda values: values[:150, :170],
    ],
    ids=["two eyes", "half", "quarter"],
)
def test_fields_of_other_shapes(change):
    assert dice(find_field(np.ascontiguousarray(change(EYE.image))), change(EYE.field)) > 0.98


def test_a_field_that_the_frame_cuts_reaches_the_frame():
    found = find_field(EYE.image[50:-50])
    assert dice(found, EYE.field[50:-50]) > 0.99
    assert found[0, 120:220].all()


def test_the_active_contour_takes_over_where_a_side_is_in_shadow(monkeypatch):
    light = np.clip(np.linspace(-0.4, 1.6, 340), 0.035, 1)[:, None]
    shaded = ((EYE.image - 6.0) * light + 6).round().astype(np.uint8)
    assert dice(find_field(shaded), EYE.field) > 0.98
    monkeypatch.setattr(rim, "_CLEAR_EDGE", -1)
    assert dice(find_field(shaded), EYE.field) < 0.95


@pytest.mark.parametrize(
    "picture",
    [
        EYE.image[80:220, 100:240],
        (EYE.vessels[80:220, 100:240] * np.uint8(200)),
        skimage.data.retina()[300:1000, 250:1100],
        skimage.data.immunohistochemistry(),
        np.zeros((90, 80), np.uint8),
        np.random.default_rng(0).integers(0, 255, (90, 80), np.uint8),
        np.ones((1, 1), np.float32),
    ],
    ids=["crop", "angiogram", "real crop", "tissue", "black", "noise", "one pixel"],
)
def test_a_picture_without_one_is_taken_whole(picture):
    assert find_field(np.ascontiguousarray(picture)).all()
