import numpy as np
import pytest

import napari_pathseg as ps


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda marks: marks * 0, "no marks"),
        (lambda marks: marks == 2, "Only one class"),
        (lambda marks: marks.T, r"\(128, 96\).*\(96, 128\)"),
        (lambda marks: marks / 4, "whole numbers"),
        (lambda marks: marks.astype(int) - 1, "whole numbers"),
        (lambda marks: np.where(marks, marks, np.nan), "NaN"),
        (lambda marks: np.arange(marks.size).reshape(marks.shape), "limit is 64"),
        (lambda marks: None, "cannot be scribbles"),
        (lambda marks: {1: [(5, 5)], 2: [(120, 90)]}, r"inside the image.*\(96, 128\)"),
    ],
)
def test_bad_scribbles(scene, spoil, message):
    with pytest.raises(ps.InputError, match=message):
        ps.self_train(scene.image, spoil(scene.scribbles))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution_um": 1}, "pixel size is unknown"),
        ({"region": (200, 0, 300, 50)}, "holds no pixel"),
        ({"region": "left"}, "not understood"),
        ({"region": (0, 0, 10, 128)}, "Only one class .* inside the region"),
        ({"class_names": ["one"]}, "1 names"),
        ({"ignore": 3}, "not among the classes"),
        ({"channel_axis": 3}, "does not fit"),
    ],
)
def test_bad_options(scene, options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.self_train(scene.image, scene.scribbles, **options)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_in_the_image(result, scene, bad):
    image = scene.image / 255
    image[50, 51, 1] = bad
    with pytest.raises(ps.InputError, match="NaN"):
        ps.self_train(image, scene.scribbles)
    with pytest.raises(ps.InputError, match="NaN"):
        result.model.predict(image)


def test_a_blank_image_cannot_teach_but_can_be_segmented(result, scene):
    blank = np.full_like(scene.image, 200)
    with pytest.raises(ps.InputError, match="blank"):
        ps.self_train(blank, scene.scribbles)
    assert len(np.unique(result.model.predict(blank).labels)) == 1


def test_cancel(scene):
    monitor = ps.Monitor(lambda step, fraction: monitor.cancel())
    trainer = ps.SelfTrainer(scene.image)
    with ps.watching(monitor), pytest.raises(ps.Cancelled):
        trainer.fit(scene.scribbles)
    assert trainer.fit(scene.scribbles).labels.all()
