from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import skimage
import tifffile
from patchwork import COLOURS, COLUMNS, DISCS, PICTURE, QUARTERS, ROWS, disc, photographed

import napari_pathseg as ps
from napari_pathseg.cli.main import main


def ari(labels, truth):
    return ps.evaluate_clusters(labels, truth).ari


@pytest.fixture(scope="module")
def result():
    return ps.dpc_segment(PICTURE, pixel_size_um=0.5)


@pytest.mark.parametrize(("noise", "blur"), [(0, 0), (3, 1.5), (20, 0)])
@pytest.mark.parametrize(
    ("values", "truth"),
    [
        (COLOURS[DISCS], DISCS),
        (COLOURS[QUARTERS], QUARTERS),
        (50 * QUARTERS, QUARTERS),
        (COLOURS[2] + 0 * DISCS[..., None], 1 + 0 * DISCS),
        (120 + 0 * DISCS, 1 + 0 * DISCS),
    ],
    ids=["discs", "quarters", "grey", "flat", "flat grey"],
)
def test_the_regions_and_their_number_are_found(values, truth, noise, blur):
    found = ps.dpc_segment(photographed(values, noise, blur))
    assert found.regions.index.tolist() == np.unique(truth).tolist()
    assert ari(found.labels, truth) > 0.96


@pytest.mark.parametrize("kernel", ["cutoff", "knn"])
def test_the_other_kernels(kernel):
    assert ari(ps.dpc_segment(PICTURE, kernel=kernel).labels, DISCS) > 0.96


def test_small_true_features_outlast_the_noise():
    spots = disc(40, 40, 4) | disc(100, 60, 4) | disc(70, 160, 4)
    labels = ps.dpc_segment(photographed(COLOURS[1 + 2 * spots], 20)).labels
    assert skimage.measure.label(labels != labels[0, 0]).max() == 3
    assert (labels[spots] != labels[0, 0]).mean() > 0.9


def test_hot_pixels_do_not_flatten_the_rest():
    halves = np.random.default_rng(0).normal(1000 + 500 * (COLUMNS > 90), 30).astype(np.uint16)
    halves[20:23, 20:23] = halves[100, 150] = 60_000
    assert ari(ps.dpc_segment(halves).labels, COLUMNS > 90) > 0.97


def test_a_flat_picture_is_one_region_at_any_number():
    assert ps.dpc_segment(np.zeros((40, 40)), n_clusters=3).n_clusters == 1


def test_a_bright_marker_does_not_hide_a_dim_one():
    channels = np.random.default_rng(0).poisson(100, (*DISCS.shape, 5))
    channels[..., :2] += np.dstack([300 * (DISCS == 2), 20_000 * (DISCS == 3)])
    assert ari(ps.dpc_segment(channels.astype(np.uint16), channel_axis=-1).labels, DISCS) > 0.96


def test_specks_are_merged_and_every_cluster_stays():
    tissue = skimage.data.immunohistochemistry()
    merged, raw = (ps.dpc_segment(tissue, n_clusters=6, merge_specks=on) for on in (True, False))
    assert merged.regions["parts"].sum() < 0.85 * raw.regions["parts"].sum()
    assert np.unique(merged.labels).tolist() == [1, 2, 3, 4, 5, 6]
    np.testing.assert_array_equal(raw.labels, raw.peaks.labels[raw.superpixels - 1] + 1)


def test_texture_separates_what_colour_cannot():
    is_rough = COLUMNS > 100
    picture = photographed(128 + is_rough * np.random.default_rng(1).normal(0, 12, DISCS.shape), 1)
    assert ari(ps.dpc_segment(picture, n_clusters=2).labels, is_rough) > 0.85
    assert ari(ps.dpc_segment(picture, texture_weight=0, n_clusters=2).labels, is_rough) < 0.5


def test_position_separates_like_things():
    left, right = disc(75, 35, 25), disc(75, 165, 25)
    picture = photographed(COLOURS[1 + (left | right)])
    plain = ps.dpc_segment(picture).labels
    placed = ps.dpc_segment(picture, position_weight=1, n_clusters=3).labels
    assert plain[75, 35] == plain[75, 165]
    assert placed[75, 35] != placed[75, 165]


def test_the_table_agrees_with_scikit_image():
    truth = 1 + disc(60, 55, 38) + 2 * ((abs(ROWS - 90) < 40) & (abs(COLUMNS - 150) < 10))
    picture = photographed(COLOURS[truth])
    result = ps.dpc_segment(picture, pixel_size_um=0.5)
    for region in skimage.measure.regionprops(result.labels, picture):
        row = result.regions.loc[region.label]
        assert (row["pixels"], row["area_um2"], row["parts"]) == (region.area, region.area / 4, 1)
        np.testing.assert_allclose(row.filter(like="mean_"), region.intensity_mean, rtol=1e-5)
        np.testing.assert_allclose(row[["row", "column"]], region.centroid)
        assert row["eccentricity"] == pytest.approx(region.eccentricity, abs=0.01)
    assert result.regions.loc[result.labels[60, 55], "roundness"] == pytest.approx(1, abs=0.01)


