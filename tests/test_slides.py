"""The three algorithms on a slide, through the API and the command."""

import dask.array as da
import glass
import numpy as np
import pytest
import threadpoolctl
import tifffile
from scenes import agreement
from sections import FIGURES, section

import napari_pathseg as ps
from napari_pathseg.core.progress import Monitor, watching
from napari_pathseg.core.running import one_blas_thread, run_all

TRUTH = glass.drawn().truth
ON_TISSUE = TRUTH > 0


def at(labels, *places):
    return [int(labels[place]) for place in places]


def test_marks_far_apart_segment_the_tissue_lazily(slide):
    result = ps.self_train(slide, glass.CLICKS)
    assert isinstance(result.labels, da.Array)
    labels = np.asarray(result.labels)
    assert agreement(labels[ON_TISSUE], TRUTH[ON_TISSUE]) > 0.99
    assert labels[glass.LUMEN]
    assert not labels[glass.GLASS]
    assert result.areas["area_um2"].tolist() == np.bincount(labels.flat)[1:].tolist()
    assert [level.shape for level in result.levels] == [(900, 1200), (225, 300), (57, 75)]


def test_tiles_leave_no_seams(tmp_path, shrink_memory):
    image = glass.drawn().image
    model = ps.self_train(image, glass.CLICKS, scale=8).model
    whole = model.predict(image)
    labels, probabilities = whole.labels, whole.probabilities
    shrink_memory()
    tiled = model.predict(glass.written(tmp_path / "slide.tif", image), tissue=False)
    assert agreement(tiled.labels, labels) > 0.999
    assert np.abs(np.asarray(tiled.probabilities) - probabilities).max() < 0.01


def test_glass_that_is_marked_is_a_class_but_a_lumen_does_not_make_it_one(slide):
    on_glass = ps.self_train(slide, glass.CLICKS | {3: [(820, 60)]}).labels
    in_lumen = ps.self_train(slide, glass.CLICKS | {3: [glass.LUMEN]}).labels
    assert at(on_glass, glass.GLASS, glass.LUMEN) == [3, 3]
    assert at(in_lumen, glass.GLASS, (430, 340)) == [0, 3]


def test_a_faint_class_that_passed_for_glass_is_found_everywhere(tmp_path, shrink_memory):
    image = glass.drawn().image
    rows, columns = np.indices(glass.SHAPE)
    for row in (180, 740):
        haze = 12 * np.exp(-((rows - row) ** 2 + (columns - 1060) ** 2) / (2 * 60**2))
        image -= haze.astype(np.uint8)[..., np.newaxis]
    shrink_memory()
    slide = glass.written(tmp_path / "faint.tif", image)
    assert not ps.self_train(slide, glass.CLICKS).labels[740, 1060]
    result = ps.self_train(slide, glass.CLICKS | {3: [(180, 1060)]})
    assert at(result.labels, (740, 1060), (860, 400)) == [3, 0]
    result.model.save(saved := tmp_path / "a.selftrain.pathseg")
    assert np.array_equal(ps.load(saved).predict(slide).labels, result.labels)


def test_a_model_from_a_picture_finds_its_background_on_a_slide(slide):
    crop = ps.as_image(glass.drawn().image[500:750, 700:950], pixel_size_um=1)
    with_glass = ps.self_train(crop, {1: [(240, 240)], 2: [(50, 50)]}).model
    assert at(with_glass.predict(slide).labels, glass.GLASS, glass.PURPLE) == [1, 2]


def test_within_limits_the_result_and_not_the_marks(slide):
    part = ps.self_train(slide, glass.CLICKS, within=(300, 450, 400, 700))
    labels, whole = np.asarray(part.labels), np.asarray(ps.self_train(slide, glass.CLICKS).labels)
    assert np.count_nonzero(labels) == part.areas["pixels"].sum() == 100 * 250
    assert np.array_equal(labels[300:400, 450:700], whole[300:400, 450:700])
    assert len(part.suggestions)
    assert labels[tuple(part.suggestions.T)].all()


