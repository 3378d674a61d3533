"""Things that happen while a fit runs, and fits that fail."""

import numpy as np
import pytest
import scenes
from scenes import agreement

import napari_pathseg as ps


@pytest.fixture
def running(user, scene, gate):
    """An image whose first fit is under way."""
    gate.clear()
    image = user.viewer.add_image(scene.image)
    user.paint(scene.scribbles)
    user.qtbot.waitUntil(lambda: user.widget.runner.busy)
    return image


def test_the_result_goes_to_its_own_source_after_a_switch_and_a_rename(user, running, gate, scene):
    work, name = user.widget.work, running.name
    running.name = "renamed"
    user.viewer.add_image(np.zeros((20, 20)), name=name, scale=(5, 5))
    user.qtbot.waitUntil(lambda: len(user.controls.image.control.choices) == 2)
    user.controls.image.control.native.setCurrentText(name)
    gate.set()
    user.wait()
    labels = work.layer(user.viewer, "labels")
    assert agreement(labels.data, scene.truth) > 0.98
    assert list(labels.scale) == [1, 1]
    assert user.layer("labels") is None


def test_the_result_is_dropped_when_its_image_is_deleted(user, running, gate, scene):
    user.viewer.layers.remove(running)
    gate.set()
    user.wait()
    (strokes,) = user.viewer.layers
    assert np.array_equal(strokes.data, scene.scribbles)
    assert not user.warnings


def test_a_stale_result_is_dropped(user, running, gate, scene):
    user.layer("strokes").data = np.array([0, 2, 1], np.uint8)[scene.scribbles]
    user.qtbot.wait(50)
    gate.set()
    user.wait()
    assert agreement(user.labels, 3 - scene.truth) > 0.98


def test_a_long_run_shows_progress_and_cancel_keeps_the_last_result(user, scene, gate):
    _, strokes = user.segment(scene)
    labels, model = user.labels, user.widget.segmenter.model
    gate.clear()
    strokes.paint((70, 94), 3)
    cancel = user.widget.cancel_button.native
    user.qtbot.waitUntil(lambda: cancel.isVisibleTo(user.widget))
    cancel.click()
    gate.set()
    user.wait()
    assert user.labels is labels
    assert user.widget.segmenter.model is model
    assert not cancel.isVisibleTo(user.widget)


def test_a_failed_fit_keeps_the_last_result_and_the_strokes(user, scene):
    image, strokes = user.segment(scene)
    labels, model = user.labels, user.widget.segmenter.model
    image.data = np.where(scene.image == scene.image.max(), np.nan, scene.image)
    user.wait()
    assert ["NaN" in warning for warning in user.warnings] == [True]
    assert user.labels is labels
    assert user.widget.segmenter.model is model
    assert np.array_equal(strokes.data, scene.scribbles)


def test_one_class_is_a_hint_while_painting_and_a_notification_on_run(user, scene):
    user.segment(scene._replace(scribbles=scene.scribbles * (scene.scribbles == 1)))
    assert "Only one class" in user.status
    assert not user.warnings
    user.press("Run")
    user.wait()
    assert "Only one class" in user.warnings[0]


def test_a_deleted_result_layer_comes_back(user, scene):
    _, strokes = user.segment(scene)
    user.viewer.layers.remove(user.layer("labels"))
    strokes.paint((70, 94), 2)
    user.wait()
    assert agreement(user.labels, scene.truth) > 0.98


def test_unsupported_layers_are_named(user):
    scene, viewer = scenes.discs(), user.viewer
    image, labels = viewer.add_image(scene.image), viewer.add_labels(scene.scribbles, name="marks")
    for arguments, message in [
        ((labels, labels), "'marks' is a Labels layer"),
        ((image, viewer.add_shapes()), "has a class"),
        ((image, viewer.add_points([(3, 4)])), "have no class"),
        ((image, viewer.add_labels(scene.scribbles, translate=(500, 0))), "outside the image"),
        ((image, viewer.add_labels(scene.scribbles[:50])), r"\(50, 128\).*\(96, 128\)"),
        ((scene.image, viewer.add_labels(scene.scribbles[::2], scale=(2, 1))), "must be the same"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            ps.self_train(*arguments)
