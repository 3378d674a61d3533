"""Every algorithm takes every form of one picture, from memory or from a file."""

import functools

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import scenes
import tifffile
from fundus import eye
from sections import section

import napari_pathseg as ps
from napari_pathseg.cli.main import main

SCENE = scenes.discs()


@functools.cache
def trained():
    return ps.self_train(SCENE.image, SCENE.scribbles).model


def mitoses(image):
    return ps.detect_mitoses(image, pixel_size_um=0.25, force=True).table[
        ["row", "column", "score"]
    ]


def quietness(image):
    """The evaluator's scores of images are in their stored values, and so scale with white."""
    white = ps.as_image(image).intensity.high
    return ps.background_variance(image, np.zeros(ps.as_image(image).shape, bool)) / white**2


#: A picture for each, and the call.
ALGORITHMS = {
    "selftrain": (SCENE.image, lambda image: trained().predict(image).labels),
    "dpc": (SCENE.image, lambda image: ps.dpc_segment(image).labels),
    "mitosis": (section()[40:200, 60:260], mitoses),
    "vessels": (eye().image, lambda image: ps.segment_vessels(image, method="hessian").mask),
    "evaluator": (SCENE.image, quietness),
}


def written(file, content):
    file.write_bytes(content)
    return file


FORMS = {
    "rgba": lambda rgb, to: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
    "16 bits": lambda rgb, to: rgb * np.uint16(257),
    "12 bits": lambda rgb, to: np.rint(rgb * (4095 / 255)).astype(np.uint16),
    "float": lambda rgb, to: rgb / np.float32(255),
    "dask": lambda rgb, to: da.from_array(rgb, 50),
    "12 bits in a png": lambda rgb, to: written(
        to / "œil gauche.png", imagecodecs.png_encode(rgb * np.uint16(16))
    ),
    "tiff": lambda rgb, to: str(written(to / "標本 é.tif", imagecodecs.tiff_encode(rgb))),
}


@functools.cache
def expected(algorithm):
    picture, run = ALGORITHMS[algorithm]
    found = run(picture)
    assert np.any(found)
    return found


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_form_gives_the_same(tmp_path, algorithm, form):
    picture, run = ALGORITHMS[algorithm]
    found = run(FORMS[form](picture, tmp_path))
    np.testing.assert_allclose(found, expected(algorithm), 1e-3 * (algorithm == "evaluator"))


@pytest.mark.parametrize("algorithm", ["selftrain", "dpc", "vessels"])
def test_equal_planes_of_a_stack_give_equal_results(algorithm):
    picture, run = ALGORITHMS[algorithm]
    first, second = run(ps.as_image(np.stack([picture] * 2), axes="ZYXS"))
    assert first.shape == picture.shape[:2]
    assert first.any()
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("algorithm", "shape"),
    [("selftrain", (1, 1)), ("dpc", (1, 1)), ("mitosis", (0, 3)), ("vessels", (1, 1))],
)
def test_one_pixel(algorithm, shape):
    assert ALGORITHMS[algorithm][1](np.uint8([[[200, 120, 160]]])).shape == shape


@pytest.mark.parametrize("shape", [(1, 1), (2, 5, 7)])
@pytest.mark.parametrize("form", [np.uint16, np.float32, da.asarray])
def test_the_evaluator_takes_one_pixel_and_stacks_of_any_type(shape, form):
    truth = np.ones(shape, np.uint8)
    assert ps.evaluate_segmentation(form(truth), truth).table.loc[1, "dice"] == 1
    assert ps.evaluate_instances(form(truth), truth).f1 == 1
    assert ps.evaluate_clusters(form(truth), truth).asa == 1


@pytest.mark.parametrize(
    ("algorithm", "command", "saved"),
    [
        ("selftrain", ["selftrain", "--model", "modèle 1.pathseg"], "selftrain"),
        ("dpc", ["superpixels"], "dpc"),
        ("mitosis", ["mitosis", "--pixel-size-um", "0.25"], "mitosis"),
        ("vessels", ["vessels", "--method", "hessian"], "vessels"),
    ],
)
def test_commands_take_paths_with_spaces_and_accents(
    tmp_path, monkeypatch, algorithm, command, saved
):
    monkeypatch.chdir(tmp_path)
    trained().save("modèle 1.pathseg")
    (folder := tmp_path / "étude [2] 眼").mkdir()
    tifffile.imwrite(folder / "cas n° 1.tif", ALGORITHMS[algorithm][0])
    assert main([*command, "--out", "résultats 1", folder.name]) == 0
    loaded = ps.load(f"résultats 1/cas n° 1.{saved}.pathseg")
    assert loaded.source.image.path.samefile(folder / "cas n° 1.tif")
