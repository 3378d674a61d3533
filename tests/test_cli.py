import numpy as np
import pandas as pd
import PIL.Image
import pytest
from scenes import agreement

import napari_pathseg as ps
from napari_pathseg.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch, scene, result):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a.png", "in/b é.TIF", "other/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        PIL.Image.fromarray(scene.image).save(name)
    PIL.Image.fromarray(scene.scribbles).save("strokes.png")
    result.save("work.selftrain.pathseg")
    return tmp_path


def apply(*arguments):
    return main(["selftrain", *arguments, "--model", "work.selftrain.pathseg", "--out", "out"])


def test_a_model_is_applied_to_a_folder(folder, scene):
    assert apply("in", "--pixel-size-um", "0.5") == 0
    labels = ps.read_image("out/b é.labels.tif")
    assert labels.pixel_size_um == 0.5
    assert agreement(labels.levels[0], scene.truth) > 0.98
    assert np.array_equal(ps.load("out/b é.selftrain.pathseg").labels, labels.levels[0])
    assert ps.read_image("out/a.overlay.png").size == scene.truth.shape
    table = pd.read_csv("out/areas.csv")
    assert table["name"].tolist() == ["Stroma", "Nuclei"] * 2
    assert table["area_um2"].sum() == 2 * scene.truth.size / 4


def test_scribbles_train_a_model_and_names_stay_text(folder, result):
    arguments = ["in/*.png", "other", "--scribbles", "strokes.png", "--out", "out"]
    assert main(["selftrain", *arguments, "--class-names", "=1+1", "核"]) == 0
    assert np.array_equal(ps.read_mask("out/in-a.png.labels.tif"), result.labels)
    assert (folder / "out/other-a.png.labels.tif").exists()
    assert pd.read_csv("out/areas.csv")["name"].tolist() == ["'=1+1", "核"] * 2


def test_one_bad_file_does_not_stop_the_rest(folder, capsys):
    (folder / "in/a.png").write_text("not a picture")
    assert apply("in") == 1
    assert "a.png could not be read" in capsys.readouterr().err
    assert (folder / "out/b é.labels.tif").exists()


def test_nothing_is_overwritten_unasked(folder, capsys):
    assert apply("in") == 0
    (folder / "out/a.labels.tif").write_text("corrected")
    assert apply("in") == 0
    assert "--overwrite" in capsys.readouterr().out
    assert (folder / "out/a.labels.tif").read_text() == "corrected"
    assert apply("in", "--overwrite") == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["nowhere"], "No image was found"), (["in", "--rounds", "2"], "keeps its own")],
)
def test_bad_arguments(folder, capsys, arguments, message):
    assert apply(*arguments) == 2
    assert message in capsys.readouterr().err


def test_the_demo_writes_files_when_there_is_no_display(folder, monkeypatch):
    monkeypatch.setattr("napari_pathseg.cli.demo._has_display", lambda: False)
    assert main(["demo"]) == 0
    shares = ps.load("pathseg-demo/demo.selftrain.pathseg").areas.set_index("name")["share"]
    assert 0.5 < shares["Epithelium"] < 0.7
    assert ps.read_image("pathseg-demo/demo.overlay.png").size == (512, 512)
