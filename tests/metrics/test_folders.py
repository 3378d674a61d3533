from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import napari_pathseg as ps
from napari_pathseg.cli.main import main
from napari_pathseg.io.file_pairs import image_name


def bar(length, value=255):
    mask = np.zeros((12, 20), np.uint8)
    mask[4:8, :length] = value
    return mask


def write(files):
    for name, values in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        PIL.Image.fromarray(values).save(name)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({f"truth/Image_{name}_1stHO.png": bar(12) for name in ("01L", "01R", "02L", "03L")})
    write({"truth/Image_01L.jpg": np.dstack([bar(5)] * 3)})
    write({f"a/Image_{n}.labels.tif": bar(w, 1) for n, w in [("01L", 12), ("01R", 4), ("02L", 0)]})
    write({f"b/image_{name}_pred.png": bar(12) for name in ("01L", "01R", "02L", "09L")})


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("01", ["01_test.tif", "01_manual2.gif", "01_test_mask.gif", "01_test.labels.tif"]),
        ("21", ["21_training.tif", "21_manual1.gif"]),
        ("im0001", ["im0001.ppm.gz", "im0001.ah.ppm.gz", "im0001.vk.ppm"]),
        ("Image_01L", ["Image_01L.jpg", "Image_01L_2ndHO.png"]),
        ("01_h", ["01_h.JPG", "01_h_mask.tif"]),
        ("testA_1", ["testA_1.bmp", "testA_1_anno.bmp"]),
        ("\u00e9", ["\u00e9.png", "e\u0301_mask.png"]),
        ("test", ["test.png", "test.geojson", "test.svs.geojson"]),
    ],
)
def test_the_public_sets_names(expected, names):
    assert {image_name(Path(name)) for name in names} == {expected}


def test_rows_cases_means_and_unpaired_files():
    report = ps.evaluate_folders({"a": "a", "b": "b"}, "truth")
    assert report.images["dice"].tolist() == [1, 0.5, 0, 1, 1, 1]
    assert report.cases.query("method == 'a'")["dice"].tolist() == [0.75, 0]
    summary = report.summary.set_index(["method", "metric"])
    assert summary.loc[("a", "dice"), ["mean", "low", "high", "n"]].tolist() == [0.5, 0, 0.75, 3]
    assert summary.loc[("a", "hd95"), ["mean", "high"]].tolist() == [np.inf, np.inf]
    assert [file.name for file in report.unpaired] == ["Image_03L_1stHO.png", "image_09L_pred.png"]


def test_an_ambiguous_pair_fails_and_a_glob_settles_it():
    write({"truth/Image_01L_2ndHO.png": bar(3)})
    with pytest.raises(ps.InputError, match=r"1stHO.*2ndHO.*\*_1stHO\.png"):
        ps.evaluate_folders("a", "truth")
    assert len(ps.evaluate_folders("a", "truth/*_1stHO.png").images) == 3


def test_values_are_paired_over_the_whole_set():
    glands = np.repeat(np.arange(7, dtype=np.uint8), 3)[np.newaxis]
    truths = {"train_1": glands, "train_2": np.minimum(glands, 2)}
    write({f"glas/{name}_anno.bmp": labels for name, labels in truths.items()})
    write({f"glas/{name}.bmp": labels for name, labels in truths.items()})
    write({f"mine/{name}.png": np.uint8(labels > 0) + 1 for name, labels in truths.items()})
    with pytest.raises(ps.InputError, match="classes="):
        ps.evaluate_folders("mine", "glas")
    report = ps.evaluate_folders("mine", "glas", classes={1: 0, 2: 1}, images="glas")
    assert report.images["dice"].tolist() == [1, 1]


def test_a_bad_file_is_named():
    write({"a/Image_01R.labels.tif": bar(3)[:5]})
    with pytest.raises(ps.InputError, match=r"Image_01R.*\(5, 20\)"):
        ps.evaluate_folders("a", "truth")


def test_the_command_writes_tables_and_a_page_where_names_stay_text(capsys):
    name = "=1+1&lt;é"
    write({f"{folder}/{name}.png": bar(12) for folder in ("a", "b", "truth")})
    arguments = ["evaluate", "a", "b", "--truth", "truth", "--out", "out", "--names", "<b>", "@me"]
    assert main([*arguments, "--metrics", "dice", "cldice", "--images", "truth/*.jpg"]) == 0
    assert "Image_03L_1stHO.png" in capsys.readouterr().err
    table = pd.read_csv("out/images.csv")
    assert table.columns.tolist() == ["method", "image", "case", "class", "dice", "cldice"]
    assert {"'@me", f"'{name}"} <= {*table["method"], *table["image"]}
    page = Path("out/report.html").read_text("utf-8")
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert "=1+1&amp;lt;é" in page
    assert page.count("data:image/jpeg") == 8


@pytest.mark.parametrize(
    ("options", "column", "expected"),
    [
        (["--kind", "objects", "--iou-threshold", "0.3"], "f1", 1),
        (["--kind", "points", "--radius", "2", "--spacing", "0.5"], "f1", 1),
        (["--kind", "clusters"], "asa", 208 / 240),
        (["--classes", "1=255", "--spacing", "2"], "hausdorff", 16),
        (["--probability", "a/Image_01L.labels.tif"], "auc", 1),
    ],
)
def test_two_files_of_any_names_and_each_kind(options, column, expected):
    ps.Annotations.from_labels(bar(12)).save("expert.geojson")
    files = ["a/Image_01R.labels.tif", "--truth", "expert.geojson", "--out", "out"]
    assert main(["evaluate", *files, *options]) == 0
    assert pd.read_csv("out/images.csv").loc[0, column] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kind", "points"], "radius"),
        (["--radius", "3"], "does not apply to pixels"),
        (["--mask", "b/*01L*"], "no mask for"),
        (["--classes", "x=y"], "not a whole number"),
        (["--case-pattern", "^z"], "does not match"),
    ],
)
def test_bad_options(options, message, capsys):
    assert main(["evaluate", "a", "--truth", "truth", "--out", "out", *options]) == 2
    assert message in capsys.readouterr().err


def test_renumbered_objects_are_noticed_image_by_image(capsys):
    random, truth = (
        np.random.default_rng(0),
        np.repeat(np.arange(8, dtype=np.uint8), 20)[np.newaxis],
    )
    for name in range(5):
        numbers = np.uint8([0, *random.permutation(7) + 1])
        write({f"mine/{name}.png": numbers[truth], f"glas/{name}_anno.png": truth})
    assert main(["evaluate", "mine", "--truth", "glas", "--out", "out"]) == 2
    assert "--classes foreground" in capsys.readouterr().err
