"""Exact values on tiny drawn masks."""

import math

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import napari_pathseg as ps


def box(rows, columns, shape=(8, 12)):
    mask = np.zeros(shape, np.uint8)
    mask[rows, columns] = 1
    return mask


def row_of(prediction, truth, **options):
    return ps.evaluate_segmentation(prediction, truth, **options).table.iloc[0]


def test_counts_and_overlap():
    scores = ps.evaluate_segmentation(
        [[1, 1, 1, 1, 0, 0, 0, 0, 0, 0]], [[1, 1, 1, 0, 1, 1, 0, 0, 0, 0]]
    )
    expected = {"tp": 3, "fp": 1, "fn": 2, "tn": 4, "dice": 2 / 3, "iou": 0.5, "sensitivity": 0.6}
    expected |= {"specificity": 0.8, "fpr": 0.2, "precision": 0.75, "accuracy": 0.7, "kappa": 0.4}
    expected["mcc"] = 10 / math.sqrt(600)
    assert scores.table.loc[1, list(expected)].to_dict() == pytest.approx(expected)
    assert scores.confusion.to_numpy().tolist() == [[4, 1], [2, 3]]
    assert scores.error_map.tolist() == [[1, 1, 1, 2, 3, 3, 0, 0, 0, 0]]


def test_distances_in_physical_units():
    row = row_of(box(1, 2), box(4, 4), spacing=(1, 2), tolerance=5)
    assert row[["hausdorff", "hd95", "assd", "surface_dice"]].tolist() == [5, 5, 5, 1]
    volume = np.zeros((2, 5, 4, 4), bool)
    volume[0, 0, 1, 1] = volume[1, 3, 1, 1] = True
    assert row_of(*volume, spacing=(2.5, 1, 1))["hd95"] == 7.5


def test_hd95_is_the_larger_directed_percentile_and_not_the_pooled_one():
    truth = box(0, slice(0, 10), (1, 60))
    prediction = truth | box(0, 59, (1, 60))
    assert row_of(prediction, truth)["hd95"] == pytest.approx(25)


def test_a_missed_class_stays_in_the_mean():
    truth = box(1, slice(0, 4)) + 2 * box(6, slice(4, 6))
    scores = ps.evaluate_segmentation(truth * (truth == 1), truth)
    assert scores.table.loc[2, ["dice", "precision", "hd95", "surface_dice"]].tolist() == [
        0,
        0,
        math.inf,
        0,
    ]
    assert scores.means.loc["macro", ["dice", "assd"]].tolist() == [0.5, math.inf]
    assert scores.means.loc["micro", "dice"] == 0.8
    assert scores.mistakes[["row", "column", "pixels"]].to_numpy().tolist() == [[6, 4.5, 2]]


def test_empty_sides():
    nothing, something = box(0, []), box(2, 2)
    names = ["dice", "precision", "sensitivity", "mcc", "hd95", "cldice"]
    for pair, expected in [
        ((nothing, something), [0, 0, 0, 0, np.inf, 0]),
        ((something, nothing), [0, 0, np.nan, 0, np.inf, 0]),
        ((nothing, nothing), [np.nan] * 6),
    ]:
        np.testing.assert_array_equal(row_of(*pair, metrics=names), expected)


def test_cldice_forgives_thickness_and_not_gaps():
    truth, thick = box(3, slice(None)), box(slice(2, 5), slice(None))
    assert row_of(truth, thick, metrics=["cldice"])["cldice"] > 0.9
    assert row_of(box(3, slice(0, 6)), truth, metrics=["cldice"])["cldice"] == pytest.approx(2 / 3)


def test_curves():
    truth, probability = [[0, 0, 1, 1, 0]], [[0.1, 0.4, 0.35, 0.8, 0.9]]
    scores = ps.evaluate_segmentation(truth, truth, probability=probability, mask=[[1, 1, 1, 1, 0]])
    names = [
        "auc",
        "average_precision",
        "best_threshold",
        "best_dice",
        "sensitivity_at_specificity",
    ]
    assert scores.table.loc[1, names].tolist() == pytest.approx([0.75, 5 / 6, 0.35, 0.8, 0.5])
    corners = scores.curves[["fpr", "sensitivity"]].to_numpy().tolist()
    assert corners == [[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 1], [1, 1]]


