"""``pathseg evaluate`` as a batch run."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

from napari_pathseg.cli.main import main
from napari_pathseg.metrics import folders, report


def draw(name, length):
    labels = np.zeros((12, 20), np.uint8)
    labels[4:8, :length], labels[10, :length] = 1, 2
    Path(name).parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(labels).save(name)


@pytest.fixture(autouse=True)
def scored(tmp_path, monkeypatch):
    """The predictions that get scored, in order."""
    monkeypatch.chdir(tmp_path)
    for name, length in {"a": 12, "b": 0, "c é": 6}.items():
        for folder, own in {"truth": 12, "mine": length, "theirs": 9}.items():
            draw(f"{folder}/{name}.png", own)
    names, score = [], folders.Scored.of
    monkeypatch.setattr(
        folders.Scored,
        "of",
        lambda item, how: names.append(item.prediction.as_posix()) or score(item, how),
    )
    return names


def run(*more, methods=("mine", "theirs"), out="out"):
    return main(["evaluate", *methods, "--truth", "truth", "--out", out, *more])


def outputs(folder="out"):
    return {name: Path(folder, name).read_bytes() for name in report.OUTPUTS}


@pytest.mark.parametrize(
    "options",
    [
        ["--ignore", "0"],
        [],
        ["--kind", "objects"],
        ["--kind", "points", "--radius", "2"],
        ["--kind", "clusters"],
    ],
)
def test_a_stopped_run_goes_on_and_equals_an_unbroken_one(scored, monkeypatch, options):
    score = folders.Scored.of

    def stopping(item, how):
        if len(scored) == 4:
            raise KeyboardInterrupt
        return score(item, how)

    with monkeypatch.context() as patch:
        patch.setattr(folders.Scored, "of", stopping)
        assert run(*options) == 130
    assert run(*options) == 0
    assert len(scored) == len(set(scored)) == 6
    assert run(*options, out="unbroken") == 0
    assert outputs() == outputs("unbroken")


def test_the_record_says_how_and_a_rerun_loses_no_edit(scored):
    assert run("--tolerance", "2") == 0
    recipe = json.loads(Path("out/records/evaluate.json").read_bytes())["recipe"]
    assert (recipe["version"], recipe["settings"]["tolerance"]) == (version("napari-pathseg"), 2)
    Path("out/images.csv").write_bytes(b"annotated")
    assert run("--tolerance", "2") == 0
    assert (len(scored), outputs()["images.csv"]) == (6, b"annotated")
    draw("mine/b.png", 11)
    assert run("--tolerance", "2") == 0
    assert scored[6:] == ["mine/b.png"]
    (kept,) = Path("out/earlier").iterdir()
    assert outputs(kept)["images.csv"] == b"annotated"
    assert run() == 0
    assert len(scored) == 13
    assert run("--overwrite") == 0
    assert (len(scored), len(list(Path("out/earlier").iterdir()))) == (19, 2)


def test_the_report_of_other_predictions_is_not_replaced_unasked(capsys):
    assert run(methods=["mine"]) == 0
    before = outputs()
    assert run(methods=["theirs"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert outputs() == before
    assert run("--overwrite", methods=["theirs"]) == 0


@pytest.mark.parametrize("kind", ["pixels", "objects"])
def test_a_bad_file_costs_its_image_for_every_method_and_is_named_everywhere(capsys, kind):
    Path("theirs/b.png").write_text("not a picture")
    assert run("--kind", kind) == 1
    assert "b.png could not be read" in capsys.readouterr().err
    table = pd.read_csv("out/images.csv").drop_duplicates(["method", "image"])
    assert table["image"].tolist() == ["a", "c é"] * 2
    for name in ("unpaired.csv", "report.html"):
        assert b"b.png could not be read" in outputs()[name]
    draw("theirs/b.png", 9)
    assert run("--kind", kind) == 0
    assert pd.read_csv("out/images.csv")["image"].nunique() == 3
