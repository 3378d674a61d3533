import numpy as np
import pandas as pd
import PIL.Image
import pytest
import skimage.data
from napari.layers._source import layer_source
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication, QInputDialog
from sections import FIGURES, made_up, section

import napari_pathseg as ps
from napari_pathseg.plugin.widgets.mitosis import label_files, widget
from napari_pathseg.plugin.widgets.mitosis.widget import MitosisWidget

SCORES = [0.95, 0.9, 0.8, 0.6, 0.2, 0.1]
IN_UM = {"scale": (0.25, 0.25), "units": ("um", "um")}


@pytest.fixture
def user(person):
    person.open_widget(MitosisWidget)
    return person


@pytest.fixture
def scripted(monkeypatch):
    """The networks find `FIGURES` with `SCORES`."""
    monkeypatch.setattr(
        widget,
        "detect_mitoses",
        lambda image, **options: made_up(image, FIGURES, SCORES, **options),
    )


def run(user, picture=None, **keywords):
    layer = user.viewer.add_image(section() if picture is None else picture, **keywords)
    user.wait()
    user.press("Run")
    user.wait()
    return layer


def click_cell(user, number):
    gallery = user.controls.gallery
    centre = gallery.visualRect(gallery.model().index(number)).center()
    user.qtbot.mouseClick(gallery.viewport(), Qt.MouseButton.LeftButton, pos=centre)


def type_keys(user, text):
    user.qtbot.keyClicks(user.controls.gallery, text)
    user.wait()


def statuses(user):
    return "".join(status[0] for status in user.widget.work.result.table["status"])


def test_a_run_lies_on_its_image_and_the_console_repeats_it(user):
    image = run(user, translate=(30, 5), rotate=20, **IN_UM)
    click_cell(user, 0)
    type_keys(user, "r")
    user.layer("mitoses").add((250, 250))
    user.wait()
    result, points = user.widget.work.result, user.layer("mitoses")
    np.testing.assert_allclose(points.features["score"], result.scores)
    np.testing.assert_allclose(user.copied_result().points, points.data, atol=0.01)
    image.translate = (-8, 2)
    np.testing.assert_allclose(points.data_to_world((9, 4)), image.data_to_world((9, 4)))
    np.testing.assert_allclose(
        user.layer("map").data_to_world((0, 1)), image.data_to_world((7.5, 23.5))
    )
    assert len(ps.show(result, user.viewer, like=image)) == 5
    user.wait()
    assert user.controls.image.layer == image


@pytest.mark.parametrize(("answer", "size"), [("20x", 0.5), ("Cancel", None)])
def test_an_unknown_pixel_size_is_asked_for_and_not_passed_on(user, scripted, answer, size):
    def reply():
        next(b for b in QApplication.activeModalWidget().buttons() if answer in b.text()).click()

    user.viewer.add_image(section())
    user.wait()
    QTimer.singleShot(0, reply)
    user.press("Run")
    user.wait()
    result = user.widget.work.result
    assert (result and result.source.pixel_size_um) == size
    user.viewer.add_image(section())
    user.wait()
    assert user.controls.options() == {}


def test_other_stains_are_refused_unless_the_user_insists(user):
    run(user, skimage.data.immunohistochemistry(), **IN_UM)
    assert "H&E" in user.warnings[0]
    user.controls.settings.controls["force"].value = True
    user.press("Run")
    user.wait()
    assert user.widget.work.result.tissue_mm2 > 0


def test_keys_accept_reject_and_undo_and_the_view_follows(user, scripted):
    run(user, **IN_UM)
    click_cell(user, 1)
    assert user.viewer.scene.camera.center[-2:] == pytest.approx(FIGURES[1] / 4)
    type_keys(user, "ara")
    assert statuses(user) == "uarauu"
    assert user.viewer.scene.camera.center[-2:] == pytest.approx(FIGURES[0] / 4)
    assert user.layer("mitoses").data.tolist() == FIGURES[[0, 1, 3]].tolist()
    assert "<b>3</b>" in user.controls.counts.text()
    type_keys(user, "zz")
    assert (statuses(user), user.controls.gallery.point.tolist()) == ("uauuuu", FIGURES[2].tolist())


def test_the_gallery_shows_no_mirror_image_past_the_edge(user, scripted):
    run(user, **IN_UM)
    patch = user.controls.gallery.model().patch(*FIGURES[4])
    assert patch.pixelColor(50, 20).name() == "#000000" != patch.pixelColor(50, 40).name()


def test_the_threshold_needs_no_run_and_leaves_decisions_alone(user, scripted, monkeypatch):
    run(user, **IN_UM)
    monkeypatch.delattr(widget, "detect_mitoses")
    click_cell(user, 3)
    type_keys(user, "a")
    for threshold, expected in ((0.99, [3]), (0.15, [0, 1, 2, 3, 4])):
        user.controls.threshold.value = threshold
        user.wait()
        assert user.layer("mitoses").data.tolist() == FIGURES[expected].tolist()
        assert user.controls.gallery.model().rowCount() == len(expected)