def test_only_what_is_asked_is_computed(monkeypatch):
    monkeypatch.setattr("napari_pathseg.metrics.comparison.border_scores", None)
    scores = ps.evaluate_segmentation(box(1, 1), box(1, 1), metrics=["f1", "iou"])
    assert scores.table.to_dict("records") == [{"f1": 1, "iou": 1}]


def test_a_slide_is_streamed_and_its_error_map_is_lazy(shrink_memory, monkeypatch, tmp_path):
    prediction, truth = np.random.default_rng(0).integers(0, 3, (2, 300, 250))
    whole = ps.evaluate_segmentation(prediction, truth)
    shrink_memory()
    monkeypatch.setattr("napari_pathseg.metrics.blocks._WIDEST", 64)
    monkeypatch.setattr("napari_pathseg.metrics.blocks._BLOCK_PIXELS", 64 * 64)
    monkeypatch.setattr("napari_pathseg.metrics.alignment.MOST_PIXELS_IN_MEMORY", 1000)
    lazy = ps.evaluate_segmentation(da.from_array(prediction), da.from_array(truth))
    pd.testing.assert_frame_equal(lazy.table, whole.table[lazy.table.columns])
    assert isinstance(lazy.error_map, da.Array)
    lazy.save(tmp_path / "scores")
    assert np.array_equal(ps.load(tmp_path / "scores").error_map, whole.error_map)
    with pytest.raises(ps.InputError, match="too large"):
        ps.evaluate_segmentation(da.from_array(prediction), da.from_array(truth), metrics=["hd95"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prediction": np.zeros((12, 8))}, r"\(12, 8\).*\(8, 12\)"),
        ({"prediction": box(1, 1) * 0.7}, "image and not labels"),
        ({"truth": box(1, 1) * np.nan}, "NaN"),
        ({"truth": None}, "must be an array"),
        ({"probability": box(1, 1) * 255}, "outside 0 to 1"),
        ({"probability": box(1, 1) * np.nan}, "NaN"),
        ({"probability": box(1, 1) * 2, "metrics": ["dice"]}, "outside 0 to 1"),
        ({"mask": box(0, [])}, "mask is empty"),
        ({"mask": np.ones((3, 3))}, r"mask has shape \(3, 3\)"),
        ({"metrics": ["hd59"]}, "hd95"),
        ({"metrics": ["auc"]}, "needs a probability"),
        ({"spacing": (1, 2, 3)}, "spacing"),
        ({"ignore": [0, 1]}, "no pixel"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ps.InputError, match=message):
        ps.evaluate_segmentation(**{"prediction": box(1, 1), "truth": box(1, 1)} | change)


@pytest.mark.parametrize(
    "evaluate",
    [
        lambda one, other: ps.evaluate_segmentation(one, other, probability=one / 2),
        lambda one, other: ps.evaluate_segmentation(one * 0, other),
        ps.evaluate_instances,
        ps.evaluate_clusters,
        lambda one, other: ps.evaluate_detections([], np.argwhere(other), radius=1),
    ],
)
def test_scores_are_saved_whole(evaluate, tmp_path):
    scores = evaluate(box(1, slice(0, 4)), box(1, slice(1, 4)) + box(5, 5))
    scores.save(tmp_path / "a.eval.pathseg")
    loaded = ps.load(tmp_path / "a.eval.pathseg")
    assert repr(loaded) == repr(scores)
    for name in list(vars(scores)):
        name = "error_map" if name == "errors" else name
        value = getattr(scores, name)
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(
                getattr(loaded, name), value, check_index_type=False, check_column_type=False
            )
        else:
            np.testing.assert_equal(getattr(loaded, name), value)