def test_clusters_mean_the_same_in_every_tile(slide):
    published = []
    with watching(Monitor(on_partial=published.append)):
        result = ps.dpc_segment(slide, resolution_um=1, n_clusters=3)
    labels, superpixels = np.asarray(result.labels), np.asarray(result.superpixels)
    assert len(published) > 20
    for value in (1, 2):
        own = labels[value == TRUTH]
        assert np.bincount(own).max() > 0.98 * len(own)
    assert len(set(at(labels, glass.PINK, glass.PURPLE, glass.LUMEN, glass.GLASS))) == 4
    assert np.array_equal(np.bincount(superpixels.flat)[1:], result.mosaic.areas)


@pytest.mark.parametrize("kind", ["selftrain", "dpc"])
def test_a_slide_s_result_is_saved_and_exported_in_its_place(slide, kind):
    if kind == "dpc":
        result = ps.dpc_segment(slide, n_clusters=3)
    else:
        result = ps.self_train(slide, glass.CLICKS, downsample=2, class_names=["Stroma", "Tumour"])
    labels = np.asarray(result.labels)
    result.save(saved := slide.with_name(f"a.{kind}.pathseg"))
    reopened = ps.load(saved)
    assert np.array_equal(reopened.labels, labels)
    for suffix in (".ome.tif", ".geojson"):
        reopened.export(slide.with_name(f"a{suffix}"))
    assert np.array_equal(tifffile.imread(slide.with_name("a.ome.tif")), labels)
    outlines = ps.read_annotations(slide.with_name("a.geojson"))
    assert agreement(outlines.to_labels(labels.shape), labels) > 0.995
    assert outlines.classes[1] == ("Cluster 2" if kind == "dpc" else "Tumour")
    with pytest.raises(ps.InputError, match="the image itself"):
        reopened.export(slide)


def test_mitoses_are_sought_only_in_the_tissue(tmp_path, shrink_memory):
    image = np.full((1600, 2000, 3), 242, np.uint8)
    image[64:576, 64:784] = image[1024:1536, 1216:1936] = section()
    whole = ps.detect_mitoses(image, pixel_size_um=0.25)
    shrink_memory()
    slide, reads = glass.written(tmp_path / "slide.tif", image, 0.25), {}
    for tissue in (False, True):
        with watching(Monitor(on_partial=reads.setdefault(tissue, []).append)):
            result = ps.detect_mitoses(slide, tissue=tissue)
    assert len(reads[True]) < 0.7 * len(reads[False])
    assert whole.count >= len(FIGURES)
    assert ps.evaluate_detections(result.points, whole.points, radius=8).f1 == 1
    assert result.tissue_mm2 == pytest.approx(whole.tissue_mm2, rel=0.02)
    left = np.zeros((16, 20), bool)
    left[:, :10] = True
    assert ps.detect_mitoses(slide, tissue=left).count == (whole.points[:, 1] < 1000).sum()


def test_a_cancel_stops_within_the_tiles_in_flight(slide):
    started, monitor = [], Monitor()

    def work(item):
        started.append(item)
        if item == 20:
            monitor.cancel()

    with pytest.raises(ps.Cancelled), watching(monitor):
        list(run_all(work, range(200), "Working", is_costly=True))
    assert len(started) < 30


def test_the_bar_of_a_tiled_step_only_rises(slide):
    seen = []
    with watching(Monitor(lambda step, share: seen.append((step, round(share, 6))))):
        ps.superpixels(slide, resolution_um=1)
    since = seen[[step for step, _ in seen].index("Making superpixels") :]
    assert since == sorted(("Making superpixels", share) for _, share in since)


def test_runs_that_overlap_give_the_threads_back():
    before = threadpoolctl.threadpool_info()
    for step in (one_blas_thread.__enter__,) * 2 + (one_blas_thread.__exit__,) * 2:
        step()
    assert threadpoolctl.threadpool_info() == before
