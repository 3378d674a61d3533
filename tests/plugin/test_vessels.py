import gzip
import shutil

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from fundus import dice, eye
from napari.layers._source import layer_source

import napari_pathseg as ps
from napari_pathseg.core.placement import Placement
from napari_pathseg.plugin.widgets.vessels import widget as module
from napari_pathseg.plugin.widgets.vessels.files import open_with_labels
from napari_pathseg.plugin.widgets.vessels.widget import VesselWidget
from napari_pathseg.vessels.augmentation import Patches

EYE = eye()
STROKE = np.arange(150, 190), np.full(40, 290)


@pytest.fixture
def user(person):
    person.open_widget(VesselWidget)
    return person


def run(user, image=EYE.image, **keywords):
    layer = user.viewer.add_image(image, **keywords)
    user.wait()
    user.press("Run")
    user.wait()
    return layer


def summary(user):
    return user.widget.work.tables.summary.iloc[0]


def test_run_gives_layers_and_measurements_in_the_images_place(user):
    assert "Needs an image" in user.controls.buttons["Run"].tooltip
    image = run(user, scale=(10, 10), translate=(50, 7), rotate=20, units="um")
    assert dice(user.layer("mask").data > 0, EYE.vessels) > 0.8
    for role in ("mask", "probability", "fov", "centrelines"):
        np.testing.assert_allclose(
            Placement.of(user.layer(role)).matrix(), Placement.of(image).matrix(), atol=1e-9
        )
    lines = user.layer("centrelines")
    assert {"calibre_um", "length_um", "tortuosity"} <= set(lines.features)
    assert len(np.unique(lines.edge_color, axis=0)) > 2
    image.translate = (0, 0)
    np.testing.assert_allclose(lines.translate, 0)


def test_the_threshold_and_pixel_size_need_no_new_run(user, monkeypatch):
    run(user)
    before, count = summary(user), len(user.viewer.layers)
    monkeypatch.setattr(module, "segment_vessels", None)
    user.controls.threshold.value = 0.1
    user.controls.pixel_size.value = 2
    user.wait()
    np.testing.assert_array_equal(user.layer("mask").data, user.layer("probability").data >= 0.1)
    assert summary(user)["vessel_area_um2"] > 4 * before["vessel_area_px2"]
    assert "calibre_um" in user.layer("centrelines").features
    assert len(user.viewer.layers) == count


def test_measurements_follow_the_brush_and_undo(user):
    run(user)
    before, mask = summary(user), user.layer("mask")
    user.press("Erase")
    assert mask.mode == "erase"
    mask.data_setitem(np.nonzero(mask.data), 0)
    user.wait()
    assert summary(user)["length_px"] == len(user.layer("centrelines").data) == 0
    mask.undo()
    user.wait()
    pd.testing.assert_series_equal(summary(user), before)
    assert not user.controls.buttons["Clear edits"].enabled


def test_corrections_outlast_the_threshold_and_another_run(user, monkeypatch):
    run(user)
    mask = user.layer("mask")
    mask.data_setitem(STROKE, 1)
    user.controls.threshold.value = 0.7
    user.controls.settings.controls["method"].value = "hessian"
    user.press("Run")
    user.wait()
    assert mask.data[STROKE].all()
    np.testing.assert_array_equal(user.copied_result().mask, mask.data)
    monkeypatch.setattr(user.widget, "confirm", lambda question: True)
    user.press("Clear edits")
    assert not mask.data[STROKE].all()


def test_the_field_of_view_can_be_corrected(user, registered, tmp_path, monkeypatch):
    run(user)
    field = user.layer("fov")
    field.data_setitem(np.nonzero(np.ones((150, 340))), 0)
    user.wait()
    assert not user.layer("mask").data[:150].any()
    user.press("Run")
    user.wait()
    assert summary(user)["field_area_px2"] == field.data[150:].sum() == field.data.sum()
    user.controls.pixel_size.value = 7
    pd.testing.assert_series_equal(
        user.copied_result().measure().summary.iloc[0], user.wait() or summary(user)
    )
    user.widget.save(tmp_path / "eye.vessels.pathseg")
    user.wait()
    user.viewer.open(tmp_path / "eye.vessels.pathseg", plugin="napari-pathseg")
    user.wait()
    user.press("Run")
    user.wait()
    assert user.layer("fov") != field
    assert not user.layer("fov").data[:150].any()
    monkeypatch.setattr(user.widget, "confirm", lambda question: True)
    user.press("Clear edits")
    user.wait()
    assert dice(user.layer("fov").data > 0, EYE.field) > 0.99


