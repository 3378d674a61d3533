"""The widgets on a slide."""

import threading

import glass
import numpy as np
import pandas as pd
import pytest
from scenes import agreement
from sections import section

import napari_pathseg as ps
from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.plugin import jobs, readers
from napari_pathseg.plugin.layers import add_data
from napari_pathseg.plugin.tissue import SharedTissue
from napari_pathseg.plugin.widgets.dpc.widget import DpcWidget
from napari_pathseg.plugin.widgets.mitosis.widget import MitosisWidget


def add(user, path, reader=readers.get_slide_reader):
    layers = [add_data(user.viewer, *each) for each in reader(str(path))(str(path))]
    user.wait()
    return layers[0]


def value_at(layer, place):
    """Of the slide's pixels, which are 1 µm wide."""
    data = layer.data[0] if layer.multiscale else layer.data
    index = np.rint(layer.world_to_data(place)).astype(int)
    return int(data[tuple(index)]) if ((index >= 0) & (index < data.shape)).all() else 0


def look_at(user, place, span):
    camera = user.viewer.scene.camera
    camera.center, camera.zoom = place, max(user.viewer.canvas.size) / span
    user.wait()


def dab(user, value, place):
    user.pick(value)
    layer = user.viewer.layers.selection.active
    layer.paint(layer.world_to_data(place), value)
    return layer


def scribble(user):
    for value, places in glass.CLICKS.items():
        for place in places:
            dab(user, value, place)
    user.wait()


def tissue_layer(user):
    return user.widget.work.shared_tissue(user.viewer).layer(user.viewer, "tissue")


def choose_region(user, text):
    user.controls.scope.region.control.native.setCurrentText(text)
    user.wait()


@pytest.fixture
def held_tiles(monkeypatch):
    """Each tile after the first two waits, until this is set."""
    monkeypatch.setattr(jobs, "_QUIET_SECONDS", 0)
    gate, put, count = threading.Event(), Pyramid.put, []

    def held(*arguments):
        count.append(1)
        assert len(count) <= 2 or gate.wait(30)
        put(*arguments)

    monkeypatch.setattr(Pyramid, "put", held)
    yield gate
    gate.set()


def test_strokes_segment_the_tissue_as_a_pyramid_and_the_console_repeats_it(user, slide):
    add(user, slide)
    scribble(user)
    labels = user.layer("labels")
    assert labels.multiscale
    places = glass.PINK, (700, 850), glass.GLASS
    assert [value_at(labels, place) for place in places] == [1, 2, 0]
    assert "2 µm a pixel" in user.status
    assert not tissue_layer(user).visible
    assert np.array_equal(user.copied_result().labels, user.widget.work.result.labels)


def test_the_tissue_mask_can_be_erased_and_turned_off(user, slide):
    add(user, slide)
    scribble(user)
    user.controls.scope.edit.native.click()
    tissue = user.viewer.layers.selection.active
    assert SharedTissue.of(tissue, "tissue")
    tissue.paint(tissue.world_to_data((650, 450)), 0)
    user.wait()
    assert not value_at(user.layer("labels"), (650, 450))
    assert not user.copied_result().labels[650, 450]
    user.controls.scope.skip.native.click()
    user.wait()
    assert value_at(user.layer("labels"), (650, 450)) == 1
    assert value_at(user.layer("labels"), glass.GLASS)


def test_the_current_view_follows_the_camera_and_all_marks_teach(user, slide):
    add(user, slide)
    scribble(user)
    look_at(user, (600, 450), 120)
    choose_region(user, "current view")
    assert [value_at(user.layer("labels"), at) for at in [(600, 450), (600, 520)]] == [1, 0]
    look_at(user, (300, 820), 120)
    assert [value_at(user.layer("labels"), at) for at in [(600, 450), (300, 820)]] == [0, 2]
    assert user.copied_result().areas.equals(user.widget.work.result.areas)
    user.press("Apply model")
    user.wait()
    assert [value_at(user.layer("labels"), at) for at in [(600, 450), (300, 820)]] == [1, 2]


