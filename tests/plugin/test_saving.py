"""Saving, reopening, other images, and Copy as Python."""

import numpy as np
import PIL.Image
import pytest
import scenes
import tifffile
from scenes import agreement

import napari_pathseg as ps
from napari_pathseg.plugin.readers import get_selftrain_reader
from napari_pathseg.plugin.widgets.selftrain import class_table, reopen, sheets


@pytest.fixture
def path(tmp_path):
    return tmp_path / "case.selftrain.pathseg"


def read(user, path):
    for data, keywords, kind in get_selftrain_reader(str(path))(str(path)):
        getattr(user.viewer, f"add_{kind}")(data, **keywords)
    user.wait()


def save_and_reopen(user, path):
    user.widget.save(path)
    user.wait()
    user.viewer.layers.clear()
    user.viewer.window.remove_dock_widget(user.widget)
    user.open_widget()
    read(user, path)


@pytest.mark.usefixtures("registered")
def test_napari_finds_the_reader(make_napari_viewer, result, path):
    result.save(path)
    viewer = make_napari_viewer()
    _, labels, _ = viewer.open(path, plugin="napari-pathseg")
    assert np.array_equal(labels.data, result.labels)


def test_save_reopen_and_go_on(user, scene, path):
    user.segment(scene, scale=(2, 2), translate=(5, 9), rotate=10)
    user.controls.classes.item(1, class_table.NAME).setText("Nuclei")
    user.controls.settings.controls["rounds"].value = 1
    user.controls.settings.controls["pixel_size_um"].value = 0.5
    user.press("Add class")
    user.pick(1)
    user.press("Click")
    user.layer("clicks").add((48, 64))
    user.wait()
    labels, corner = user.labels, user.layer("strokes").data_to_world((90, 100))
    save_and_reopen(user, path)
    assert np.array_equal(user.labels, labels)
    assert np.array_equal(user.layer("strokes").data, scene.scribbles)
    assert user.layer("strokes").data_to_world((90, 100)) == pytest.approx(corner)
    assert user.layer("clicks").data.tolist() == [[48, 64]]
    assert user.controls.classes.item(1, class_table.NAME).text() == "Nuclei"
    assert user.controls.settings.keywords() == {"rounds": 1, "pixel_size_um": 0.5}
    assert user.controls.buttons["Apply model"].enabled
    assert user.controls.classes.rowCount() == 3
    user.press("Run")
    user.wait()
    assert np.array_equal(user.labels, labels)
    user.layer("strokes").paint((70, 94), 3)
    user.wait()
    assert user.labels[70, 94] == 3
    assert len(user.viewer.layers) == 4


def test_save_holds_the_latest_strokes_even_with_live_off(user, scene, path):
    _, strokes = user.segment(scene)
    user.controls.live.value = False
    strokes.paint((70, 94), 3)
    painted = strokes.data.copy()
    save_and_reopen(user, path)
    assert np.array_equal(user.layer("strokes").data, painted)


def test_a_region_and_channels_are_reopened(user, path):
    scene = scenes.fluorescence(2)
    outline = np.array([(0, 0), (0, 100), (70, 0)])
    result = ps.self_train(scene.image, scene.scribbles, channel_axis=-1, region=outline)
    result.save(path)
    read(user, path)
    user.press("Run")
    user.wait()
    assert np.array_equal(user.labels, result.labels)


def test_strokes_survive_a_missing_image(user, scene, path, monkeypatch):
    monkeypatch.setattr(reopen, "show_warning", user.warnings.append)
    PIL.Image.fromarray(scene.image).save(picture := path.with_name("a.png"))
    ps.self_train(
        picture, scene.scribbles, class_names=["Stroma", "Nuclei"], pixel_size_um=0.5, scale=3
    ).save(path)
    picture.unlink()
    read(user, path)
    assert "a.png is missing" in user.warnings[0]
    strokes = user.viewer.layers[-1]
    user.viewer.add_image(scene.image)
    user.choose(user.controls.layers["strokes"], strokes)
    user.wait()
    result = user.widget.work.result
    assert result.model.class_names == {1: "Stroma", 2: "Nuclei"}
    assert (result.model.scale, result.source.pixel_size_um) == (3, 0.5)
    assert result.source.image is not None
    assert agreement(user.labels, scene.truth) > 0.97


