import pickle
from pathlib import Path

import cv2
import dask.array as da
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import safetensors.numpy
import skimage.data
import torch
from fundus import dice, eye

import napari_pathseg as ps
from napari_pathseg.nn import devices, weights

BUNDLED = ps.VesselModel.bundled_file()

EYE = eye()
METHODS = pytest.mark.parametrize("method", ["network", "hessian"])


@pytest.fixture(scope="module")
def found():
    return ps.segment_vessels(EYE.image)


@METHODS
def test_drawn_vessels_are_found_and_the_rim_is_not(method):
    result = ps.segment_vessels(EYE.image, method=method)
    assert result.mask.dtype == result.fov.dtype == bool
    assert result.probability.dtype == np.float32
    assert dice(result.mask, EYE.vessels) > 0.8
    assert not result.probability[~result.fov].any()
    beside = cv2.dilate(EYE.vessels.view("u1"), np.ones((7, 7), "u1")).view(bool)
    assert np.count_nonzero(result.mask & ~beside) < 0.02 * EYE.vessels.sum()


@pytest.mark.parametrize(
    "form",
    [
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) << 4,
        lambda image: image / 255,
        lambda image: image.astype(np.float32),
        lambda image: da.from_array(image, chunks=100),
        lambda image: ps.as_image(np.moveaxis(image, -1, 0), channel_axis=0),
        np.asfortranarray,
    ],
)
def test_every_form_of_a_picture_gives_the_same(form, found):
    np.testing.assert_array_equal(
        ps.segment_vessels(form(EYE.image)).probability, found.probability
    )


@METHODS
@pytest.mark.parametrize("grey", [EYE.image[..., 1], (130 - EYE.image[..., 1]) * EYE.field])
def test_grey_pictures_with_dark_or_bright_vessels(grey, method):
    assert dice(ps.segment_vessels(grey, method=method).mask, EYE.vessels) > 0.75


@METHODS
@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (64, 80, 3), (500, 500)])
@pytest.mark.parametrize("level", [0, 140])
def test_a_blank_picture_has_no_vessels(shape, level, method):
    result = ps.segment_vessels(np.full(shape, level, np.uint8), method=method)
    assert result.fov.all()
    assert not result.mask.any()
    assert result.measure().summary.loc[0, "length_px"] == 0


@METHODS
def test_grain_and_shading_are_no_vessels(method):
    grain = np.random.default_rng(0).normal(120, 2, (400, 400, 3))
    shading = np.tile(np.linspace(20, 200, 400), (300, 1))
    for picture in (grain, shading):
        assert not ps.segment_vessels(picture.astype(np.uint8), method=method).mask.any()


def test_crisp_lines_on_a_flat_ground():
    lines = np.pad(eye(0, (600, 680), 270).vessels, [(0, 0), (0, 150)])
    picture = np.where(lines[..., None], [150, 60, 30], [180, 90, 40]).astype(np.uint8)
    mask = ps.segment_vessels(picture).mask
    assert dice(mask, lines) > 0.75
    assert not mask[:, -150:].any()


def test_an_angiogram_saved_in_colour():
    grey = (130 - EYE.image[..., 1]) * EYE.field
    tinted = (grey[..., None] * [0.8, 1, 0.9]).astype(np.uint8)
    tinted[4:10, 4:40, 0] = 255
    assert dice(ps.segment_vessels(tinted).mask, EYE.vessels) > 0.75


def test_a_crop_is_taken_whole():
    picture = cv2.resize(skimage.data.retina(), (600, 600), interpolation=cv2.INTER_AREA)
    window = np.s_[130:430, 100:450]
    crop = ps.segment_vessels(picture[window])
    assert crop.fov.all()
    assert dice(crop.mask, ps.segment_vessels(picture).mask[window]) > 0.85


def test_a_stack_is_done_plane_by_plane(found):
    result = ps.segment_vessels(np.stack([eye(1).image, EYE.image]))
    np.testing.assert_array_equal(result.mask[1], found.mask)
    pd.testing.assert_frame_equal(result.measure(1).summary, found.measure().summary)


def test_a_region_or_a_partial_field_keeps_the_scale(found):
    part = np.zeros_like(EYE.field)
    part[60:160, 90:200] = True
    in_region = ps.segment_vessels(EYE.image, region=(60, 90, 160, 200))
    np.testing.assert_array_equal(in_region.mask, found.mask & part)
    in_field = ps.segment_vessels(EYE.image, fov=part)
    np.testing.assert_array_equal(in_field.fov, part)
    assert dice(in_field.mask, in_region.mask) > 0.9


