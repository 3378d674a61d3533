import numpy as np
import pandas as pd
import PIL.Image
import pytest
from sections import FIGURES, made_up, section

import napari_pathseg as ps
from napari_pathseg.cli.main import main
from napari_pathseg.mitosis import batches, spots
from napari_pathseg.mitosis.examples import read_fields
from napari_pathseg.mitosis.fields import Field, all_normalised
from napari_pathseg.mitosis.settings import MitosisTrainingSettings


def fields_of(images, points=None, **options):
    return read_fields(images, points, MitosisTrainingSettings(**options))


@pytest.fixture
def folder(tmp_path):
    for name in ("A_1", "B_1"):
        PIL.Image.fromarray(section()).save(tmp_path / f"{name}.png")
    (tmp_path / "A_1_mitosis.csv").write_text("".join(f"{x},{y},1\n" for y, x in FIGURES[:4]))
    (tmp_path / "A_1_not_mitosis.csv").write_text("690,20,0.2\n")
    (tmp_path / "B_1.csv").write_text("120,150\n")
    return tmp_path


def test_the_patches_of_a_case_share_a_curve_that_evens_out_the_stain():
    darkness = np.random.default_rng(0).lognormal(-0.3, 0.4, (256, 384, 1))
    usual = np.rint(255 * np.exp(-darkness * (0.35, 0.9, 0.45))).astype(np.uint8)
    pale = np.rint(255 * (usual / 255) ** 0.75).astype(np.uint8)
    fields = [
        Field(picture[top : top + 128, left : left + 128], case, is_complete=False)
        for case, picture in (("usual", usual), ("pale", pale))
        for top in (0, 128)
        for left in (0, 128, 256)
    ]

    def gap(both):
        return np.abs(both[0].picture.astype(int) - both[6].picture).mean()

    assert gap(all_normalised(fields)) < gap(fields) / 3


def test_fine_tuning_learns_the_decisions_of_a_review():
    picture = section().copy()
    for row, column in FIGURES[3:].astype(int):
        picture[row - 4 : row + 4, column - 4 : column + 4] = 230  # Something to tell them by.

    def detect(model=None):
        return ps.detect_mitoses(picture, pixel_size_um=0.25, model=model)

    def lead(result):
        table = result.accept(FIGURES[:3]).reject(FIGURES[3:]).table
        scores = table.groupby("status")["score"].mean()
        return scores["accepted"] - scores["rejected"]

    before = detect()
    model = ps.train_mitosis(before.accept(FIGURES[:3]).reject(FIGURES[3:]), steps=16)
    after = detect(model)
    assert lead(after) > lead(before) + 0.02
    assert model.training["started_from"] == before.findings.model != after.findings.model
    # The scale of the scores must survive, or the threshold would lose its meaning.
    assert after.table["score"][:6].mean() == pytest.approx(
        before.table["score"][:6].mean(), abs=0.2
    )


def test_only_decided_cells_are_labels():
    result = made_up(
        section(), [(100, 100), (100, 150), (160, 100)], [0.9, 0.8, 0.7], pixel_size_um=0.5
    )
    result = result.accept((100, 100)).reject((400, 400)).accept((130, 100))
    added, accepted, rejected = fields_of(result.within((0, 0, 50, 50)))
    assert len(rejected.lookalikes) == 1
    np.testing.assert_allclose(accepted.mitoses, [(155.5, 95.5), (95.5, 95.5)])
    assert (len(accepted.ignored), len(added.ignored), len(added.lookalikes)) == (0, 1, 0)
    with pytest.raises(ps.InputError, match="Review some cells"):
        fields_of(result.without_review().reject((100, 100)))


def test_a_folder_is_paired_by_name_and_a_bare_csv_is_never_guessed(folder):
    with pytest.raises(ps.InputError, match=r"B_1.png.*x,y or row,column"):
        fields_of(folder, pixel_size_um=0.25)
    first, second = fields_of(folder, pixel_size_um=0.25, order="row,column")
    assert (first.mitoses.tolist(), first.lookalikes.tolist()) == (
        FIGURES[:4].tolist(),
        [[20, 690]],
    )
    assert (second.case, second.mitoses.tolist()) == ("B", [[120, 150]])
    (folder / "B_1.csv").unlink()
    with pytest.raises(ps.InputError, match=r"no label file.*B_1.png"):
        fields_of(folder, pixel_size_um=0.25)


def test_the_detector_s_own_files_are_not_taken_for_labels(folder):
    result = made_up(section(), FIGURES, [0.9] * 6, pixel_size_um=0.25).accept(FIGURES[0])
    (folder / "B_1.csv").unlink()
    for name in ("A_1.mitoses.csv", "B_1.mitoses.csv", "B_1.mitoses.geojson"):
        result.export(folder / name)
    first, second = fields_of(folder, pixel_size_um=0.25)
    assert [len(each) for each in (first.spared, second.mitoses, second.ignored)] == [4, 1, 5]
    result.save(folder / "A_1.mitosis.pathseg")
    with pytest.raises(ps.InputError, match="both reviews and images"):
        fields_of(folder, pixel_size_um=0.25)
    assert len(fields_of(folder / "*.mitosis.pathseg")) == 1


