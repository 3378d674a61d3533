import dataclasses

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import scenes
from scenes import agreement

import napari_pathseg as ps


def test_a_model_segments_another_image(result):
    other = scenes.discs((150, 90), seed=1)
    predicted = result.model.predict(other.image)
    assert agreement(predicted.labels, other.truth) > 0.98
    assert predicted.suggestions.shape == (20, 2)


def test_each_image_may_hold_a_different_class(scene, tmp_path):
    other = scenes.discs((60, 70), seed=1)
    scribbles = [scene.scribbles * (scene.scribbles == 1), other.scribbles * (other.scribbles == 2)]
    ps.self_train([scene.image, other.image], scribbles).save(tmp_path / "both")
    results = ps.load(tmp_path / "both")
    assert agreement(results.labels[0], scene.truth) > 0.97
    assert agreement(results[1].labels, other.truth) > 0.97


def test_a_model_resamples_to_its_pixel_size():
    scene = scenes.textures()
    model = ps.self_train(scene.image, scene.scribbles, pixel_size_um=1).model
    finer = scene.image.repeat(4, 0).repeat(4, 1)
    labels = model.predict(finer, pixel_size_um=0.25).labels
    assert agreement(labels[::4, ::4], scene.truth) > 0.95
    assert agreement(model.predict(finer, pixel_size_um=1).labels[::4, ::4], scene.truth) < 0.8
    with pytest.raises(ps.InputError, match="pixel size is unknown"):
        model.predict(finer)


def test_a_model_refuses_other_channels(result, scene):
    with pytest.raises(ps.InputError, match=r"needs RGB.*one grey channel"):
        result.model.predict(scene.image[..., 0])
    grey = ps.self_train(scene.image[..., 0], scene.scribbles).model
    with pytest.raises(ps.InputError, match=r"needs one grey channel.*RGB"):
        grey.predict(scene.image)


def test_named_channels_are_matched_by_name():
    scene = scenes.fluorescence(2)

    def named(values, *names):
        return dataclasses.replace(ps.as_image(values, axes="YXC"), channel_names=names)

    model = ps.self_train(named(scene.image, "CD3", "DAPI"), scene.scribbles).model
    shuffled = named(scene.image[..., [1, 0, 0]], "dapi", "CD8", "CD3")
    assert agreement(model.predict(shuffled).labels, scene.truth) > 0.96
    with pytest.raises(ps.InputError, match=r"CD3, DAPI.*CD8, DAPI"):
        model.predict(named(scene.image, "CD8", "DAPI"))


def test_one_hot_pixel_does_not_change_what_counts_mean(scene):
    noise = np.random.default_rng(0).integers(0, 100, scene.truth.shape)
    counts = (scene.truth * 400.0 + noise).astype(np.uint16)
    model = ps.self_train(counts, scene.scribbles).model
    counts[0, 0] = 60_000
    for dtype in (np.uint16, np.int32, np.float32):
        assert agreement(model.predict(counts.astype(dtype)).labels, scene.truth) > 0.97


@pytest.mark.parametrize("channel", [slice(None), 0])
def test_a_stack_goes_plane_by_plane(scene, channel):
    stack = np.stack([scene.image, scene.image[::-1, ::-1], scene.image])[..., channel]
    scribbles = np.zeros((3, *scene.truth.shape), np.uint8)
    scribbles[2] = scene.scribbles
    result = ps.self_train(stack, scribbles)
    assert agreement(result.labels[1], scene.truth[::-1, ::-1]) > 0.98
    assert (result.suggestions[:, 0] == 2).all()
    planes = [result.model.predict(plane).labels for plane in stack]
    assert np.array_equal(result.model.predict(stack).labels, planes)


@pytest.mark.parametrize("scale", [1, 2, 8, 32])
def test_tiled_equals_untiled(shrink_memory, scale):
    scene = scenes.textures((515, 770))  # The last tiles are 3 and 2 pixels wide.
    model = ps.self_train(scene.image, scene.scribbles, scale=scale).model
    whole = model.predict(scene.image).probabilities
    shrink_memory()
    tiled = model.predict(da.from_array(scene.image)).probabilities
    assert isinstance(tiled, da.Array)
    assert np.abs(tiled.compute() - whole).max() < 0.01
    assert isinstance(model.predict(scene.image).labels, np.ndarray)


def test_a_slide_is_read_only_around_its_marks_and_what_is_asked_for():
    tile, read = scenes.discs((960, 1024)), []

    def decode(block_id=None):
        read.append(block_id)
        return tile.image

    chunks = ((960,) * 60, (1024,) * 60, (3,))
    slide = da.map_blocks(decode, chunks=chunks, meta=np.empty((0, 0, 0), np.uint8))
    result = ps.self_train(slide, {1: [(4, 30), (48, 64)], 2: [(24, 30), (72, 94)]}, tissue=False)
    assert result.labels.shape == (57_600, 61_440)
    assert agreement(result.labels[28_800:29_760, 30_720:31_744], tile.truth) > 0.97
    assert len(set(read)) < 150


def test_marks_add_to_a_base_model(result, tmp_path):
    other = scenes.discs(seed=1)
    image, truth = other.image.copy(), other.truth.copy()
    image[80:], truth[80:] = (60, 160, 60), 3
    ps.self_train(image, {3: [(88, 20), (88, 90)]}, base=result.model).save(tmp_path / "refined")
    refined = ps.load(tmp_path / "refined")
    assert refined.model.class_names == {1: "Stroma", 2: "Nuclei", 3: "Class 3"}
    assert refined.base.class_names == result.model.class_names
    assert agreement(refined.labels, truth) > 0.96
    unmarked = ps.self_train(image, 0 * truth, base=result.model)
    assert np.array_equal(unmarked.labels, result.model.predict(image).labels)


@pytest.mark.parametrize("channel", [slice(None), 0])
@pytest.mark.parametrize("outlier", [1.3, 40])
def test_one_bright_float_does_not_change_the_convention(scene, channel, outlier):
    image = scene.image[..., channel] / 255
    model = ps.self_train(image, scene.scribbles).model
    image[0, 0] = outlier
    assert agreement(model.predict(image).labels, scene.truth) > 0.97


def test_a_colour_is_one_class_across_scribble_pictures(scene, tmp_path):
    colours = np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0)])
    for value in (1, 2):
        PIL.Image.fromarray(colours[scene.scribbles & value]).save(tmp_path / f"{value}.png")
    results = ps.self_train([scene.image] * 2, [tmp_path / "1.png", tmp_path / "2.png"])
    assert agreement(results.labels[0], scene.truth) > 0.97
