import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import napari_pathseg as ps

MASK = np.array([[0, 1, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1]])
OBJECTS = np.array([[0, 1, 1, 0, 2, 2, 0, 3, 0, 4, 0, 5]])
TWO_OBJECTS = np.minimum(OBJECTS, 2)


def dice(prediction, truth, **options):
    return ps.evaluate_segmentation(prediction, truth, **options).table["dice"].to_dict()


@pytest.mark.parametrize(
    ("prediction", "truth", "options"),
    [
        (MASK * 255, MASK, {}),
        (MASK > 0, MASK * 255, {}),
        (MASK * 255.0, MASK * 255, {}),
        (MASK + 1, MASK, {"classes": {1: 0, 2: 1}}),
        (MASK + 1, MASK * 255, {"classes": {1: 0, 2: 255}}),
        (MASK + 1, MASK * 255, {"classes": {1: 0, 2: 1}}),
        (MASK, OBJECTS, {}),
        (OBJECTS * 10**10, MASK * 255, {}),
        (MASK + 1, OBJECTS, {"classes": {1: 0, 2: 1}}),
        (MASK + 1, TWO_OBJECTS, {"classes": {1: 0, 2: "any"}}),
        (OBJECTS * 7, TWO_OBJECTS, {"classes": "foreground"}),
        (MASK, np.where(OBJECTS == 3, 255, MASK), {"ignore": 255}),
        (MASK * 255, np.where(OBJECTS == 3, 255, MASK), {"ignore": 255}),
        (np.tile(MASK, (1, 2, 1)), np.uint8(np.dstack([np.tile(MASK, (2, 1)) * 255] * 3)), {}),
    ],
)
def test_the_same_foreground_in_other_values(prediction, truth, options):
    assert dice(prediction, truth, **options) == {1: 1}


@pytest.mark.parametrize(
    ("prediction", "truth", "options"),
    [
        (MASK + 1, MASK, {}),
        (MASK + 1, MASK * 255, {}),
        (MASK, MASK + 1, {}),
        (MASK * 2, MASK, {}),
        (MASK + 1, TWO_OBJECTS, {}),
        (MASK + 1, OBJECTS, {}),
        (MASK, TWO_OBJECTS, {}),
        (MASK + 1, TWO_OBJECTS, {"classes": {1: 0, 2: 1}}),
        (MASK + 1, MASK, {"classes": {1: 0}}),
        (MASK + 1, MASK, {"classes": {1: 0, 2: 7}}),
        (MASK + 1, MASK, {"classes": {2: 1}}),
        (MASK + 1, MASK, {"classes": {2: "any"}}),
        (MASK + 1, MASK * 2, {"classes": {1: 0, 2: 1}}),
        ((6 - OBJECTS) % 6, OBJECTS, {}),
    ],
)
def test_values_that_cannot_be_paired_are_an_error(prediction, truth, options):
    with pytest.raises(ps.InputError, match=r"has the values.*classes"):
        dice(prediction, truth, **options)


def test_a_class_that_one_side_lacks_scores_zero():
    assert dice(TWO_OBJECTS == 1, TWO_OBJECTS * 1, classes="same") == {1: 1, 2: 0}
    assert dice((TWO_OBJECTS == 1) * 1, TWO_OBJECTS) == {1: 1, 2: 0}
    assert dice(TWO_OBJECTS, (TWO_OBJECTS == 1) * 1) == {1: 1, 2: 0}
    assert dice(MASK * 0, MASK + 1) == {1: 0, 2: 0}
    assert dice(MASK * 0 + 1, MASK + 1) == {1: pytest.approx(10 / 17), 2: 0}


def test_only_the_truth_can_leave_pixels_unscored():
    assert dice([[1, 2, 2, 1]], [[1, 2, 0, 0]], ignore=0) == {1: 1, 2: 1}
    assert dice([[1, 9, 0]], [[1, 1, 0]], ignore=9) == {1: pytest.approx(2 / 3)}


