import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from sections import cluster, made_up, section, slide

import napari_pathseg as ps
from napari_pathseg.mitosis.peaks import merged

CELLS, SCORES = [(100, 900), (500, 200), (700, 700)], [0.9, 0.6, 0.1]


def test_the_threshold_and_the_review_decide_what_counts():
    result = slide(CELLS, SCORES)
    assert result.points.tolist() == [[100, 900], [500, 200]]
    assert result.count_per_mm2 == pytest.approx(2 / 12)
    assert result.with_threshold(0.7).scores.tolist() == [0.9]
    reviewed = result.reject((102, 903)).accept([(700, 700), (40, 50)]).with_threshold(0.99)
    assert reviewed.points.tolist() == [[40, 50], [700, 700]]
    assert reviewed.table["status"].tolist() == ["added", "rejected", "unreviewed", "accepted"]
    assert (reviewed.undo().count, reviewed.undo().undo().with_threshold(0.5).count) == (0, 2)
    assert result.count == result.undo().count == 2


def test_a_cell_marked_twice_counts_once_and_the_last_word_holds():
    result = slide(CELLS, SCORES).accept((40, 50)).accept((42, 53)).accept((101, 901))
    assert result.count == 3
    assert result.reject((41, 51)).count == 2
    assert slide([], []).accept((40, 50)).reject((40, 50)).points.shape == (0, 2)


@pytest.mark.parametrize(
    ("points", "cause"), [((3500, 10), "outside"), ((1, 2, 3), "N x 2"), ((np.nan, 1), "finite")]
)
def test_bad_decisions_are_refused(points, cause):
    with pytest.raises(ps.InputError, match=cause):
        slide(CELLS).accept(points)


def test_two_halves_meet_in_the_middle_and_neighbours_stay_apart():
    points = np.array([(0, 0), (0, 9), (0, 21.0), (50, 50), (50, 58)])
    cells, scores = merged(points, np.array([0.8, 0.8, 0.7, 0.9, 0.01]), 10.5)
    np.testing.assert_allclose(cells, [(50, 50), (0, 4.5), (0, 21)], atol=0.01)
    assert scores.tolist() == [0.9, 0.8, 0.7]


@pytest.mark.parametrize(("count", "score"), [(1, 1), (6, 1), (7, 2), (15, 2), (16, 3)])
def test_the_hotspot_holds_the_cluster_and_gives_the_score(count, score):
    cells = cluster((900, 3000), count)
    spot = slide([*cells, *[(2900, 100)] * (count > 1)]).hotspot
    assert (spot.count, spot.score) == (count, score)
    assert spot.tissue_mm2 == 2
    assert spot.shape.area == pytest.approx(spot.tissue_mm2 * 1e6, rel=0.01)
    assert spot.holds(cells).all()


def test_the_score_does_not_depend_on_the_size_of_the_slide():
    spot = slide(cluster((9000, 3000), 16), size=(20_000, 25_000)).hotspot
    assert (spot.count, spot.tissue_mm2, spot.score) == (16, 2, 3)


def test_no_square_of_the_same_size_holds_more():
    cells = np.random.default_rng(1).uniform(0, (3000, 4000), (150, 2))
    corners = np.stack(np.meshgrid(*cells.T), axis=-1).reshape(-1, 1, 2)
    best = ((cells >= corners) & (cells <= corners + 1400)).all(axis=-1).sum(axis=1).max()
    spot = slide(cells).hotspot
    assert best <= spot.count == spot.holds(cells).sum()


def test_on_a_needle_biopsy_the_square_grows_until_it_has_enough_tissue():
    tissue = np.zeros((750, 1000), bool)
    tissue[200:375] = True
    spot = slide(cluster((1150, 2000), 7), tissue=tissue).hotspot
    assert (spot.count, spot.score, round(spot.tissue_mm2, 1)) == (7, 2, 2.0)
    assert spot.bounds[3] - spot.bounds[1] == pytest.approx(2 / 0.7 * 1000, rel=0.02)


