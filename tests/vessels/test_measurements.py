"""Measurements of drawn shapes whose answers are known."""

import math

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.layers import Labels, Points
from PIL import Image
from scipy import ndimage
from skimage import draw, morphology

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.vessels.measurements import MEASUREMENTS_KIND, from_tree, measure_vessels
from napari_pathseg.vessels.skeleton import thinned

ROWS, COLUMNS = np.mgrid[-100:101, -100:101]
RADII = np.hypot(ROWS, COLUMNS)
ANGLES = (0, 3, 10, 22.5, 30, 45, 67, 90, 120, 135)


def bar(degrees, width, start=-80, stop=80):
    """A bar through the centre, a little off the grid so that no pixel lies on its edge."""
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    along = (ROWS - 0.3) * sine + (COLUMNS - 0.1) * cosine
    across = (ROWS - 0.3) * cosine - (COLUMNS - 0.1) * sine
    return (along >= start) & (along < stop) & (abs(across) < width / 2)


def fork(degrees=40, trunk=9, branch=5):
    return bar(190, trunk, 0) | bar(10 + degrees, branch, 0) | bar(10 - degrees, branch, 0)


def summary(mask, **options):
    return measure_vessels(mask, **options).summary.iloc[0]


@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 12, 21])
def test_a_bar_has_its_length_and_calibre_at_any_angle(width):
    for degrees in ANGLES:
        mask = bar(degrees, width)
        found = summary(mask)
        assert (found.segments, found.branch_points) == (1, 0)
        assert found.length_px == pytest.approx(160, rel=0.015)
        # On the grid's diagonal, the width as drawn is a multiple of 0.71.
        assert found.calibre_px == pytest.approx(max(mask.sum() / 160, 1), abs=0.25)
        assert 1 <= found.tortuosity < 1.005
        assert found.fractal_dimension == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("width", [1, 2, 5, 6])
def test_a_level_bar_is_measured_from_edge_to_edge(width):
    mask = np.zeros((30, 120), bool)
    mask[10 : 10 + width, 10:110] = True
    result = measure_vessels(mask)
    segment = result.segments.loc[0]
    assert (segment.length_px, segment.calibre_px) == pytest.approx((100, width), rel=0.002)
    assert (segment.start_column, segment.end_column) == pytest.approx((9.5, 109.5), abs=0.05)
    assert result.centrelines[0][:, 0] == pytest.approx(9.5 + width / 2, abs=0.6)
    assert result.summary.density[0] == mask.mean()


@pytest.mark.parametrize("end", [(0, 100), (20, 100), (60, 100), (100, 100), (100, 30)])
def test_a_drawn_line_is_one_pixel_wide(end):
    mask = np.zeros((101, 101), bool)
    mask[draw.line(0, 0, *end)] = True
    found = summary(mask)
    assert found.calibre_px == pytest.approx(1, abs=0.1)
    assert found.length_px == pytest.approx(math.hypot(*end) + 1, rel=0.01)


def test_a_tapering_vessel_has_its_mean_calibre():
    mask = (abs(ROWS - 0.3) < 4 + COLUMNS / 40) & (abs(COLUMNS) <= 80)
    assert summary(mask).calibre_px == pytest.approx(8, abs=0.3)


@pytest.mark.parametrize("width", [1, 3, 6, 11])
def test_a_semicircle_and_a_ring(width):
    ring = abs(RADII - 80) < width / 2
    assert summary(ring & (ROWS > 0)).tortuosity == pytest.approx(math.pi / 2, rel=0.015)
    found = summary(ring)
    assert (found.segments, found.branch_points) == (1, 0)
    assert found.length_px == pytest.approx(160 * math.pi, rel=0.005)
    assert math.isnan(found.tortuosity)