def test_class_names_are_sorted_or_refused(tmp_path):
    def read(*names):
        rows = "".join(f"{20 * number},5,{name}\n" for number, name in enumerate(names))
        (tmp_path / "a.csv").write_text(f"x,y,class\n{rows}")
        (field,) = fields_of(section(), tmp_path / "a.csv", pixel_size_um=0.25)
        return len(field.mitoses), len(field.lookalikes), len(field.ignored)

    negatives = "no_mitosis", "not mitotic figure", "Mitosis mimic", "nonmitotic", "Look-alike"
    assert read("Mitotic figure", "atypical_mitosis", *negatives, "Tumor") == (2, 5, 1)
    with pytest.raises(ps.InputError, match="may or may not"):
        read("Possible mitosis")


def test_one_file_can_label_all_the_fields(folder):
    (folder / "all.csv").write_text(
        "image,x,y,kind\nA_1.png,1,2,mitosis\nB_1.png,3,4,lookalike\nB_1.png,5,6,ignore\n"
    )
    first, second = fields_of(folder, folder / "all.csv", pixel_size_um=0.25)
    assert [each.tolist() for each in (first.mitoses, second.lookalikes, second.ignored)] == [
        [[2, 1]],
        [[4, 3]],
        [[6, 5]],
    ]


@pytest.mark.parametrize(
    ("images", "points", "cause"),
    [
        ([section()], [FIGURES[:, ::-1]], "order of x and y"),
        ([section()] * 2, [FIGURES], "2 fields and 1 sets"),
        (section(), None, "no points"),
        (section(), np.empty((0, 2)), "no mitosis"),
    ],
)
def test_bad_examples_are_refused(images, points, cause):
    with pytest.raises(ps.InputError, match=cause):
        ps.train_mitosis(images, points, pixel_size_um=0.25)


def test_stage_1_is_taught_the_way_to_each_mitosis():
    picture = np.full((300, 300, 3), 220, np.uint8)
    picture[94:107, 194:207] = 0
    fields = [Field(picture, "a", np.array([(100.0, 200)]))]
    kinds = [(spots.Spots.gather(fields, find), 0.5) for find in (spots.mitoses, spots.anywhere)]
    mixture = spots.Mixture(fields, kinds, np.ones(1, bool))
    pictures, targets = batches.mosaics(mixture, np.random.default_rng(0))
    mosaic, *cells = np.nonzero(targets[..., 0])
    places = np.rint((np.transpose(cells) + targets[mosaic, *cells, 3:] + 0.5) * 8 - 0.5).astype(
        int
    )
    assert len(places) >= 32
    # A few lie just beyond their own tile.
    assert (pictures[mosaic, *places.T].mean(axis=-1) < 90).mean() > 0.9


def test_a_cancelled_training_resumes_to_the_same_model(tmp_path):
    options = {"steps": 3, "from_scratch": True, "pixel_size_um": 0.25}
    examples = section()[:256, :256], FIGURES[:1]
    monitor, file = ps.Monitor(), tmp_path / "state.safetensors"
    with ps.watching(monitor), pytest.raises(ps.Cancelled):
        ps.train_mitosis(
            *examples, checkpoint=file, on_loss=lambda n, _: n == 5 and monitor.cancel(), **options
        )
    resumed = ps.train_mitosis(*examples, checkpoint=file, **options)
    assert resumed.fingerprint == ps.train_mitosis(*examples, **options).fingerprint


def test_the_commands_detect_train_and_use_the_new_model(folder, capsys):
    out, model = folder / "out", folder / "models é.safetensors"
    assert main(["mitosis", str(folder), "--out", str(out)]) == 1
    assert "pixel size is unknown" in capsys.readouterr().err
    assert main(["mitosis", str(folder), "--out", str(out), "--pixel-size-um", "0.25"]) == 0
    result = ps.load(out / "A_1.mitosis.pathseg")
    assert pd.read_csv(out / "mitosis.csv")["count"].tolist() == [result.count] * 2
    assert len(ps.read_annotations(out / "A_1.mitoses.geojson").points) == result.count
    assert (ps.read_image(out / "A_1.mitoses.overlay.png").levels[0] != section()).any()

    result.accept(FIGURES).save(out / "A_1.mitosis.pathseg")
    assert main(["train", "mitosis", str(out), "--out", str(model), "--steps", "1"]) == 0
    assert list(folder.glob("*.safetensors")) == [model]
    again = ["--pixel-size-um", "0.25", "--model", str(model), "--overwrite"]
    assert main(["mitosis", str(folder), "--out", str(out), *again]) == 0
    assert pd.read_csv(out / "mitosis.csv", dtype=str)["model"][0] == ps.load(model).fingerprint
    assert len(ps.load(out / "A_1.mitosis.pathseg").review) == len(FIGURES)


def test_a_pixel_size_for_the_batch_does_not_silently_override_a_file_s_own(folder, capsys):
    PIL.Image.fromarray(section()).save(folder / "own.png", dpi=(50_800, 50_800))
    assert main(["mitosis", str(folder), "--out", str(folder / "o"), "--pixel-size-um", ".25"]) == 1
    assert "records 0.5" in capsys.readouterr().err
