import signal

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from fundus import dice, eye

import napari_pathseg as ps
from napari_pathseg.cli.main import main
from napari_pathseg.vessels.augmentation import Patches


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, part in {"images": "image", "masks": "vessels", "fields": "field"}.items():
        (tmp_path / folder).mkdir()
        for seed in range(2):
            PIL.Image.fromarray(getattr(eye(seed), part)).save(f"{folder}/eye {seed}.png")
    return tmp_path


def test_a_folder_is_segmented_measured_and_scored(folders, capsys):
    (folders / "images" / "broken.jpg").write_bytes(b"no picture")
    assert main(["vessels", "images", "--out", "out", "--pixel-size-um", "20"]) == 1
    assert "broken.jpg" in capsys.readouterr().err
    summary, saved = pd.read_csv("out/vessels.csv"), ps.load("out/eye 1.vessels.pathseg")
    assert summary["length_um"][1] == pytest.approx(saved.measure().summary["length_um"][0])
    assert len(pd.read_csv("out/eye 1.segments.csv")) == summary["segments"][1]
    np.testing.assert_array_equal(ps.read_mask("out/eye 1.vessels.tif") > 0, saved.mask)
    assert ps.evaluate_folders("out", "masks").images["dice"].min() > 0.8
    assert main(["vessels", "images", "--out", "out"]) == 1


def test_fields_of_view_are_paired_by_name(folders):
    assert main(["vessels", "images", "--fov", "fields", "--method", "hessian", "--out", "o"]) == 0
    np.testing.assert_array_equal(ps.load("o/eye 0.vessels.pathseg").fov, eye().field)


def test_training_writes_a_model_that_the_command_takes(folders):
    train = ["train", "vessels", "images", "--masks", "masks", "--steps", "2", "--out"]
    assert main([*train, "own.safetensors"]) == 0
    assert [file.name for file in folders.glob("*.safetensors")] == ["own.safetensors"]
    assert main([*train, "own.safetensors"]) == main([*train, "own.pt"]) == 2
    assert main(["vessels", "images", "--model", "own.safetensors", "--out", "out"]) == 0
    result = ps.load("out/eye 0.vessels.pathseg")
    assert result.model == ps.load("own.safetensors").fingerprint
    assert dice(result.mask, eye().vessels) > 0.7


def test_ctrl_c_keeps_every_step(folders, monkeypatch, capsys):
    drawn, batch = [], Patches.batch

    def interrupted(patches, step):
        drawn.append(step)
        if drawn == [0, 1]:
            signal.raise_signal(signal.SIGINT)
        return batch(patches, step)

    monkeypatch.setattr(Patches, "batch", interrupted)
    train = ["train", "vessels", "images", "--masks", "masks", "--steps", "3"]
    assert main([*train, "--out", "own.safetensors"]) == 130
    assert main([*train, "--out", "own.safetensors"]) == 0
    assert drawn[:3] == [0, 1, 2]
    assert "Resuming" in capsys.readouterr().out