def test_undo_at_another_threshold_leaves_no_correction(user):
    run(user)
    probability, mask = user.layer("probability").data, user.layer("mask")
    mask.data_setitem(np.nonzero((probability > 0.2) & (probability < 0.5)), 1)
    user.wait()
    user.controls.threshold.value = 0.1
    user.wait()
    mask.undo()
    user.wait()
    np.testing.assert_array_equal(mask.data, probability >= 0.1)


def test_painting_in_another_images_mask_takes_that_image_up(user):
    first = run(user)
    mask, before = user.layer("mask"), summary(user)
    run(user, eye(1).image)
    mask.data_setitem(STROKE, 1)
    user.wait()
    assert user.controls.image.layer == first
    assert summary(user)["density"] > before["density"]


def test_the_calibration_outlasts_the_image_layer(user):
    image = run(user, scale=(10, 10), units="um")
    user.viewer.layers.remove(image)
    user.wait()
    assert "length_um" in summary(user)


def test_a_field_layer_meets_the_image_in_the_world(user):
    image = user.viewer.add_image(EYE.image)
    field = user.viewer.add_labels(np.ones((20, 30), int), scale=(3, 3), translate=(101, 121))
    found = np.argwhere(ps.segment_vessels(image, fov=field, method="hessian").fov)
    assert found[[0, -1]].tolist() == [[100, 120], [159, 209]]


def test_each_image_keeps_its_own_work(user):
    first = run(user, name="first")
    user.controls.threshold.value = 0.3
    user.wait()
    kept = summary(user)
    run(user, eye(1).image, name="second")
    user.controls.threshold.value = 0.6
    user.choose(user.controls.image, first)
    user.wait()
    assert user.controls.threshold.value == pytest.approx(0.3)
    pd.testing.assert_series_equal(summary(user), kept)


def test_a_stack_is_measured_plane_by_plane(user):
    run(user, np.stack([EYE.image, eye(1).image]))
    assert user.widget.work.tables.summary["plane"].tolist() == [0, 1]
    assert set(user.layer("centrelines").data[:, 0, 0]) == {0, 1}
    user.layer("fov").data_setitem(tuple(np.array([[1], [150], [170]])), 0)
    user.press("Run")
    user.wait()
    assert user.status.startswith("Found")
    assert user.widget.work.result.fov[:, 150, 170].tolist() == [True, False]


def test_deleting_the_image_during_a_run_drops_the_result(user):
    image = user.viewer.add_image(EYE.image)
    user.wait()
    user.press("Run")
    user.viewer.layers.remove(image)
    user.wait()
    assert len(user.viewer.layers) == 0


def test_a_failed_run_keeps_the_last_result(user):
    run(user)
    before = user.layer("mask").data.copy()
    user.controls.model.text = "missing.safetensors"
    user.press("Run")
    user.wait()
    assert "does not exist" in user.status
    np.testing.assert_array_equal(user.layer("mask").data, before)


@pytest.mark.parametrize("image_is_gone", [False, True])
def test_saved_work_reopens_ready_to_go_on(user, registered, tmp_path, image_is_gone):
    PIL.Image.fromarray(EYE.image).save(tmp_path / "eye.png")
    with layer_source(path=str(tmp_path / "eye.png")):
        user.viewer.add_image(EYE.image)
    user.wait()
    user.press("Run")
    user.wait()
    user.controls.threshold.value, user.controls.pixel_size.value = 0.35, 9
    user.layer("mask").data_setitem(STROKE, 1)
    user.widget.save(tmp_path / "eye.vessels.pathseg")
    user.widget.export(".csv", tmp_path / "eye.csv")
    user.wait()
    mask, measured = user.layer("mask").data.copy(), summary(user)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "eye.csv").iloc[0], measured)
    user.viewer.layers.clear()
    user.wait()
    user.controls.threshold.value = 0.5
    if image_is_gone:
        (tmp_path / "eye.png").unlink()
    user.viewer.open(tmp_path / "eye.vessels.pathseg", plugin="napari-pathseg")
    user.wait()
    np.testing.assert_array_equal(user.layer("mask").data, mask)
    pd.testing.assert_series_equal(summary(user), measured)
    user.controls.threshold.value = 0.9
    user.wait()
    assert user.layer("mask").data[STROKE].all()