def test_close_up_the_brush_gets_a_finer_layer_and_all_are_reopened(user, slide):
    add(user, slide)
    user.pick(1)
    look_at(user, (400, 400), 100)
    look_at(user, glass.PINK, 100)
    first, work = dab(user, 1, glass.PINK), user.widget.work
    assert len(work.layers(user.viewer, "strokes")) == 2
    look_at(user, (700, 850), 100)
    second = dab(user, 2, (700, 850))
    look_at(user, (450, 600), 1200)
    wide = dab(user, 1, (650, 250))
    user.wait()
    assert [layer.scale[0] for layer in (first, second, wide)] == [2, 2, 8]
    result = work.result
    user.widget.save(path := slide.with_name("a.selftrain.pathseg"))
    user.wait()
    user.viewer.layers.clear()
    add(user, path, readers.get_selftrain_reader)
    assert user.layer("clicks") is None
    assert tissue_layer(user) is not None
    user.press("Run")
    user.wait()
    assert user.widget.work.result.marks == result.marks
    assert agreement(user.widget.work.result.labels, result.labels) > 0.999


def test_tiles_near_the_view_come_first_and_cancel_takes_them_back(user, slide, held_tiles):
    add(user, slide)
    user.controls.live.value = False
    user.controls.settings.controls["resolution_um"].value = 1
    scribble(user)
    look_at(user, (640, 820), 1200)
    user.press("Run")
    user.qtbot.waitUntil(lambda: user.layer("labels") is not None, timeout=30_000)
    assert [value_at(user.layer("labels"), at) for at in [(640, 820), glass.PINK]] == [2, 0]
    user.widget.cancel()
    held_tiles.set()
    user.wait()
    assert user.layer("labels") is None


def test_superpixels_show_as_they_are_cut_and_go_on_to_self_training(
    registered, person, slide, held_tiles
):
    person.open_widget(DpcWidget)
    add(person, slide)
    person.controls.n_clusters.value = 3
    person.press("Run")
    person.qtbot.waitUntil(lambda: "slide so far" in person.viewer.layers, timeout=30_000)
    held_tiles.set()
    person.wait()
    assert "slide so far" not in person.viewer.layers
    regions, labels = person.layer("regions"), np.asarray(person.widget.work.result.labels)
    assert regions.multiscale
    for place in (glass.PINK, glass.PURPLE, glass.GLASS):
        assert value_at(regions, place) == labels[place]
    person.controls.decision.hovered.emit(40)
    outline = person.layer("pointer").data[0, 0]
    assert person.widget.work.result.mosaic.tiled.compute()[tuple(outline.astype(int))] == 41
    person.press("Use as scribbles")
    person.widget = next(
        w for w in person.viewer.window.dock_widgets.values() if w != person.widget
    )
    person.wait()
    learnt = np.asarray(person.widget.work.result.labels)
    assert agreement(learnt[labels > 0], labels[labels > 0]) > 0.97


def test_superpixels_of_the_view_are_saved_with_the_tissue(person, slide):
    person.open_widget(DpcWidget)
    add(person, slide)
    look_at(person, (420, 560), 400)
    choose_region(person, "current view")
    person.press("Run")
    person.wait()
    result = person.widget.work.result
    assert np.ptp(result.region.corners, axis=0).max() == pytest.approx(400, abs=1)
    assert np.array_equal(person.copied_result().labels, result.labels)
    person.widget.save(path := slide.with_name("a.dpc.pathseg"))
    person.wait()
    person.viewer.layers.clear()
    add(person, path, readers.get_dpc_reader)
    assert np.array_equal(tissue_layer(person).data, ps.find_tissue(slide).mask)


