import numpy as np
import pytest
import shapely
import tifffile
from patchwork import DISCS, PICTURE
from qtpy.QtWidgets import QFileDialog

import napari_pathseg as ps
from napari_pathseg.io.geojson import Annotation
from napari_pathseg.plugin.exchange import annotations, dialogs, slides

PLUGIN = {"plugin": "napari-pathseg"}
SIZES = {f"PhysicalSize{axis}": 0.5 for axis in "XY"}


@pytest.fixture
def viewer(registered, make_napari_viewer):
    return make_napari_viewer()


def pick(monkeypatch, file):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *arguments: (str(file), ""))


def test_a_slide_opens_with_its_markers_in_micrometres(viewer, tmp_path):
    metadata = SIZES | {"axes": "CYX", "Channel": {"Name": ["DAPI", "CD8"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.moveaxis(PICTURE, -1, 0)[:2], metadata=metadata)
    first, second = viewer.open(tmp_path / "a.ome.tif", **PLUGIN)
    assert (first.name, second.name, str(first.units[0])) == ("DAPI", "CD8", "micrometer")
    assert second.scale.tolist() == [0.5, 0.5]
    np.testing.assert_array_equal(second.data, PICTURE[..., 1])


def test_a_slide_with_no_pyramid_gets_one_only_to_look_at(
    viewer, tmp_path, monkeypatch, shrink_memory
):
    shrink_memory()
    values = np.tile(PICTURE, (8, 6, 1))
    tifffile.imwrite(tmp_path / "a.tif", values, tile=(256, 256))
    pick(monkeypatch, tmp_path / "a.tif")
    slides.ask_to_open_slide()
    (layer,) = viewer.layers
    assert [level.shape[0] for level in layer.data] == [1200, 300, 75]
    np.testing.assert_array_equal(layer.data[1], values[::4, ::4])
    image = ps.as_image(layer)
    assert (len(image.levels), image.path) == (1, tmp_path / "a.tif")


@pytest.mark.parametrize("seed", range(3))
def test_labels_to_geojson_to_shapes_to_geojson_is_exact(viewer, tmp_path, seed):
    labels = np.random.default_rng(seed).choice(3, (24, 31), p=(0.15, 0.7, 0.15))
    place = {"scale": (0.5, 0.5), "translate": (40, 7), "units": "um"}
    viewer.add_image(PICTURE[:24, :31], rgb=True, **place)
    viewer.add_labels(labels, **place).save(tmp_path / "a.geojson")
    written = ps.read_annotations(tmp_path / "a.geojson")
    np.testing.assert_array_equal(written.to_labels(labels.shape), labels)
    labels *= 3
    ps.Annotations.from_labels(labels, {3: "Strôma", 6: "腫瘍"}).save(tmp_path / "b.geojson")
    (shapes,) = viewer.open(tmp_path / "b.geojson", **PLUGIN)
    assert shapes.translate.tolist() == [40, 7]
    shapes.save(tmp_path / "c.geojson")
    again = ps.read_annotations(tmp_path / "c.geojson")
    assert again.classes == ["Strôma", "腫瘍"]
    np.testing.assert_array_equal(again.to_labels(labels.shape), labels)
    inside = ps.superpixels(viewer.layers[0], region=shapes) > 0
    np.testing.assert_array_equal(inside, labels > 0)


def test_several_layers_go_into_one_file_in_the_images_pixels(viewer, tmp_path):
    viewer.add_image(PICTURE, scale=(2, 2))
    viewer.add_points([(20, 60)], features={"class": ["cell"], "score": [0.5]}, face_color="red")
    viewer.add_shapes([[(0, 0), (8, 0)], [(0, 0), (40, 80)]], shape_type=["line", "ellipse"])
    viewer.layers.selection = viewer.layers[1:]
    viewer.layers.save(tmp_path / "a.geojson", selected=True, **PLUGIN)
    found = ps.read_annotations(tmp_path / "a.geojson")
    assert (found.points.tolist(), found.point_classes) == ([[10, 30]], ["cell"])
    assert (found.items[0].colour, found.shapes[0].length) == ("#ff0000", 4)
    assert '"score": 0.5' in (tmp_path / "a.geojson").read_text()
    viewer.add_image(PICTURE, scale=(3, 3))
    with pytest.raises(OSError, match="several images"):
        viewer.layers[1].save(tmp_path / "a.geojson")


def test_a_coarse_result_is_written_where_it_lies(viewer, tmp_path):
    image = viewer.add_image(PICTURE, scale=(0.5, 0.5), units="um")
    result = ps.dpc_segment(image, downsample=2, region=(10, 20, 150, 200))
    regions, _ = ps.show(result, viewer)
    regions.save(tmp_path / "a.geojson")
    traced = ps.read_annotations(tmp_path / "a.geojson").to_labels(DISCS.shape)
    np.testing.assert_array_equal(traced, result.labels)
    regions.save(tmp_path / "a.ome.tif")
    (written,) = viewer.open(tmp_path / "a.ome.tif", **PLUGIN)
    assert (written.scale.tolist(), written.editable, written.selected_label) == ([1, 1], True, 1)
    np.testing.assert_array_equal(written.data, regions.data)


def test_annotations_opened_first_move_onto_their_image(viewer, tmp_path):
    ps.Annotations((Annotation(shapely.box(10, 20, 30, 40)),)).save(tmp_path / "a.geojson")
    (shapes,) = viewer.open(tmp_path / "a.geojson", **PLUGIN)
    viewer.add_image(PICTURE, scale=(0.5, 0.5), units="um")
    viewer.add_image(PICTURE, scale=(3, 3), units="um")
    assert shapes.scale.tolist() == [0.5, 0.5]
    shapes.save(tmp_path / "b.geojson")
    assert ps.read_annotations(tmp_path / "b.geojson").shapes[0].bounds == (10, 20, 30, 40)


def test_annotations_teach_the_widget_and_its_result_keeps_their_names(user, registered, tmp_path):
    boxes = {"glass": (130, 10, 140, 90), "pink": (50, 45, 70, 65), "violet": (88, 140, 99, 155)}
    items = [Annotation(shapely.box(*box), name) for name, box in boxes.items()]
    ps.Annotations(tuple(items)).save(tmp_path / "a.geojson")
    image = user.viewer.add_image(PICTURE, scale=(2, 2))
    (shapes,) = user.viewer.open(tmp_path / "a.geojson", **PLUGIN)
    assert (ps.self_train(image, shapes).labels == DISCS).mean() > 0.95
    user.choose(user.controls.layers["strokes"], shapes)
    user.wait()
    assert (user.labels == DISCS).mean() > 0.95
    user.layer("labels").save(tmp_path / "b.geojson")
    assert ps.read_annotations(tmp_path / "b.geojson").classes == list(boxes)


def test_every_public_file_opens_as_layers(viewer, data, monkeypatch):
    monkeypatch.setattr(dialogs, "show_warning", pytest.fail)
    for file in (each for name in ("geojson", "*_xml") for each in data.glob(f"formats/{name}/*")):
        pick(monkeypatch, file)
        annotations.ask_to_open_annotations()
        expected = {item.class_name for item in ps.read_annotations(file).items}
        assert {name for layer in viewer.layers for name in layer.features["class"]} == expected
        viewer.layers.clear()