def test_a_list_chooses_the_rows_and_may_include_the_background():
    assert dice(TWO_OBJECTS, TWO_OBJECTS, classes=[0, 2]) == {0: 1, 2: 1}


def test_a_self_training_result_with_its_probabilities(result, scene):
    scores = ps.evaluate_segmentation(
        result, scene.truth == 2, probability=result.probabilities, classes={1: 0, 2: 1}
    )
    assert scores.table.loc[1, "dice"] > 0.95
    assert scores.table.loc[1, "auc"] > 0.999
    assert "class 1: predicted 2, true 1" in repr(scores)


def test_named_outlines_are_paired_by_name_only():
    outlines = ps.Annotations.from_labels(TWO_OBJECTS, {1: "Tumour", 2: "Stroma"})
    assert dice(TWO_OBJECTS, outlines) == {1: 1, 2: 1}
    drawn = ps.Annotations(tuple(type(i)(i.geometry, i.class_name) for i in outlines.items))
    with pytest.raises(ps.InputError, match="Stroma"):
        dice(TWO_OBJECTS, drawn)
    assert dice(TWO_OBJECTS, drawn, classes={1: "Tumour", 2: "Stroma"}) == {1: 1, 2: 1}
    assert dice(drawn, drawn) == {1: 1, 2: 1}
    assert dice(MASK, drawn, ignore="Stroma", classes={1: "Tumour"}) == {2: 1}
    swapped = ps.Annotations.from_labels((3 - TWO_OBJECTS) % 3, {2: "Tumour", 1: "Stroma"})
    assert dice(swapped, outlines) == {1: 1, 2: 1}
    misspelt = ps.Annotations.from_labels(TWO_OBJECTS, {1: "Tumor", 2: "Stroma"})
    with pytest.raises(ps.InputError, match="'Tumor': 'Tumour'"):
        dice(misspelt, outlines)


def test_outlines_alone_have_no_background_and_none_may_fall_off_the_labels():
    outlines = ps.Annotations.from_labels(TWO_OBJECTS)
    assert ps.evaluate_segmentation(outlines, outlines).table["tn"].isna().all()
    bounded = ps.evaluate_segmentation(outlines, outlines, mask=np.ones((2, 20)))
    assert bounded.table["tn"].tolist() == [38, 35]
    with pytest.raises(ps.InputError, match="1 of the 2 outlines"):
        dice(MASK[:, :3], outlines)


def test_a_colour_is_the_same_class_in_both_pictures(tmp_path):
    colours = np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0)])
    PIL.Image.fromarray(colours[TWO_OBJECTS]).save(tmp_path / "truth.png")
    PIL.Image.fromarray(colours[TWO_OBJECTS & 2]).save(tmp_path / "mine.png")
    scores = ps.evaluate_segmentation(tmp_path / "mine.png", tmp_path / "truth.png")
    assert scores.table["dice"].rename(scores.pairing.names).to_dict() == {
        "#00ff00": 1,
        "#ff0000": 0,
    }
    assert scores.sources["truth"] == str(tmp_path / "truth.png")


def test_a_soft_map_is_not_taken_for_objects(scene):
    soft = ndimage.gaussian_filter(np.uint8(scene.truth == 2) * 255, 2)
    with pytest.raises(ps.InputError, match="image and not labels"):
        dice(soft, scene.truth == 2)


def test_pillows_one_bit_arrays(scene):
    mask = np.array(PIL.Image.fromarray(scene.truth == 2))
    assert ps.evaluate_segmentation(np.roll(mask, 2, 1), mask).table.loc[1, "hausdorff"] == 2


def test_probability_channels_when_the_last_class_never_wins():
    truth = np.array([[1, 2, 3, 3]])
    scores = ps.evaluate_segmentation(np.minimum(truth, 2), truth, probability=np.eye(3)[truth - 1])
    assert scores.table["auc"].tolist() == [1, 1, 1]