def test_a_loop_on_a_stalk_is_left_out_of_the_mean_tortuosity():
    result = measure_vessels((abs(RADII - 30) < 2) | bar(0, 4, 30, 95))
    assert result.segments.tortuosity.isna().sum() == 1
    assert result.summary.tortuosity[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("degrees", [20, 40, 60])
def test_a_fork_has_one_branch_point_which_inflates_no_calibre(degrees):
    result = measure_vessels(fork(degrees))
    assert result.branch_points.shape == (1, 2)
    assert sorted(result.segments.calibre_px) == pytest.approx([5, 5, 9], abs=0.2)
    for line in result.centrelines:
        assert (line[[0, -1]] == result.branch_points).all(axis=1).any()
    lengths, calibres = result.segments.length_px, result.segments.calibre_px
    assert result.summary.calibre_px[0] == pytest.approx(np.average(calibres, weights=lengths))


@pytest.mark.parametrize("between", [30, 45, 60, 90])
@pytest.mark.parametrize("width", [1, 3, 8])
def test_a_crossing_is_one_branch_point(width, between):
    for degrees in (0, 17, 45):
        result = measure_vessels(bar(degrees, width) | bar(degrees + between, width))
        assert len(result.segments) == 4
        assert result.branch_points == pytest.approx(np.array([[100, 100]]), abs=3)
        assert result.summary.length_px[0] == pytest.approx(320, rel=0.015)


def test_side_branches_close_together_stay_apart():
    mask = np.zeros((100, 200), bool)
    mask[47:53, 10:190] = True
    for column in range(40, 160, 20):
        mask[35:50, column : column + 2] = True
    found = summary(mask)
    assert (found.branch_points, found.segments) == (6, 13)


@pytest.mark.parametrize("width", [5, 9, 15])
def test_ragged_edges_and_pinholes_make_no_branches(width):
    random = np.random.default_rng(0)
    for degrees in (0, 20, 45, 70):
        edges = bar(degrees, width + 2) & ~bar(degrees, width - 2)
        mask = bar(degrees, width) ^ (edges & (random.random(RADII.shape) < 0.25))
        mask &= ~(bar(degrees, width - 4) & (random.random(RADII.shape) < 0.05))
        found = summary(mask)
        assert (found.segments, found.branch_points) == (1, 0)
        assert found.length_px == pytest.approx(160, rel=0.025)
        assert found.calibre_px == pytest.approx(width, abs=0.4)


def test_a_light_reflex_is_filled_but_a_gap_between_vessels_is_not():
    mask = bar(20, 12) & ~bar(20, 2, -20, 20)
    found = summary(mask)
    assert (found.segments, found.vessel_area_px2) == (1, mask.sum())
    assert found.calibre_px == pytest.approx(12, abs=0.1)
    assert summary(bar(20, 12) & ~bar(20, 6, -40, 40)).branch_points == 2


def test_the_fractal_dimension_of_a_sierpinski_triangle():
    numbers = np.arange(256)
    triangle = (numbers[:, None] & numbers) == 0
    assert summary(triangle).fractal_dimension == pytest.approx(math.log2(3), abs=0.04)


def test_thinning_agrees_with_scikit_image():
    blobs = np.pad(ndimage.gaussian_filter(np.random.default_rng(0).random((90, 90)), 2) > 0.5, 1)
    np.testing.assert_array_equal(thinned(blobs), morphology.thin(blobs))


def test_a_margin_changes_nothing():
    mask = fork()[70:140, 50:160]  # Its vessels run off the picture.
    margin = [(13, 40), (7, 0)]
    plain = measure_vessels(mask)
    padded = measure_vessels(np.pad(mask, margin), fov=np.pad(np.ones_like(mask), margin))
    pd.testing.assert_frame_equal(plain.summary, padded.summary)
    assert padded.branch_points - plain.branch_points == pytest.approx(np.array([[13, 7]]))


def test_only_vessels_in_the_field_of_view_count():
    mask, fov = bar(0, 4), RADII < 50
    found = summary(mask, fov=fov)
    assert found.length_px == pytest.approx(100, abs=1.5)
    assert found.density == (mask & fov).sum() / fov.sum()


@pytest.mark.parametrize(
    "mask",
    [np.zeros((9, 9)), np.pad([[1]], 4), [[1]], [[0]], np.eye(2), np.eye(3), np.ones((40, 40))],
)
def test_a_mask_without_lines_has_the_same_columns(mask):
    result, usual = measure_vessels(mask), measure_vessels(fork())
    assert result.summary.dtypes.equals(usual.summary.dtypes)
    assert result.segments.dtypes.equals(usual.segments.dtypes)
    assert (result.centrelines, result.branch_points.shape) == ((), (0, 2))
    assert result.summary.loc[0, ["density", "length_px"]].tolist() == [np.mean(mask), 0]


def test_a_full_oblong_is_one_vessel():
    found = summary(np.ones((30, 80), bool))
    assert (found.length_px, found.calibre_px) == pytest.approx((80, 30), abs=0.1)


@pytest.mark.parametrize("share", [0.2, 0.4, 0.6, 0.8])
def test_noise_gives_finite_measurements(share):
    for seed in range(5):
        result = measure_vessels(np.random.default_rng(seed).random((40, 40)) < share)
        assert np.isfinite(result.segments.drop(columns="tortuosity").to_numpy()).all()
        assert (result.segments.length_px > 0).all()


def test_a_pixel_size_scales_and_renames_the_columns():
    pixels, microns = measure_vessels(fork()), measure_vessels(fork(), pixel_size_um=2)
    assert (pixels.unit, microns.unit) == ("px", "µm")
    assert microns.summary.columns.tolist() == [c.replace("_px", "_um") for c in pixels.summary]
    ratios = microns.summary.to_numpy() / pixels.summary.to_numpy()
    assert ratios[0] == pytest.approx([1, 4, 4, 2, 2, 1, 1, 1, 1])
    assert microns.segments.calibre_um.equals(2 * pixels.segments.calibre_px)
    assert microns.segments.end_row.equals(pixels.segments.end_row)
    assert "length_um" in repr(microns)


def test_every_kind_of_source_gives_the_same(tmp_path):
    mask = fork()
    Image.fromarray(mask * np.uint8(255)).save(tmp_path / "mask.png")
    painted = Labels(mask * np.arange(1, 202))
    sources = [mask * 1.0, mask * 255, mask[None], da.from_array(mask), tmp_path / "mask.png"]
    for source in [*sources, np.asfortranarray(mask), painted]:
        assert summary(source).equals(summary(mask))
        assert summary(np.ones_like(mask), fov=source).density == 1


def test_the_pixel_size_comes_from_the_layer_or_the_file(tmp_path):
    mask = fork().astype(np.uint8)
    sizes = {"PhysicalSizeX": 3.0, "PhysicalSizeY": 3.0}
    tifffile.imwrite(tmp_path / "mask.ome.tif", mask, metadata=sizes)
    layer = Labels(mask, scale=(0.004, 0.004), units=("mm", "mm"))
    assert measure_vessels(tmp_path / "mask.ome.tif").pixel_size_um == 3
    assert measure_vessels(layer).pixel_size_um == pytest.approx(4)
    assert measure_vessels(layer, pixel_size_um=7).pixel_size_um == 7
    assert measure_vessels(Labels(mask, scale=(4, 4))).unit == "px"


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (np.full((5, 5), np.nan), {}, "mask holds NaN"),
        (np.full((5, 5), 0.7), {}, "probability map.*Threshold"),
        (np.arange(256, dtype=np.uint8).reshape(16, 16), {}, "probability map.*Threshold"),
        (-np.eye(5), {}, "negative"),
        (np.ones((3, 5, 5)), {}, r"\(3, 5, 5\).*one plane"),
        (np.ones((0, 5)), {}, r"\(0, 5\)"),
        (None, {}, "must be an array"),
        (np.eye(5), {"fov": np.eye(6)}, r"\(5, 5\).*\(6, 6\)"),
        (np.eye(5), {"fov": np.zeros((5, 5))}, "field of view is empty"),
        *((np.eye(5), {"pixel_size_um": bad}, "pixel_size_um") for bad in (0, -1, np.nan, "2")),
    ],
)
def test_bad_input_is_explained(mask, options, message):
    with pytest.raises(InputError, match=message):
        measure_vessels(mask, **options)


def test_points_are_not_a_mask():
    with pytest.raises(InputError, match="Convert it to labels"):
        measure_vessels(Points([[1, 2]]))


@pytest.mark.parametrize("mask", [fork(), abs(RADII - 30) < 2, np.zeros((5, 5))])
def test_a_saved_result_comes_back_whole(mask, tmp_path):
    result = measure_vessels(mask, pixel_size_um=2.5)
    result.save(tmp_path / "eye.pathseg")
    loaded = container.read(tmp_path / "eye.pathseg", {MEASUREMENTS_KIND: from_tree})
    pd.testing.assert_frame_equal(loaded.summary, result.summary)
    pd.testing.assert_frame_equal(loaded.segments, result.segments)
    np.testing.assert_equal(loaded.centrelines, result.centrelines)
    np.testing.assert_equal(loaded.branch_points, result.branch_points)
    assert (loaded.unit, loaded.segments.index.name) == ("µm", "segment")
