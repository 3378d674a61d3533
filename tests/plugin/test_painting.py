import numpy as np
import pytest
import scenes
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QOpenGLWidget
from scenes import agreement

import napari_pathseg as ps
from napari_pathseg.plugin.widgets.selftrain import class_table


@pytest.mark.usefixtures("registered")
def test_painting_with_the_mouse_in_a_real_window(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    _, widget = viewer.window.add_plugin_dock_widget("napari-pathseg", "Self-training segmentation")
    viewer.window.resize(1200, 700)
    scene = scenes.discs()
    viewer.add_image(scene.image)
    qtbot.waitUntil(lambda: widget.settled)
    qtbot.wait(100)
    viewer.reset_view()
    canvas = max(widget.window().findChildren(QOpenGLWidget), key=lambda each: each.width())
    camera, table = viewer.scene.camera, widget.controls.classes

    def on_canvas(row, column):
        down, across = (np.array([row, column]) - camera.center[1:]) * camera.zoom
        return canvas.rect().center() + QPoint(round(across), round(down))

    for index, row in enumerate([4, 24]):
        cell = table.visualItemRect(table.item(index, class_table.NAME)).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
        QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=on_canvas(row, 22))
        for column in (30, 38):
            qtbot.wait(30)
            QTest.mouseMove(canvas, on_canvas(row, column))
        qtbot.wait(30)
        QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=on_canvas(row, 38))
        qtbot.waitUntil(lambda: widget.settled, timeout=30_000)
    _, labels, strokes = viewer.layers
    assert np.bincount(strokes.data.ravel())[1:].min() > 16
    assert agreement(labels.data, scene.truth) > 0.97
    assert (viewer.layers.selection.active, strokes.mode) == (strokes, "paint")


def test_the_widget_may_open_before_the_image(user, scene, result):
    assert "Needs an image" in user.controls.buttons["Run"].tooltip
    user.segment(scene)
    assert np.array_equal(user.labels, result.labels)


def test_the_widget_may_be_closed_and_opened_again(user, scene):
    _, strokes = user.segment(scene)
    closed = user.widget
    user.viewer.window.remove_dock_widget(closed)
    strokes.paint((70, 30), 1)
    assert closed.settled
    user.open_widget()
    user.wait()
    assert user.labels[70, 30] == 1
    assert len(user.viewer.layers) == 3


def test_the_result_follows_stroke_erase_undo_and_redo(user, scene):
    _, strokes = user.segment(scene)
    data, before = strokes.data, user.labels.copy()
    for action, has_third in [
        (lambda: strokes.paint((70, 94), 3), True),
        (strokes.undo, False),
        (strokes.redo, True),
        (lambda: strokes.paint((70, 94), 0), False),
    ]:
        action()
        user.wait()
        assert (user.labels[70, 94] == 3) if has_third else np.array_equal(user.labels, before)
    assert user.controls.classes.rowCount() == 3
    assert strokes.data is data
    assert len(user.viewer.layers) == 3


def test_with_live_off_only_run_updates(user, scene):
    user.controls.live.value = False
    user.segment(scene)
    assert user.layer("labels") is None
    user.press("Run")
    user.wait()
    assert agreement(user.labels, scene.truth) > 0.98


def test_clicks(user, scene):
    user.viewer.add_image(scene.image, scale=(2, 2))
    user.wait()
    user.press("Click")
    clicks = user.layer("clicks")
    for value, points in {1: [(4, 30), (48, 64)], 2: [(24, 30), (72, 94)]}.items():
        user.pick(value)
        for point in points:
            clicks.add(point)
    user.wait()
    assert clicks.features["class"].tolist() == [1, 1, 2, 2]
    assert agreement(user.labels, scene.truth) > 0.97


def test_naming_and_ignoring_a_class(user, scene, tmp_path):
    user.segment(scene, scale=(0.5, 0.5), units=("um", "um"))
    table = user.controls.classes
    table.item(1, class_table.NAME).setText("@Nuclei")
    table.item(0, class_table.IGNORE).setCheckState(Qt.CheckState.Checked)
    area = np.count_nonzero(user.labels == 2) / 4
    assert table.horizontalHeaderItem(class_table.AREA).text() == "Area, µm²"
    assert table.item(1, class_table.AREA).text() == f"{area:,.0f}"
    assert [table.item(row, class_table.SHARE).text() for row in (0, 1)] == ["", "100.0%"]
    user.widget.export(".csv", tmp_path / "areas.csv")
    user.wait()
    assert f"2,'@Nuclei,{area * 4:.0f},{area},1.0" in (tmp_path / "areas.csv").read_text("utf-8")


def test_a_class_is_added_and_removed_only_while_unmarked(user, scene):
    _, strokes = user.segment(scene)
    user.press("Add class")
    assert strokes.selected_label == 3
    user.pick(2)
    user.press("Remove")
    assert "still has marks" in user.warnings[0]
    user.pick(3)
    user.press("Remove")
    assert [each.value for each in user.widget.work.classes] == [1, 2]


def test_probability_and_uncertainty_come_and_go(user, scene, result):
    _, strokes = user.segment(scene)
    for box in user.controls.extras.values():
        box.value = True
    user.wait()
    assert np.array_equal(user.layer("probability 2").data, result.probabilities[..., 1])
    assert np.array_equal(user.layer("uncertainty").data, result.uncertainty)
    assert (user.viewer.layers.selection.active, strokes.mode) == (strokes, "paint")
    assert len(user.controls.image.control.choices) == 1
    for box in user.controls.extras.values():
        box.value = False
    user.wait()
    assert len(user.viewer.layers) == 3


def test_the_button_steps_through_the_suggestions(user, scene, result):
    user.segment(scene, scale=(2, 2), translate=(100, 0))
    for place in result.suggestions[:2]:
        user.press("Next suggestion")
        user.wait()
        assert user.viewer.scene.camera.center[1:] == pytest.approx(place * 2 + (100, 0))


def test_the_form_fits_a_laptop_and_explains_itself(user):
    assert user.widget.form.parentWidget().minimumSizeHint().width() < 380
    controls = [*user.controls.settings.controls.values(), *user.controls.buttons.values()]
    assert all(control.tooltip for control in controls)
    assert "µm" in user.controls.settings.controls["pixel_size_um"].tooltip


def test_the_sample_is_ready_to_segment(user):
    from napari_pathseg.plugin.samples import colon_with_strokes

    for data, keywords, kind in colon_with_strokes():
        getattr(user.viewer, f"add_{kind}")(data, **keywords)
    user.wait()
    image, strokes = user.layer("image"), user.layer("strokes")
    assert np.array_equal(user.labels, ps.self_train(image.data, strokes.data).labels)
    assert user.controls.classes.item(0, class_table.NAME).text() == "Epithelium"