def test_editing_the_layer_is_reviewing_and_outlasts_a_new_run(user, scripted):
    run(user, **IN_UM)
    user.press("Add")
    layer = user.layer("mitoses")
    assert layer.mode == "add"
    for point in ((250, 250), FIGURES[5] + 4, (-90, 0)):
        layer.add(point)
        user.wait()
    assert "outside" in user.warnings.pop()
    layer.selected_data = {1}
    layer.remove_selected()
    user.wait()
    user.press("Run")
    user.wait()
    assert statuses(user) == "aruuuua"
    assert layer.data.tolist() == [[250, 250], *FIGURES[[1, 2, 3, 5]].tolist()]
    user.viewer.layers.remove(layer)
    user.wait()
    assert user.widget.work.result.count == 5


def test_the_hotspot_follows_the_tumour_and_is_provisional_until_reviewed(user, scripted):
    run(user, scale=(0.5, 0.5), units=("um", "um"))
    assert "No mitotic score" in user.controls.counts.text()
    user.controls.settings.controls["hotspot_mm2"].value = 0.02
    user.press("Draw tumour")
    user.layer("region").add_rectangles(np.array([(0, 300), (500, 700)]))
    user.controls.shown.value = "detections in the hotspot"
    user.wait()
    assert user.layer("mitoses").data.tolist() == FIGURES[[1, 2]].tolist()
    assert len(user.layer("hotspot").data) == 1
    assert "provisional" in user.controls.counts.text()
    click_cell(user, 0)
    type_keys(user, "aar")
    assert "<b>3</b>, reviewed" in user.controls.counts.text()


@pytest.mark.parametrize("keeps_image", [True, False])
def test_a_review_is_saved_and_reopened_whole(registered, user, scripted, tmp_path, keeps_image):
    PIL.Image.fromarray(section()).save(picture := tmp_path / "field.png")
    with layer_source(path=str(picture)):
        user.viewer.add_image(section())
    user.wait()
    user.controls.pixel_size.value = 0.25
    user.press("Draw tumour")
    user.layer("region").add_rectangles(np.array([(0, 0), (460, 719)]))
    user.press("Run")
    user.wait()
    click_cell(user, 0)
    type_keys(user, "ra")
    user.controls.threshold.value = 0.15
    assert "not saved" in user.controls.counts.text()
    user.widget.save(file := tmp_path / "a.mitosis.pathseg")
    user.widget.export(".counts.csv", tmp_path / "counts.csv")
    user.wait()
    assert "not saved" not in user.controls.counts.text()
    before = user.widget.work.result
    assert pd.read_csv(tmp_path / "counts.csv").loc[0, ["count", "rejected"]].tolist() == [3, 1]
    user.viewer.layers.clear()
    if not keeps_image:
        picture.unlink()
    user.viewer.open(file, plugin="napari-pathseg")
    user.wait()
    after = user.widget.work.result
    assert after is not before
    pd.testing.assert_frame_equal(after.summary, before.summary)
    assert user.layer("mitoses").data.tolist() == before.points.tolist()
    user.press("Undo")
    assert statuses(user) == "ruuuu"
    assert user.copied_result().table.equals(user.widget.work.result.table)


def test_a_new_pixel_size_or_new_pixels_leave_nothing_stale(user, scripted):
    image = run(user, **IN_UM)
    click_cell(user, 0)
    type_keys(user, "r")
    user.controls.pixel_size.value = 0.5
    user.wait()
    assert "Run again" in user.controls.counts.text()
    assert not user.controls.buttons["Export…"].enabled
    image.data = section()[::-1]
    user.press("Run")
    user.wait()
    assert statuses(user) == "uuuuuu"


def test_a_result_is_dropped_if_its_image_is_deleted_meanwhile(user, scripted):
    user.viewer.add_image(section(), **IN_UM)
    user.wait()
    user.press("Run")
    user.viewer.layers.clear()
    user.wait()
    assert not user.viewer.layers


def test_fine_tuning_on_the_open_review_puts_the_model_to_use(user, scripted, tmp_path):
    run(user, **IN_UM)
    panel = user.widget.training
    assert "Needs reviewed cells" in panel.train_button.tooltip
    click_cell(user, 0)
    type_keys(user, "ar")
    panel.out.text = str(tmp_path / "mine")
    panel.settings.controls["steps"].value = 1
    assert panel.train_button.text == "Train on 1 review"
    panel.train_button.native.click()
    user.wait()
    assert ps.load(user.controls.options()["model"]).training["fields"] == 2
    assert len(panel.plot.losses) == 3


def test_label_files_open_on_their_image(registered, person, tmp_path, monkeypatch):
    viewer = person.viewer
    viewer.add_image(section(), **IN_UM)
    for name, text in {"a_mitosis": "30,7,1", "a_not_mitosis": "9,8,0", "b_mitosis": ""}.items():
        (tmp_path / f"{name}.csv").write_text(text)
        viewer.open(tmp_path / f"{name}.csv", plugin="napari-pathseg")
    (tmp_path / "bare.csv").write_text("30,7")
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_: ("row,column", True))
    label_files.open_points(viewer, tmp_path / "bare.csv")
    _, mitoses, lookalikes, _, bare = viewer.layers
    assert [each.data.tolist() for each in viewer.layers[1:]] == [
        [[7, 30]],
        [[8, 9]],
        [],
        [[30, 7]],
    ]
    assert tuple(mitoses.scale) == tuple(bare.scale) == (0.25, 0.25)
    assert lookalikes.features["class"].tolist() == ["Not mitosis"]
    person.open_widget(MitosisWidget)
