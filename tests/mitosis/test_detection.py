import cv2
import dask.array as da
import numpy as np
import pytest
import skimage.data
import tifffile
from sections import FIGURES, section

import napari_pathseg as ps
from benchmarks.mitosis_data import labelled_images, other_labs
from napari_pathseg.mitosis.inference import Predictor

BUNDLED = ps.MitosisModel.bundled_file()


def detect(image, size=0.25, **options):
    return ps.detect_mitoses(image, pixel_size_um=size, **options)


def assert_same(result, expected):
    assert len(result.table) == len(expected.table) > 0
    one, other = (
        each.table.round(1).sort_values(["row", "column"]).index for each in (result, expected)
    )
    one, other = result.table.loc[one], expected.table.loc[other]
    np.testing.assert_allclose(one[["row", "column"]], other[["row", "column"]], atol=0.5)
    np.testing.assert_allclose(one["score"], other["score"], atol=0.03)
    assert result.tissue_mm2 == pytest.approx(expected.tissue_mm2)


@pytest.fixture(scope="module")
def found():
    return detect(section())


def best(result, scale=1):
    return (result.table[["row", "column"]].to_numpy()[: len(FIGURES)] + 0.5) * scale - 0.5


def test_the_drawn_figures_score_highest(found):
    assert ps.evaluate_detections(best(found), FIGURES, radius=10).f1 == 1
    assert 0 < found.count <= len(FIGURES)
    assert found.count_per_mm2 == pytest.approx(found.count / (0.128 * 0.18))
    assert found.hotspot.score is None