def test_the_score_is_adjustable_and_is_withheld_on_too_little_tissue():
    result = slide(cluster((600, 600), 10))
    assert result.with_settings(score_1_up_to=5).hotspot.score == 1
    assert result.with_settings(hotspot_mm2=1).hotspot.score == 3
    small = result.within((0, 0, 1400, 1400))
    assert (small.hotspot.score, small.hotspot.count) == (None, 10)
    assert small.summary.loc[0, "score_is"] == "withheld"
    with pytest.raises(ps.InputError, match="new run"):
        result.with_settings(pixel_size_um=2)


def test_a_tumour_region_keeps_the_hotspot_and_its_area_inside():
    tumour = shapely.Polygon([(0, 0), (2999, 0), (0, 2400)])
    result = slide([*cluster((600, 500), 5), *cluster((2000, 3200), 20)])
    inside = result.within(tumour)
    assert (inside.count, inside.hotspot.count, inside.hotspot.score) == (5, 5, 1)
    assert inside.tissue_mm2 == pytest.approx(tumour.area / 1e6, rel=0.01)
    assert tumour.buffer(1).contains(inside.hotspot.shape)
    assert inside.within(None).hotspot.count == 20


def test_the_score_is_provisional_until_the_densest_area_left_is_reviewed():
    first, second = cluster((600, 600), 9), cluster((2400, 3300), 7)
    result = slide([*first, *second])
    assert (result.hotspot.is_provisional, result.hotspot.unreviewed) == (True, 9)
    assert result.accept(first[0]).with_threshold(0.99).hotspot.unreviewed == 8
    assert not result.accept(first).hotspot.is_provisional
    moved = result.accept(first[:4]).reject(first[4:]).hotspot
    assert (moved.count, moved.is_provisional) == (7, True)
    assert slide([]).hotspot.is_provisional


def test_the_density_map_is_in_mitoses_per_mm2_up_to_the_edge():
    lattice = np.mgrid[100:3000:200, 100:4000:200].reshape(2, -1).T
    np.testing.assert_allclose(slide(lattice).density, 25, rtol=0.08)


def test_exports_read_back_as_the_same_points(tmp_path):
    result = slide(CELLS, SCORES).reject(CELLS[1]).accept((40, 50))
    for name in ("a.csv", "a.geojson"):
        result.export(tmp_path / name)
        np.testing.assert_allclose(ps.read_annotations(tmp_path / name).points, result.points)
        assert ps.evaluate_detections(tmp_path / name, result.points, radius=1).f1 == 1
    assert pd.read_csv(tmp_path / "a.csv").iloc[1].tolist() == [900, 100, 0.9, "unreviewed", True]
    _, cell, spot = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert cell["geometry"]["coordinates"] == [900.5, 100.5]
    assert cell["properties"]["measurements"] == {"Score": 0.9}
    assert spot["properties"]["name"] == "Hotspot"
    with pytest.raises(ps.InputError, match="neither"):
        result.export(tmp_path / "a.txt")


def reviewed_section():
    cells = [(20, 100), (60, 20), (70, 90)]
    result = made_up(section()[100:180, 100:220], cells, SCORES, pixel_size_um=0.5)
    return result.reject(cells[0]).accept((5, 5)).within((0, 0, 80, 110)).with_threshold(0.5)


def test_a_review_reopens_whole_and_can_still_be_undone(tmp_path):
    result = reviewed_section()
    result.save(tmp_path / "a.mitosis.pathseg")
    for file in (
        tmp_path / "a.mitosis.pathseg",
        Path(__file__).parents[1] / "saved/v1.mitosis.pathseg",
    ):
        loaded = ps.load(file)
        pd.testing.assert_frame_equal(loaded.table, result.table)
        pd.testing.assert_frame_equal(loaded.summary, result.summary)
        assert loaded.undo().undo().points.tolist() == [[20, 100], [60, 20]]
        assert loaded.source.image.size == (80, 120)
