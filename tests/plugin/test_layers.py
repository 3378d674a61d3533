"""Transforms, units, pyramids, stacks and channels."""

import copy

import dask.array as da
import numpy as np
import pytest
import scenes
import tifffile
from scenes import agreement

import napari_pathseg as ps

PLACED = {
    "scale": (0.5, 2),
    "translate": (30, -7),
    "rotate": 25,
    "shear": (0.2,),
    "affine": [[1, 0.1, 5], [0, 1, 9], [0, 0, 1]],
    "units": ("um", "um"),
}


def lies_on(layer, image):
    points = [(0, 0), (10, 70), (90, 3)]
    return layer.units == image.units and all(
        np.allclose(layer.data_to_world(point), image.data_to_world(point)) for point in points
    )


def test_results_carry_the_whole_transform_and_the_units(user, scene, result):
    user.controls.extras["uncertainty"].value = True
    image, _ = user.segment(scene, **PLACED)
    ps.show(result, user.viewer, like=image)
    ps.show(ps.self_train(image, scene.scribbles), user.viewer)
    assert len(user.viewer.layers) == 6
    assert all(lies_on(layer, image) for layer in user.viewer.layers)
    assert np.array_equal(user.labels, result.labels)
    assert user.widget.work.result.source.pixel_size_um == 1


def test_strokes_and_results_move_with_their_image(user, scene, result):
    image, _ = user.segment(scene)
    for name, value in PLACED.items():
        setattr(image, name, value)
    user.wait()
    assert all(lies_on(layer, image) for layer in user.viewer.layers)
    assert np.array_equal(user.labels, result.labels)


def test_scribbles_and_image_meet_in_world_coordinates(user, scene):
    image = user.viewer.add_image(scene.image, scale=(0.5, 0.5), translate=(10, 20))
    coarse = np.zeros((40, 60), np.uint8)
    coarse[6, 13:20], coarse[11, 16:20] = 1, 2
    strokes = user.viewer.add_labels(coarse, scale=(2, 2), translate=(0.25, 0.25))
    user.choose(user.controls.layers["strokes"], strokes)
    user.wait()
    assert agreement(user.labels, scene.truth) > 0.97
    certain = ps.self_train(image, strokes).probabilities[..., 1] == 1
    assert certain[23:27, 23:39].all()
    assert np.array_equal(strokes.data, coarse)


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [({"scale": (0.5, 0.5)}, None), ({"scale": (250, 250), "units": ("nm", "nm")}, 0.25)],
)
def test_a_scale_is_a_calibration_only_with_units(user, scene, keywords, expected):
    assert ps.as_image(user.viewer.add_image(scene.image, **keywords)).pixel_size_um == expected


def test_pixel_size_and_channels_are_recovered_from_naparis_own_reader(user, tmp_path):
    from napari.layers._source import layer_source

    scene, path = scenes.fluorescence(5), tmp_path / "a.ome.tif"
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.4, "PhysicalSizeY": 0.4}
    tifffile.imwrite(path, np.moveaxis(scene.image, -1, 0), metadata=metadata)
    with layer_source(path=str(path)):
        user.viewer.add_image(tifffile.imread(path))
    user.paint(scene.scribbles)
    user.wait()
    assert agreement(user.labels, scene.truth) > 0.96
    assert user.widget.work.result.source.pixel_size_um == 0.4


def test_a_multiscale_layer_is_read_at_its_finest_level(user, scene, result):
    levels = [scene.image, scene.image[::2, ::2], scene.image[::4, ::4]]
    user.segment(scene._replace(image=levels), multiscale=True)
    assert np.array_equal(user.labels, result.labels)


def test_a_slide_gets_a_small_paintable_layer(user, shrink_memory):
    shrink_memory()
    scene = scenes.discs((192, 256))
    huge = da.from_array(scene.image).repeat(8, 0).repeat(8, 1)
    _, strokes = user.segment(scene._replace(image=[huge, scene.image]), multiscale=True)
    assert not strokes.multiscale
    assert strokes.data.shape == scene.truth.shape
    assert user.layer("labels").data_to_world((0, 255)) == pytest.approx((3.5, 2043.5))
    assert agreement(user.labels, scene.truth) > 0.98
    assert user.widget.work.result.areas["pixels"].sum() == 64 * scene.truth.size


def test_a_layer_of_three_planes_is_a_stack(user, scene):
    grey = scene.image[..., 1]
    scribbles = np.stack([0 * grey, scene.scribbles, 0 * grey])
    user.segment(scenes.Scene(np.stack([grey, grey, grey[::-1, ::-1]]), None, scribbles))
    assert agreement(user.labels[2], scene.truth[::-1, ::-1]) > 0.98
    user.viewer.dims.set_point(0, 0)
    user.press("Next suggestion")
    user.wait()
    assert user.viewer.dims.point[0] == 1


def test_channels_held_as_separate_layers(user):
    scene = scenes.fluorescence(3)
    channels = user.viewer.add_image(scene.image, channel_axis=-1, name=["CD3", "CD8", "DAPI"])
    strokes = user.paint(scene.scribbles)
    user.wait()
    assert agreement(user.labels, scene.truth) > 0.96
    assert np.array_equal(ps.self_train(list(channels), strokes).labels, user.labels)


def test_a_region_of_shapes(user, scene):
    user.segment(scene, scale=(2, 2))
    shapes = user.viewer.add_shapes([[[0, 0], [0, 120], [96, 120], [96, 0]]], shape_type="ellipse")
    user.choose(user.controls.scope.region, shapes)
    user.wait()
    assert np.count_nonzero(user.labels) == pytest.approx(np.pi * 24 * 30, rel=0.02)
    assert user.labels[24, 30] == 2


def test_the_image_in_hand_is_the_one_in_view(user, scene):
    first, strokes = user.segment(scene)
    second = user.viewer.add_image(scene.image[::-1], name="second")
    user.wait()
    assert user.layer("image") == second
    user.viewer.layers.selection.active = strokes
    user.wait()
    assert user.layer("image") == first
    assert user.viewer.layers[0] == second
    assert user.viewer.layers.selection.active == strokes


def test_a_layer_made_from_the_image_is_not_part_of_its_work(user, scene):
    image, strokes = user.segment(scene)
    work = user.widget.work
    user.viewer.add_image(scene.image[..., 0], metadata=dict(image.metadata))
    user.viewer.add_labels(scene.truth, metadata=copy.deepcopy(strokes.metadata))
    user.wait()
    assert work.layers(user.viewer, "image") == [image]
    assert work.layers(user.viewer, "strokes") == [strokes]


def test_channel_layers_of_another_slide_are_matched(user):
    scene = scenes.fluorescence(2)
    first, second = (
        list(user.viewer.add_image(scene.image, channel_axis=-1, name=[f"{s}_CD3", f"{s}_DAPI"]))
        for s in ("slide A", "slide B")
    )
    model = ps.self_train(first, scene.scribbles).model
    assert agreement(model.predict(second[::-1]).labels, scene.truth) > 0.96