@pytest.mark.skipif(devices.precision() == torch.float32, reason="float32 is all there is")
def test_float32_agrees_with_the_processors_own_precision(found, monkeypatch):
    monkeypatch.setattr(devices, "precision", lambda: torch.float32)
    assert dice(ps.segment_vessels(EYE.image, model=ps.load(BUNDLED)).mask, found.mask) > 0.99


def test_the_crf_can_be_turned_off(found):
    assert 0.9 < dice(ps.segment_vessels(EYE.image, crf=False).mask, found.mask) < 1


def test_corrections_outlast_the_threshold(found):
    mask = found.mask.copy()
    mask[:, :120], mask[5:9, 200:230] = False, True
    lower = found.with_mask(mask).with_threshold(0.2)
    assert lower.mask[5:9, 200:230].all()
    assert not lower.mask[:, :118].any()
    assert lower.mask[:, 130:].sum() > mask[:, 130:].sum()
    widened = found.with_mask(cv2.dilate(found.labels, np.ones((3, 3), "u1")))
    assert dice(widened.with_threshold(0.99).mask, widened.mask) > 0.99
    assert found.with_mask(mask).with_mask(found.mask).corrections is None


def test_a_result_is_saved_whole(found, tmp_path):
    PIL.Image.fromarray(EYE.image).save(tmp_path / "œil.png")
    result = ps.segment_vessels(tmp_path / "œil.png", pixel_size_um=12, threshold=0.4)
    result = result.with_mask(np.triu(result.mask))
    result.save(tmp_path / "œil.vessels.pathseg")
    for loaded in ps.load(tmp_path / "œil.vessels.pathseg"), pickle.loads(pickle.dumps(result)):
        for name in ("mask", "probability", "fov", "corrections", "model", "settings"):
            np.testing.assert_array_equal(getattr(loaded, name), getattr(result, name))
        assert loaded.measure().unit == "µm"


def test_a_version_1_file_opens():
    result = ps.load(Path(__file__).parents[1] / "saved" / "v1.vessels.pathseg")
    assert result.source.image.shape == result.mask.shape == (60, 68)
    assert result.mask[2, 2:6].all()
    assert result.settings.threshold == 0.4


def test_the_evaluator_takes_a_result(found):
    table = ps.evaluate_segmentation(found, EYE.vessels, metrics=["dice"]).table
    assert table.loc[1, "dice"] == pytest.approx(dice(found.mask, EYE.vessels))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.full((40, 40), np.nan), {}, "NaN"),
        (np.zeros((40, 40, 5)), {"channel_axis": -1}, "5 channels"),
        (da.zeros((20_000, 20_000), dtype="u1"), {}, "limit"),
        (EYE.image, {"fov": np.ones((3, 4))}, r"\(300, 340\).*\(3, 4\)"),
        (EYE.image, {"fov": np.zeros((300, 340))}, "empty"),
        (EYE.image, {"region": (0, 0, 9, 9)}, "outside the field"),
        (EYE.image, {"method": "frangi"}, "network, hessian"),
        (EYE.image, {"method": "hessian", "model": BUNDLED}, "no model"),
        (EYE.image, {"model": 3}, "not a model for vessels"),
        (EYE.image, {"resolution_um": 5}, "pixel size"),
    ],
)
def test_bad_input(image, options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.segment_vessels(image, **options)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: weights.write(path, "mitosis", {}, {}), "'mitosis', not for 'vessels'"),
        (lambda path: safetensors.numpy.save_file({"a": np.ones(1)}, path), "task outside"),
        (lambda path: path.write_bytes(BUNDLED.read_bytes()[:9000]), "damaged"),
        (lambda path: torch.save({"a": torch.ones(1)}, path), "damaged"),
        (lambda path: ps.VesselModel({"a": np.ones(1)}, {}, True).save(path), "do not fit"),
    ],
)
def test_weights_that_are_not_for_vessels(write, message, tmp_path):
    write(tmp_path / "other.safetensors")
    with pytest.raises(ps.InputError, match=message):
        ps.segment_vessels(EYE.image, model=tmp_path / "other.safetensors")


def test_the_bundled_model_is_small_and_its_card_is_its_own():
    assert BUNDLED.stat().st_size < 3e6
    assert ps.load(BUNDLED).fingerprint in BUNDLED.with_suffix(".md").read_text("utf-8")


def test_accuracy_on_training_images_of_each_camera(data):
    index = pd.read_csv(data / "retina" / "index.csv").query("split == 'train'")
    for row in index.groupby("set").head(1).itertuples():
        truth = ps.read_mask(data / "retina" / row.truth) > 0
        assert dice(ps.segment_vessels(data / "retina" / row.image).mask, truth) > 0.7, row.image