def test_training_across_images_is_saved_whole(user, scene, path):
    other = scenes.discs((60, 70), seed=1)
    user.segment(scene._replace(scribbles=scene.scribbles * (scene.scribbles == 1)))
    user.controls.together.native.click()
    user.segment(other._replace(scribbles=other.scribbles * (other.scribbles == 2)), name="other")
    assert agreement(user.labels, other.truth) > 0.97
    assert np.array_equal(user.copied_result().labels[1], user.labels)
    save_and_reopen(user, path)
    assert len(user.viewer.layers) == 6
    assert user.controls.together.value


def test_the_last_model_is_applied_to_another_image(user, scene):
    user.segment(scene)
    other = scenes.discs((60, 70), seed=1)
    user.choose(user.controls.image, user.viewer.add_image(other.image, name="other"))
    user.press("Apply model")
    user.wait()
    assert agreement(user.labels, other.truth) > 0.97
    assert np.array_equal(user.copied_result().labels, user.labels)


@pytest.mark.parametrize("alone", [True, False])
def test_a_saved_model_is_applied_to_a_stack(user, scene, result, path, alone):
    (result.model if alone else result).save(path)
    user.viewer.add_image(np.stack([scene.image] * 2))
    user.wait()
    user.widget.open_model(path)
    user.wait()
    assert agreement(user.labels[1], scene.truth) > 0.98
    assert user.controls.classes.item(1, class_table.NAME).text() == "Nuclei"
    assert np.array_equal(user.copied_result().labels, user.labels)


def test_copy_as_python_reproduces_the_result(user, scene):
    image, _ = user.segment(scene, name='it\'s "quoted"\n')
    controls = user.controls.settings.controls
    controls["scale"].value, controls["classifier"].value = 4, "knn"
    controls["pixel_size_um"].value, controls["resolution_um"].value = 0.5, 0.8
    user.controls.classes.item(0, class_table.NAME).setText("ignore")
    user.wait()
    image.name += " renamed"
    copied = user.copied_result()
    assert np.array_equal(copied.labels, user.labels)
    assert copied.areas.equals(user.widget.work.result.areas)


def test_a_damaged_model_or_a_failed_save_is_a_notification(user, scene, path):
    _, strokes = user.segment(scene)
    path.write_text("damaged")
    user.widget.open_model(path)
    user.widget.save(path.parent / "missing" / path.name)
    user.wait()
    assert "damaged" in user.warnings[0]
    assert user.warnings[1].startswith("Not saved.")
    assert np.array_equal(strokes.data, scene.scribbles)


def test_a_stroke_corrects_an_applied_model_and_that_is_what_is_saved(user, scene, result, path):
    result.model.save(path)
    user.viewer.add_image(scene.image)
    user.wait()
    user.widget.open_model(path)
    user.paint(np.pad([[3, 3]], [(70, 25), (93, 33)]))
    user.wait()
    labels = user.labels
    assert np.unique(labels).tolist() == [1, 2, 3]
    assert np.array_equal(user.copied_result().labels, labels)
    save_and_reopen(user, path.with_name("refined.selftrain.pathseg"))
    user.press("Run")
    user.wait()
    assert np.array_equal(user.labels, labels)
    user.controls.on_base.native.click()
    user.wait()
    assert "Only one class" in user.status


def test_a_model_never_renames_the_users_classes(user, scene, result, path):
    result.model.save(path)
    user.segment(scene)
    user.controls.classes.item(0, class_table.NAME).setText("Glass")
    user.widget.open_model(path)
    user.wait()
    assert "'Glass' in this image's marks but 'Stroma'" in user.warnings[0]
    assert user.widget.work.classes[0].name == "Glass"


@pytest.mark.parametrize(("most", "role"), [(32, "strokes"), (1, "clicks")])
def test_a_reopened_slide_keeps_its_link_and_every_stroke(
    user, path, shrink_memory, monkeypatch, most, role
):
    shrink_memory()
    monkeypatch.setattr(sheets, "_MOST_SHEETS", most)
    scene = scenes.discs((600, 600))
    scene.scribbles[-2, -3] = 1
    tifffile.imwrite(slide := path.with_name("slide.tif"), scene.image, tile=(128, 128))
    first = ps.self_train(slide, scene.scribbles)
    first.save(path)
    read(user, path)
    assert user.layer(role) is not None
    user.widget.save(again := path.with_name("again.selftrain.pathseg"))
    user.wait()
    assert ps.load(again).source.image.path == slide
    assert np.array_equal(ps.load(again).marks.points, first.marks.points)