def test_training_from_layers_can_be_cancelled_and_resumed(user, tmp_path, monkeypatch):
    panel = user.widget.training
    user.viewer.add_image(EYE.image)
    user.choose(panel.mask, user.viewer.add_labels(EYE.vessels))
    assert "a name to save" in panel.train_button.tooltip
    panel.out.text = str(tmp_path / "own")
    panel.settings.controls["steps"].value = 12
    panel.train_button.native.click()
    user.qtbot.waitUntil(lambda: len(panel.plot.losses) > 1, timeout=60_000)
    user.widget.cancel()
    user.wait()
    assert panel.train_button.text == "Resume on 1 image"
    done, drawn, batch = len(panel.plot.losses), [], Patches.batch
    monkeypatch.setattr(Patches, "batch", lambda *call: drawn.append(call[1]) or batch(*call))
    panel.train_button.native.click()
    user.wait()
    assert (drawn[0], len(panel.plot.losses)) == (done, 12)
    assert not panel.plot.grab().isNull()
    user.press("Run")
    user.wait()
    assert user.widget.work.result.model == ps.load(tmp_path / "own.safetensors").fingerprint


@pytest.mark.parametrize(
    "name", ["01_manual1.gif", "01_test_mask.gif", "Image_01L_2ndHO.png", "im0001.vk.ppm.gz"]
)
def test_label_files_open_as_labels(user, registered, tmp_path, name):
    plain = tmp_path / name.removesuffix(".gz")
    PIL.Image.fromarray(EYE.vessels * np.uint8(255)).save(plain)
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(plain.read_bytes()))
    (layer,) = user.viewer.open(tmp_path / name, plugin="napari-pathseg")
    assert layer.selected_label == 1
    np.testing.assert_array_equal(layer.data, EYE.vessels)


def test_each_public_set_opens_with_its_labels(user, registered, data, tmp_path):
    folder = data / "retina"
    index = pd.read_csv(folder / "index.csv").query("split == 'train'")
    for row in index.groupby("set").head(1).itertuples():
        user.viewer.layers.clear()
        open_with_labels(user.viewer, folder / row.image)
        files = [file for file in (row.truth, row.second_observer, row.fov) if pd.notna(file)]
        for layer, file in zip(user.viewer.layers[1:], files, strict=True):
            np.testing.assert_array_equal(layer.data, ps.read_mask(folder / file) > 0)
    photograph = shutil.copy(folder / "STARE" / "stare-images" / "im0001.ppm.gz", tmp_path)
    assert user.viewer.open(photograph, plugin="napari-pathseg")[0].rgb
    with pytest.raises(ps.InputError, match="No labels"):
        open_with_labels(user.viewer, tmp_path / "im0001.ppm.gz")


def test_show_from_the_console(user):
    image = user.viewer.add_image(EYE.image, scale=(3, 3))
    added = ps.show(ps.segment_vessels(image), user.viewer)
    assert [tuple(layer.scale) for layer in added] == [(3, 3)] * 4


def test_saving_over_the_command_s_file_updates_the_mask_beside_it(user, tmp_path, monkeypatch):
    run(user)
    user.widget.work.result.export(mask := tmp_path / "eye.vessels.tif")
    user.layer("mask").data_setitem(np.nonzero(EYE.field), 1)
    monkeypatch.setattr(user.widget, "confirm", lambda question: mask.name in question)
    user.widget.save(tmp_path / "eye.vessels.pathseg")
    user.wait()
    assert (ps.read_mask(mask)[EYE.field] == 255).all()
