import numpy as np
import pandas as pd
import PIL.Image
import pytest
from qtpy.QtWidgets import QApplication

from napari_pathseg.plugin.readers import get_evaluation_reader
from napari_pathseg.plugin.widgets.evaluator.widget import EvaluatorWidget


@pytest.fixture
def user(person):
    person.open_widget(EvaluatorWidget)
    return person


@pytest.fixture
def truth(scene):
    return (scene.truth == 2).astype(np.uint8)


def score(user, kind=None, **layers):
    for role, layer in layers.items():
        user.choose(user.controls.layers[role], layer)
    if kind:
        user.controls.kind.value = kind
    user.press("Run")
    user.wait()
    return user.widget.evaluation and user.widget.evaluation.scores


def test_self_training_against_a_mask_asks_for_the_pairing(user, scene, truth, result):
    assert "Needs a prediction and a truth" in user.controls.buttons["Run"].tooltip
    layers = {
        "prediction": user.viewer.add_labels(result.labels),
        "truth": user.viewer.add_image(truth * 255),
    }
    assert score(user, **layers) is None
    assert "values 1, 2 and the truth has 0, 255" in user.warnings[0]
    boxes = user.controls.pairing.values
    boxes[1].native.setCurrentText("background")
    boxes[2].native.setCurrentText("true 255")
    scores = score(user, probability=user.viewer.add_image(result.probabilities[..., 1]))
    assert scores.table.loc[1, "dice"] > 0.95
    assert user.controls.results.isTabVisible(3)
    assert np.array_equal(user.viewer.layers[-1].data, scores.error_map)
    assert user.copied_result().table.equals(scores.table)


def test_layers_meet_in_world_coordinates_and_errors_lie_on_the_truth(user, truth):
    units = {"units": ("um", "um")}
    fine = np.roll(truth.repeat(2, 0).repeat(2, 1), 3, axis=1)
    layers = {
        "prediction": user.viewer.add_labels(truth, translate=(10.25, 0.25), **units),
        "truth": user.viewer.add_labels(fine, scale=(0.5, 0.5), translate=(10, 0), **units),
    }
    scores = score(user, **layers)
    assert (scores.table.loc[1, "hausdorff"], scores.unit) == (1.5, "µm")
    score(user)
    *_, errors = user.viewer.layers
    assert len(user.viewer.layers) == 3
    assert errors.data_to_world((8, 6)) == layers["truth"].data_to_world((8, 6))
    assert errors.units == layers["truth"].units


def test_clicking_a_missed_object_goes_to_it(user, truth):
    prediction = truth.copy()
    prediction[48:, 64:] = 0
    layers = {
        role: user.viewer.add_labels(data, name=role, scale=(2, 2))
        for role, data in [("prediction", prediction), ("truth", truth)]
    }
    for kind in ("pixels", "objects"):
        user.viewer.scene.camera.center = (0, 0)
        score(user, kind, **layers)
        table = user.controls.results.errors
        table.clicked.emit(table.model().index(0, 0))
        assert user.viewer.scene.camera.center[1:] == pytest.approx((144, 188))


def test_points_offer_only_matching(user, truth):
    points = user.viewer.add_points([(12, 15), (12, 47), (2, 2)], scale=(2, 2))
    assert score(user, prediction=points, truth=user.viewer.add_labels(truth)) is None
    assert user.controls.kind.choices == ("points",)
    assert "radius" in user.warnings[0]
    user.controls.settings["points"].controls["radius"].value = 3
    scores = score(user)
    assert (scores.tp, scores.fp, scores.fn) == (2, 1, 2)
    assert user.viewer.layers[-1].features["error"].tolist().count("Miss") == 2


def test_shapes_as_truth_and_as_mask(user, truth):
    discs = [[(row, column), (14, 14)] for row in (24, 72) for column in (30, 94)]
    shapes = user.viewer.add_shapes(np.array(discs), shape_type="ellipse")
    half = user.viewer.add_shapes([[(-0.5, -0.5), (47.5, 127.5)]], name="half")
    labels = user.viewer.add_labels(truth)
    table = score(user, prediction=labels, truth=shapes, mask=half).table
    assert table.loc[1, "dice"] > 0.99
    assert table.loc[1, ["tp", "fp", "fn", "tn"]].sum() == truth.size / 2
    assert score(user, "objects").tp == 2


def test_the_table_copies_and_exports(user, truth, tmp_path):
    score(user, prediction=user.viewer.add_labels(truth), truth=user.viewer.add_labels(1 - truth))
    user.press("Copy table")
    assert QApplication.clipboard().text().startswith("class\tdice\tiou")
    user.widget.export(tmp_path / "scores.csv")
    user.wait()
    assert pd.read_csv(tmp_path / "scores.csv").loc[0, "fp"] == truth.sum()


@pytest.mark.parametrize("kind", ["pixels", "objects", "clusters"])
def test_a_saved_evaluation_reopens_with_its_table(user, truth, tmp_path, kind):
    layers = [user.viewer.add_labels(data, scale=(3, 3)) for data in (np.roll(truth, 2), truth)]
    scores = score(user, kind, prediction=layers[0], truth=layers[1])
    user.widget.save(path := tmp_path / "a.eval.pathseg")
    user.wait()
    ((data, keywords, layer_kind),) = get_evaluation_reader(str(path))(str(path))
    layer = getattr(user.viewer, f"add_{layer_kind}")(data, **keywords)
    user.wait()
    assert user.widget.evaluation.scores is not scores
    assert user.controls.results.table.equals(scores.summary.reset_index())
    assert list(layer.scale) == [3, 3]


def test_folders(user, truth, tmp_path):
    for name in ("prediction", "truth", "out"):
        (tmp_path / name).mkdir()
        PIL.Image.fromarray(truth).save(tmp_path / name / "a.png")
        user.controls.folders.controls[name].value = tmp_path / name
    user.press("Score folders")
    user.wait()
    assert "Scored 1 images" in user.status
    assert (tmp_path / "out" / "report.html").exists()
    assert user.copied_result().summary.equals(user.controls.results.table)


def test_shapes_that_differ_are_a_notification(user, truth):
    score(user, prediction=user.viewer.add_labels(truth), truth=user.viewer.add_labels(truth.T))
    assert "(96, 128)" in user.warnings[0]
    assert user.widget.form.parentWidget().minimumSizeHint().width() < 380


def test_masks_as_napari_opens_gifs(user, truth):
    rgb = user.viewer.add_image(np.dstack([truth * 255] * 3)[np.newaxis], name="gif")
    labels = user.viewer.add_labels(np.roll(truth, 2, axis=1))
    assert score(user, prediction=labels, truth=rgb).table.loc[1, "hausdorff"] == 2