def test_a_stroke_that_is_undone_comes_back_where_it_was(user, slide):
    add(user, slide)
    look_at(user, glass.PINK, 100)
    layer = dab(user, 1, glass.PINK)
    layer.undo()
    look_at(user, (700, 850), 100)
    layer.redo()
    assert value_at(layer, glass.PINK) == 1


def test_the_tissue_of_a_saved_region_does_not_limit_the_next_run(person, slide):
    ps.dpc_segment(slide, region=(0, 0, 450, 600)).save(path := slide.with_name("a.dpc.pathseg"))
    person.open_widget(DpcWidget)
    add(person, path, readers.get_dpc_reader)
    choose_region(person, "whole image")
    person.press("Run")
    person.controls.scope.edit.native.click()
    person.wait()
    assert value_at(person.layer("regions"), glass.PURPLE)


def test_a_result_from_a_path_is_shown_on_that_file_s_layer(person, slide):
    person.open_widget(DpcWidget)
    image = add(person, slide)
    image.scale, image.translate = (0.5, 0.5), (40, 70)
    regions, _ = ps.show(ps.dpc_segment(slide, downsample=1), person.viewer)
    assert regions.data_to_world((5, 6)) == image.data_to_world((5, 6))


def test_undo_takes_back_the_last_stroke_in_whichever_layer(user, slide):
    add(user, slide)
    wide = dab(user, 1, glass.PINK)
    look_at(user, (700, 850), 100)
    close = dab(user, 2, (700, 850))
    look_at(user, (450, 600), 1200)
    assert user.viewer.layers.selection.active == wide
    undo = next(action for action in wide.keymap.values() if action.__name__ == "undo")
    undo(wide)
    assert (wide.data.any(), close.data.any()) == (True, False)


def test_shapes_limit_the_export_though_the_marks_lie_outside(user, slide):
    add(user, slide)
    scribble(user)
    box = [(299.5, 199.5), (359.5, 279.5)]
    shapes = user.viewer.add_shapes([box], shape_type="rectangle", units=("um", "um"))
    user.controls.live.value = False
    user.choose(user.controls.scope.region, shapes)
    user.widget.export(".csv", path := slide.with_name("areas.csv"))
    user.wait()
    assert pd.read_csv(path)["pixels"].tolist() == [60 * 80, 0]


def test_a_reopened_slide_takes_another_resolution(user, slide):
    add(user, slide)
    scribble(user)
    user.widget.save(path := slide.with_name("a.selftrain.pathseg"))
    user.wait()
    user.viewer.layers.clear()
    add(user, path, readers.get_selftrain_reader)
    user.controls.settings.controls["resolution_um"].value = 4
    user.wait()
    assert "4 µm a pixel" in user.status


def test_the_mitosis_count_follows_the_tissue_mask_and_is_saved(person, tmp_path, shrink_memory):
    image = np.full((1100, 1800, 3), 242, np.uint8)
    image[64:576, 64:784] = image[512:1024, 1024:1744] = section()
    shrink_memory()
    person.open_widget(MitosisWidget)
    add(person, glass.written(tmp_path / "slide.tif", image, 0.25))
    person.press("Run")
    person.wait()
    before, tissue = person.widget.work.result, tissue_layer(person)
    person.controls.scope.edit.native.click()
    tissue.fill(tissue.world_to_data((200, 350)), 0)
    person.wait()
    after = person.widget.work.result
    assert 0 < after.count == (before.points[:, 1] < 900).sum() < before.count
    assert after.tissue_mm2 == pytest.approx(before.tissue_mm2 / 2, rel=0.05)
    assert person.copied_result().count == after.count
    person.widget.save(path := tmp_path / "a.mitosis.pathseg")
    person.wait()
    person.viewer.layers.clear()
    add(person, path, readers.get_mitosis_reader)
    assert np.array_equal(tissue_layer(person).data, tissue.data)
    assert person.widget.work.result.count == after.count