@pytest.mark.parametrize("size", [0.12, 0.227, 0.35, 0.5])
def test_any_magnification_gives_the_same_places_and_area(found, size):
    zoom = 0.25 / size
    result = detect(
        cv2.resize(section(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), size
    )
    assert ps.evaluate_detections(best(result, 1 / zoom), FIGURES, radius=10).f1 == 1
    assert result.tissue_mm2 == pytest.approx(found.tissue_mm2, rel=0.01)


@pytest.mark.parametrize("candidates", ["blue_ratio", "both"])
def test_the_blue_ratio_gives_candidates_too(found, candidates):
    result = detect(section(), candidates=candidates)
    assert ps.evaluate_detections(best(result), FIGURES, radius=16).f1 == 1
    assert not np.array_equal(result.candidates, found.candidates)


@pytest.mark.parametrize(
    "form",
    [
        lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: rgb.astype(np.uint16) << 4,
        lambda rgb: rgb / 255,
        lambda rgb: da.from_array(rgb, (200, 200, 3)),
    ],
)
def test_every_form_of_a_picture_gives_the_same(found, form):
    assert detect(form(section())).table.equals(found.table)


@pytest.mark.parametrize("size", [0.25, 0.227, 0.31])
def test_tiles_lose_and_double_nothing(shrink_memory, size):
    whole = detect(section(), size)
    shrink_memory()
    tiled = detect(da.from_array(section(), (200, 200, 3)), size)
    assert_same(tiled, whole)
    assert np.abs(tiled.findings.first_stage - whole.findings.first_stage.astype(int)).max() < 12


def test_a_region_gives_the_same_cells_as_cutting_the_result_down(found):
    triangle = [(0, 30), (500, 30), (200, 700)]
    assert_same(detect(section(), region=triangle), found.within(triangle))


def test_glass_is_skipped_and_is_not_counted_as_tissue(found, shrink_memory, tmp_path, monkeypatch):
    picture = np.full((1600, 2400, 3), (236, 232, 238), np.uint8)
    picture[800:1312, 1600:2320] = section()
    with tifffile.TiffWriter(tmp_path / "slide.tif") as tiff:
        options = {"tile": (256, 256), "resolution": (4e4, 4e4), "resolutionunit": "centimeter"}
        tiff.write(picture, subifds=1, **options)
        tiff.write(picture[::8, ::8], subfiletype=1, **options)
    shrink_memory()
    find, seen = Predictor.find, []
    monkeypatch.setattr(
        Predictor, "find", lambda *given: seen.append(given[1].size) or find(*given)
    )
    result = ps.detect_mitoses(tmp_path / "slide.tif")
    assert result.tissue_mm2 == pytest.approx(found.tissue_mm2, rel=0.02)
    assert ps.evaluate_detections(best(result) - (800, 1600), FIGURES, radius=10).f1 == 1
    skipping = sum(seen)
    ps.detect_mitoses(tmp_path / "slide.tif", region=(800, 1600, 1312, 2320), tissue=False)
    assert skipping < 1.5 * (sum(seen) - skipping)


@pytest.mark.parametrize("value", [0, 128, 255, (225, 210, 175)])
def test_a_blank_picture_has_no_tissue_and_no_count(value):
    result = detect(np.full((203, 301, 3), value, np.uint8))
    assert (result.points.shape, result.tissue_mm2, result.hotspot) == ((0, 2), 0, None)
    assert np.isnan(result.count_per_mm2)
    assert result.summary.loc[0, "score_is"] == "withheld"


@pytest.mark.parametrize("shape", [(1, 1), (3, 90), (40, 17)])
def test_tiny_pictures_work(shape):
    assert detect(section()[200 : 200 + shape[0], : shape[1]]).points.shape == (0, 2)


@pytest.mark.parametrize(
    ("image", "size", "cause"),
    [
        (section()[::4, ::4], 1.0, "too coarse"),
        (section()[..., 1], 0.25, "grey"),
        (section()[..., [1, 1, 1]], 0.25, "pink and purple"),
        (skimage.data.immunohistochemistry(), 0.5, "pink and purple"),
    ],
)
def test_unsuitable_images_run_only_if_the_user_insists_or_has_a_model(image, size, cause):
    with pytest.raises(ps.InputError, match=cause):
        detect(image, size)
    bundled = ps.load(BUNDLED)
    own = ps.MitosisModel(bundled.arrays | {"calibration": np.float32([0, 1, 0])}, {})
    assert (
        detect(image, size, force=True).tissue_mm2 == detect(image, size, model=own).tissue_mm2 > 0
    )


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (section(), {"size": None}, "40x.*20x"),
        (section(), {"size": 0.00025e2}, "finer than any scan"),
        (section(), {"size": 40, "force": True}, "far too coarse"),
        (section(), {"resolution_um": 2}, "too coarse"),
        (np.stack([section()] * 2), {}, "stack"),
        (np.ones((9, 9, 5)), {"channel_axis": -1}, "5 channels"),
        (np.full((9, 9, 3), np.nan), {}, "NaN"),
        (section(), {"model": ps.VesselModel.bundled_file()}, "'vessels', not for 'mitosis'"),
        (section(), {"score_1_up_to": 9}, "must be lower"),
        (da.zeros((900_000, 900_000, 3), dtype="u1", chunks=30_000), {}, "limit"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(ps.InputError, match=cause):
        detect(image, **options)


def test_cancel_stops_between_tiles(shrink_memory):
    shrink_memory()
    monitor = ps.Monitor(lambda step, fraction: monitor.cancel())
    with ps.watching(monitor), pytest.raises(ps.Cancelled):
        detect(section())


def test_the_bundled_model_is_small_and_matches_its_card():
    assert BUNDLED.stat().st_size < 12e6
    assert ps.load(BUNDLED).fingerprint in BUNDLED.with_suffix(".md").read_text("utf-8")


def test_accuracy_on_the_validation_slides(data):
    scores = [
        ps.evaluate_detections(ps.detect_mitoses(image).points, marks["mitoses"], radius=33)
        for image, _, marks in labelled_images(data, "val")
    ]
    hits = sum(each.tp for each in scores)
    assert 2 * hits / (2 * hits + sum(each.fp + each.fn for each in scores)) > 0.7


def test_no_laboratory_s_h_and_e_is_refused(data):
    for field in other_labs(data, held_out=False):
        assert detect(field.picture[:400, :400]).tissue_mm2 > 0.006
