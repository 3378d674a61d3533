import os
from pathlib import Path

import glass
import pytest
import scenes

import napari_pathseg as ps
from napari_pathseg.core import image, tiling


@pytest.fixture(scope="session")
def data():
    """The folder of public data that docs/benchmarks.md describes."""
    folder = os.environ.get("PATHSEG_DATA")
    if not folder:
        pytest.skip("PATHSEG_DATA is not set")
    assert (Path(folder) / "scribbles").is_dir(), f"PATHSEG_DATA={folder} is not the data folder"
    return Path(folder)


@pytest.fixture
def scene():
    return scenes.discs()


@pytest.fixture
def result(scene):
    return ps.self_train(scene.image, scene.scribbles, class_names=["Stroma", "Nuclei"])


@pytest.fixture
def shrink_memory(monkeypatch):
    """Call it to make pictures of over 256 x 256 pixels count as slides."""

    def shrink():
        monkeypatch.setattr(tiling, "ONE_PIECE", 256 * 256)
        monkeypatch.setattr(image, "ONE_PIECE", 256 * 256)
        monkeypatch.setattr(tiling, "TILE", 256)

    return shrink


@pytest.fixture
def slide(tmp_path, shrink_memory):
    """The file of `glass.drawn`, at 1 µm a pixel, which now counts as a slide."""
    shrink_memory()
    return glass.written(tmp_path / "slide.tif", glass.drawn().image)
