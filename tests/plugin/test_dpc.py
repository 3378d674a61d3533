import numpy as np
import pandas as pd
import PIL.Image
import pytest
from patchwork import COLOURS, DISCS, PICTURE, QUARTERS, photographed
from qtpy.QtCore import QPoint, Qt

import napari_pathseg as ps
from napari_pathseg.core.placement import Placement
from napari_pathseg.dpc import segmentation
from napari_pathseg.plugin import reopening
from napari_pathseg.plugin.widgets.dpc.widget import DpcWidget


@pytest.fixture
def user(person):
    person.open_widget(DpcWidget)
    return person


def run(user, image=PICTURE, **keywords):
    layer = user.viewer.add_image(image, **keywords)
    user.wait()
    user.press("Run")
    user.wait()
    return layer


def click(user, plot, rank):
    point = user.widget.work.result.peaks.ranking[rank]
    place = plot.places()[plot.points.tolist().index(point)].round().astype(int).tolist()
    user.qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=QPoint(*place))
    return point


def values(user):
    return np.unique(user.layer("regions").data).tolist()


def ari(labels, truth):
    return ps.evaluate_clusters(np.asarray(labels), truth).ari


def test_one_press_gives_outlines_and_regions_in_the_images_place(user):
    assert "Needs an image" in user.controls.buttons["Run"].tooltip
    image = run(user, scale=(2, 2), translate=(50, 7), rotate=20, units="um")
    assert ari(user.layer("regions").data, DISCS) > 0.96
    assert 0 < user.layer("outlines").data.mean() < 0.4
    features = user.layer("regions").features
    assert features["area_um2"].tolist() == (4 * features["pixels"]).tolist()
    assert "3 clusters" in user.status
    user.controls.means.value = True
    assert np.abs(user.layer("means").data - COLOURS[DISCS]).mean() < 2
    image.translate = (0, 90)
    for role in ("regions", "outlines", "means"):
        np.testing.assert_allclose(
            Placement.of(user.layer(role)).matrix(), Placement.of(image).matrix(), atol=1e-9
        )
    user.press("Run")
    user.wait()
    assert len(user.viewer.layers) == 4


def test_the_graph_and_the_number_recolour_without_a_run(user, monkeypatch):
    run(user, photographed(COLOURS[QUARTERS]))
    with monkeypatch.context() as patch:
        patch.delattr(segmentation, "describe")
        user.controls.n_clusters.value = 2
        assert values(user) == [1, 2]
        point = click(user, user.controls.decision, 3)
        assert user.widget.work.result.peaks.centres[-1] == point
        assert user.controls.n_clusters.value == len(user.layer("regions").features) == 3
    np.testing.assert_array_equal(user.copied_result().labels, user.layer("regions").data)
    click(user, user.controls.decision, 3)
    assert values(user) == [1, 2]
    click(user, user.controls.decision, 0)
    assert "always a centre" in user.status
    click(user, user.controls.gammas, 3)
    assert ari(user.layer("regions").data, QUARTERS) > 0.96


def test_a_step_starts_from_the_automatic_number_and_keeps_the_picks(user):
    run(user)
    box = user.controls.n_clusters.native
    user.qtbot.keyClick(box, Qt.Key.Key_Up)
    assert values(user) == [1, 2, 3, 4]
    user.controls.n_clusters.value = 2
    user.controls.decision.clicked.emit(int(user.widget.work.result.peaks.ranking[-1]))
    picked = user.widget.work.result.peaks.centres.tolist()
    user.controls.settings.controls["n_superpixels"].value = 99
    for key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
        user.qtbot.keyClick(box, key)
    assert user.widget.work.result.peaks.centres.tolist() == picked
    assert "Press Run" in user.status


def test_regions_painted_before_the_widget_opens_become_the_users(person, registered, tmp_path):
    ps.dpc_segment(PICTURE).save(tmp_path / "a.dpc.pathseg")
    painted = person.viewer.open(tmp_path / "a.dpc.pathseg", plugin="napari-pathseg")[1]
    painted.paint((5, 5), 9)
    person.open_widget(DpcWidget)
    person.controls.n_clusters.value = 2
    assert painted.data[5, 5] == 9
    assert values(person) == [1, 2]
    assert not person.layer("regions").editable


def test_too_many_clusters_keeps_the_result(user):
    user.viewer.add_image(PICTURE)
    user.wait()
    user.controls.settings.controls["n_superpixels"].value = 200
    user.press("Run")
    user.wait()
    user.controls.n_clusters.value = 250
    assert "Ask for fewer" in user.warnings[0]
    assert values(user) == [1, 2, 3]


