import json
import zipfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import scenes
import tifffile

import napari_pathseg as ps
from napari_pathseg.core import container
from napari_pathseg.core.tiling import Tiled


@pytest.fixture
def saved(result, tmp_path):
    path = tmp_path / "wörk 1.selftrain.pathseg"
    result.save(path)
    return path


def rewrite(path, change):
    """Replace each member by ``change(name, content)``, or drop it for ``None``."""
    with zipfile.ZipFile(path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


def test_a_result_comes_back_whole(result, saved, scene):
    loaded = ps.load(saved)
    for output in ("labels", "probabilities", "uncertainty", "suggestions"):
        assert np.array_equal(getattr(loaded, output), getattr(result, output))
    pd.testing.assert_frame_equal(loaded.areas, result.areas)
    assert loaded.marks == result.marks
    assert loaded.model.settings == result.model.settings
    assert np.array_equal(loaded.source.image.levels[0], scene.image)
    loaded.save(saved)
    assert np.array_equal(ps.load(saved).labels, result.labels)


def test_a_model_comes_back_whole(result, tmp_path):
    result.model.save(tmp_path / "model")
    other = scenes.discs(seed=1).image
    loaded = ps.load(tmp_path / "model")
    assert loaded.class_names == {1: "Stroma", 2: "Nuclei"}
    assert np.array_equal(loaded.predict(other).labels, result.model.predict(other).labels)


def test_an_image_file_is_linked_followed_and_checked(scene, tmp_path):
    (folder := tmp_path / "study").mkdir()
    PIL.Image.fromarray(scene.image).save(folder / "a.png")
    result = ps.self_train(folder / "a.png", scene.scribbles)
    result.save(folder / "work")
    folder = folder.rename(tmp_path / "moved")
    assert ps.load(folder / "work").source.image.path == folder / "a.png"
    scene.image[1, 1] ^= 1
    PIL.Image.fromarray(scene.image).save(folder / "a.png")
    loaded = ps.load(folder / "work")
    assert loaded.source.image is None
    assert np.array_equal(loaded.labels, result.labels)


def test_a_large_result_is_loaded_lazily(shrink_memory, monkeypatch, tmp_path):
    shrink_memory()
    monkeypatch.setattr(container, "_EAGER_BYTES", 100_000)
    scene = scenes.discs((400, 600))
    result = ps.self_train(da.from_array(scene.image), scene.scribbles)
    result.save(tmp_path / "slide")
    loaded = ps.load(tmp_path / "slide")
    assert isinstance(loaded.labels, da.Array)
    assert np.array_equal(loaded.labels, result.labels)


def test_a_failed_save_leaves_the_previous_file(result, saved, monkeypatch):
    before = saved.read_bytes()

    def full_disk(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Tiled, "tiles", full_disk)
    with pytest.raises(ps.InputError, match="No space left"):
        result.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_into_a_missing_folder_says_so(result, tmp_path):
    with pytest.raises(ps.InputError, match="Could not write"):
        result.save(tmp_path / "missing" / "work")


def test_a_newer_file_asks_for_an_upgrade(saved):
    def newer(name, content):
        return content.replace(b'"format_version": 1', b'"format_version": 2')

    rewrite(saved, newer)
    with pytest.raises(ps.InputError, match=r"newer release.*Upgrade"):
        ps.load(saved)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_damaged(saved, kept):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ps.InputError, match="damaged"):
        ps.load(saved)


def test_a_flipped_byte_is_noticed_or_harmless(result, saved):
    content, noticed = saved.read_bytes(), 0
    for position in np.random.default_rng(0).integers(len(content), size=25):
        damaged = bytearray(content)
        damaged[position] ^= 0xFF
        saved.write_bytes(damaged)
        try:
            loaded = ps.load(saved)
        except ps.InputError:
            noticed += 1
        else:
            assert np.array_equal(loaded.probabilities, result.probabilities)
    assert noticed > 15


def test_a_missing_chunk_is_not_read_as_zeros(saved):
    rewrite(saved, lambda name, content: None if name.startswith("3/c/") else content)
    with pytest.raises(ps.InputError, match="missing"):
        ps.load(saved)


@pytest.mark.parametrize(
    "claim",
    [
        {"shape": [10**6, 10**6]},
        {"codecs": [{"name": "bytes"}, {"name": "gzip", "configuration": {"level": 1}}]},
    ],
)
def test_an_array_that_we_did_not_write_is_refused(saved, claim):
    def altered(name, content):
        return json.dumps(json.loads(content) | claim) if name == "0/zarr.json" else content

    rewrite(saved, altered)
    with pytest.raises(ps.InputError, match="damaged"):
        ps.load(saved)


def test_saving_never_replaces_a_picture(result, scene, tmp_path):
    PIL.Image.fromarray(scene.image).save(tmp_path / "a.png")
    with pytest.raises(ps.InputError, match="another kind of file"):
        result.save(tmp_path / "a.png")
    assert np.array_equal(ps.read_image(tmp_path / "a.png").levels[0], scene.image)


def test_large_pixels_survive_being_saved_again(scene, shrink_memory, monkeypatch, tmp_path):
    shrink_memory()
    monkeypatch.setattr(container, "_EAGER_BYTES", 300_000)
    scene = scenes.discs((400, 600))
    ps.self_train(scene.image, scene.scribbles).save(tmp_path / "first")
    ps.load(tmp_path / "first").save(tmp_path / "second")
    assert np.array_equal(ps.load(tmp_path / "second").source.image.levels[0], scene.image)


def test_a_file_read_with_a_channel_axis_is_still_linked(tmp_path):
    scene = scenes.fluorescence(2)
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(scene.image, -1, 0), photometric="minisblack")
    ps.self_train(tmp_path / "a.tif", scene.scribbles, channel_axis=0).save(tmp_path / "work")
    image = ps.load(tmp_path / "work").source.image
    assert (image.path, image.axes) == (tmp_path / "a.tif", "YXC")


def test_files_of_format_version_1_keep_their_meaning():
    """Never regenerate these. If this fails, the change needs a migration."""
    folder = Path(__file__).parents[1] / "saved"
    loaded, scores = ps.load(folder / "v1.selftrain.pathseg"), ps.load(folder / "v1.eval.pathseg")
    again = loaded.model.predict(loaded.source.image).probabilities
    assert np.abs(again - loaded.probabilities)[loaded.probabilities % 1 > 0].max() < 0.01
    assert loaded.model.class_names == {1: "Stroma", 2: "Nuclei"}
    assert ps.self_train(loaded.source.image, {3: [(1, 1)]}, base=loaded.model).labels[1, 1] == 3
    assert (scores.table.loc[1, "dice"], scores.error_map.tolist()) == (0.5, [[0, 2, 1, 3]])
