import numpy as np
import PIL.Image
import pytest
import torch
from fundus import dice, eye

import napari_pathseg as ps
from napari_pathseg.vessels import augmentation
from napari_pathseg.vessels.examples import pair_files
from napari_pathseg.vessels.losses import balanced_cross_entropy

EYES = [eye(seed) for seed in range(3)]
IMAGES, MASKS = [each.image for each in EYES[:2]], [each.vessels for each in EYES[:2]]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(augmentation, "BATCH", 4)
    monkeypatch.setattr(augmentation, "PATCH", 96)
    monkeypatch.setattr(augmentation, "_PICTURES_IN_USE", 4)


def test_the_loss_balances_the_classes_and_ignores_settled_pixels():
    truth = torch.tensor([1.0, 0, 0, 0])
    logits = torch.full((4,), -np.log(3), dtype=torch.float32, requires_grad=True)
    balanced_cross_entropy(logits, truth, torch.ones(4), 0.25, 0).backward()
    assert logits.grad[0] == pytest.approx(-logits.grad[1:].sum())
    nearly_right = torch.tensor([2.0, -4, -4, -4])
    assert balanced_cross_entropy(nearly_right, truth, torch.ones(4), 0.25, 0) > 0
    assert balanced_cross_entropy(nearly_right, truth, torch.ones(4), 0.25, 0.1) == 0


def test_training_from_scratch_learns_and_is_saved_whole(tmp_path):
    losses = []
    model = ps.train_vessels(
        IMAGES, MASKS, from_scratch=True, steps=120, on_loss=lambda _, loss: losses.append(loss)
    )
    assert len(losses) == 120
    found = ps.segment_vessels(EYES[2].image, model=model)
    assert dice(found.mask, EYES[2].vessels) > 0.75
    model.save(tmp_path / "own.safetensors")
    again = ps.segment_vessels(EYES[2].image, model=tmp_path / "own.safetensors")
    np.testing.assert_array_equal(again.probability, found.probability)


def test_fine_tuning_takes_up_another_way_of_marking():
    from scipy.ndimage import binary_dilation

    wide = [binary_dilation(each.vessels) for each in EYES]
    before = ps.segment_vessels(EYES[2].image).mask
    model = ps.train_vessels(IMAGES, wide[:2], steps=40)
    after = ps.segment_vessels(EYES[2].image, model=model).mask
    assert dice(after, wide[2]) > dice(before, wide[2]) + 0.05
    np.testing.assert_array_equal(ps.segment_vessels(EYES[2].image).mask, before)


def test_a_cancelled_run_resumes_to_the_same_model(tmp_path):
    options = {"steps": 6, "checkpoint": tmp_path / "run.safetensors"}
    monitor = ps.Monitor()
    with ps.watching(monitor), pytest.raises(ps.Cancelled):
        ps.train_vessels(
            IMAGES, MASKS, on_loss=lambda step, _: step == 2 and monitor.cancel(), **options
        )
    with pytest.raises(ps.InputError, match="other images, labels or settings"):
        ps.train_vessels(IMAGES[:1], MASKS[:1], **options)
    reports = []
    with ps.watching(ps.Monitor(lambda *report: reports.append(report))):
        resumed = ps.train_vessels(IMAGES, MASKS, **options)
    assert [done for step, done in reports if step == "Training"] == [3 / 6, 4 / 6, 5 / 6]
    assert resumed.fingerprint == ps.train_vessels(IMAGES, MASKS, steps=6).fingerprint


@pytest.mark.parametrize(
    ("images", "masks", "options", "message"),
    [
        (IMAGES, MASKS[:1], {}, "2 images and 1 masks"),
        (IMAGES, [MASKS[0], MASKS[1][1:]], {}, r"Image 2.*\(300, 340\).*\(299, 340\)"),
        (IMAGES[0], ~MASKS[0], {}, "inverted"),
        (IMAGES[0], MASKS[0][::-1], {}, "does not lie on"),
        (IMAGES[0], MASKS[0] * 0, {}, "empty"),
        (IMAGES, MASKS, {"residual": False}, "from_scratch"),
        (IMAGES, MASKS, {"checkpoint": "no/such/folder.safetensors"}, "Could not write"),
    ],
)
def test_bad_input_stops_before_training(images, masks, options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.train_vessels(images, masks, **options)


def test_files_pair_by_name_in_one_folder_or_two(tmp_path):
    for name in ("a.png", "b.JPG", "B_mask.png", "a_mask.png"):
        PIL.Image.new("L", (4, 4)).save(tmp_path / name)
    for masks in (tmp_path, tmp_path / "*_mask.png"):
        names = [[file.name for file in side] for side in pair_files([tmp_path], [masks])]
        assert names == [["a.png", "b.JPG"], ["a_mask.png", "B_mask.png"]]
    PIL.Image.new("L", (4, 4)).save(tmp_path / "c.png")
    with pytest.raises(ps.InputError, match=r"c\.png"):
        pair_files([tmp_path], [tmp_path])