def test_the_means_are_the_denoised_picture():
    noisy = photographed(COLOURS[DISCS] * 0.8, 20)
    means = ps.dpc_segment(noisy).means
    assert (means.shape, means.dtype) == (noisy.shape, noisy.dtype)
    assert np.abs(means - COLOURS[DISCS] * 0.8).mean() < 2


def test_another_number_keeps_the_superpixels_and_equals_a_new_run(result):
    two = result.with_clusters(2)
    assert two.mosaic is result.mosaic
    np.testing.assert_array_equal(two.labels, ps.dpc_segment(PICTURE, n_clusters=2).labels)
    assert two.with_clusters(None).n_clusters == 3
    assert result.with_centres(result.peaks.centres[[2]]).n_clusters == 2


def test_scribbles_teach_self_training(result):
    marks = result.scribbles()
    assert 0 < (marks > 0).mean() < 0.2
    np.testing.assert_array_equal(marks[marks > 0], result.labels[marks > 0])
    assert ari(ps.self_train(PICTURE, marks).labels, DISCS) > 0.9
    assert np.unique(result.scribbles([1, 3])).tolist() == [0, 1, 3]


def test_the_planes_of_a_stack_share_their_clusters():
    truth = np.stack([DISCS, DISCS[::-1], 1 + 0 * DISCS])
    assert ari(ps.dpc_segment(photographed(COLOURS[truth])).labels, truth) > 0.96


def test_a_slide_s_outputs_are_lazy(shrink_memory, tmp_path):
    shrink_memory()
    slide = da.from_array(PICTURE.repeat(4, 0).repeat(4, 1), chunks=200)
    ps.dpc_segment(slide, tissue=False).save(tmp_path / "slide.dpc.pathseg")
    result = ps.load(tmp_path / "slide.dpc.pathseg")
    assert isinstance(result.labels, da.Array)
    assert ari(result.labels[1::4, 1::4].compute(), DISCS) > 0.96
    assert result.regions["pixels"].sum() == 600 * 800
    assert result.means.compute().shape == slide.shape


def test_a_saved_result_is_whole(result, tmp_path):
    picked = result.with_centres(result.peaks.ranking[[2, 4]])
    picked.save(tmp_path / "a.dpc.pathseg")
    loaded = ps.load(tmp_path / "a.dpc.pathseg")
    for name in ("labels", "superpixels", "means"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(picked, name))
    pd.testing.assert_frame_equal(loaded.regions, picked.regions)
    np.testing.assert_array_equal(loaded.with_clusters(None).labels, result.labels)


def test_the_first_format_still_opens():
    loaded = ps.load(Path(__file__).parents[1] / "saved" / "v1.dpc.pathseg")
    assert ari(loaded.labels, DISCS[::3, ::3]) > 0.96
    assert len(loaded.with_clusters(2).regions) == 2


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda _: ps.dpc_segment(np.full((40, 40), np.nan)), "NaN"),
        (
            lambda _: ps.dpc_segment(PICTURE, n_superpixels=5, n_clusters=6),
            "superpixels, which is 5",
        ),
        (lambda result: result.with_centres([10**6]), "whole numbers from 0"),
        (lambda result: result.with_clusters(0), "out of range"),
        (lambda result: result.scribbles([7]), "no label 7"),
    ],
)
def test_bad_input_names_the_cause(result, action, message):
    with pytest.raises(ps.InputError, match=message):
        action(result)


def test_the_command_writes_each_output_and_goes_on_past_a_bad_file(result, tmp_path, capsys):
    PIL.Image.fromarray(PICTURE).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("no picture")
    out = tmp_path / "out"
    assert main(["superpixels", str(tmp_path), "--out", str(out)]) == 1
    assert "bad.png" in capsys.readouterr().err
    np.testing.assert_array_equal(tifffile.imread(out / "good.regions.tif"), result.labels)
    np.testing.assert_array_equal(tifffile.imread(out / "good.superpixels.tif"), result.superpixels)
    assert pd.read_csv(out / "regions.csv")["pixels"].tolist() == result.regions["pixels"].tolist()
    assert ps.load(out / "good.dpc.pathseg").n_clusters == 3
    assert PIL.Image.open(out / "good.regions.overlay.png").size == (200, 150)