def test_hovering_outlines_the_superpixel_on_its_plane(user):
    run(user, np.stack([PICTURE, PICTURE[::-1]]), rgb=True)
    user.viewer.dims.set_point(0, 0)
    result = user.widget.work.result
    user.controls.decision.hovered.emit(400)
    corners = user.layer("pointer").data[:-4, 0].astype(int)
    assert (result.superpixels[tuple(corners.T)] == 401).all()
    assert user.viewer.dims.point[0] == 1
    user.controls.decision.hovered.emit(None)
    assert not len(user.layer("pointer").data)


def test_a_region_and_channels_in_separate_layers(user):
    channels = photographed(COLOURS[DISCS])[..., :2]
    user.viewer.add_image(channels, channel_axis=-1)
    shapes = user.viewer.add_shapes([[(9.5, 9.5), (119.5, 189.5)]], shape_type="rectangle")
    user.choose(user.controls.scope.region, shapes)
    user.press("Run")
    user.wait()
    result = user.widget.work.result
    assert len(result.regions.filter(like="mean_").columns) == 2
    assert user.layer("regions").data.shape == (110, 180)
    np.testing.assert_array_equal(user.layer("regions").translate, (10, 10))
    np.testing.assert_array_equal(user.copied_result().labels, result.labels)


def test_use_as_scribbles_starts_self_training_and_spares_earlier_strokes(user, registered):
    run(user)
    user.controls.table.selectRow(0)
    user.press("Use as scribbles")
    assert "two classes" in user.warnings[0]
    user.controls.table.clearSelection()
    user.press("Use as scribbles")
    training = list(user.viewer.window.dock_widgets.values())[-1]
    user.qtbot.waitUntil(lambda: training.settled and training.work.result is not None)
    assert ari(training.work.result.labels, DISCS) > 0.9
    first = training.work.layer(user.viewer, "strokes")
    user.controls.n_clusters.value = 2
    for agrees, classes in ((False, 3), (True, 2)):
        user.widget.confirm = lambda question, answer=agrees: answer
        user.press("Use as scribbles")
        user.qtbot.waitUntil(lambda: training.settled)
        assert len(training.work.result.model.classes) == classes
    assert first in user.viewer.layers
    assert first.data.max() == 3


@pytest.mark.parametrize("keeps_image", [True, False])
def test_saved_work_reopens_with_its_graph(user, registered, tmp_path, monkeypatch, keeps_image):
    monkeypatch.setattr(reopening, "show_warning", user.warnings.append)
    PIL.Image.fromarray(PICTURE).save(tmp_path / "discs.png")
    result = ps.dpc_segment(tmp_path / "discs.png", n_superpixels=200, region=(0, 20, 150, 200))
    result.with_centres(result.peaks.centres[[2]]).save(tmp_path / "a.dpc.pathseg")
    if not keeps_image:
        (tmp_path / "discs.png").unlink()
    user.viewer.open(tmp_path / "a.dpc.pathseg", plugin="napari-pathseg")
    user.wait()
    assert len(user.warnings) == (not keeps_image)
    assert values(user) == [1, 2]
    assert user.controls.settings.controls["n_superpixels"].value == 200
    user.controls.n_clusters.value = 3
    if keeps_image:
        user.press("Run")
        user.wait()
    user.widget.save(tmp_path / "b.dpc.pathseg")
    user.widget.export(".csv", tmp_path / "b.csv")
    user.wait()
    again = ps.load(tmp_path / "b.dpc.pathseg")
    np.testing.assert_array_equal(again.superpixels, result.superpixels)
    assert ari(again.labels, result.labels) == 1
    assert pd.read_csv(tmp_path / "b.csv")["label"].tolist() == [1, 2, 3]


def test_each_image_keeps_its_own_result_and_a_deleted_one_gets_none(user):
    first = run(user, name="first")
    user.controls.n_clusters.value = 2
    run(user, photographed(COLOURS[QUARTERS]), name="second")
    assert values(user) == [1, 2, 3, 4]
    user.choose(user.controls.image, first)
    assert user.controls.n_clusters.value == 2
    third = user.viewer.add_image(PICTURE)
    user.wait()
    user.press("Run")
    user.viewer.layers.remove(third)
    user.wait()
    assert len(user.viewer.layers) == 6
