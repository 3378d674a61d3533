import importlib
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
from npe2 import PluginManifest

import napari_pathseg as ps
from napari_pathseg.nn.runtime import import_torch

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import napari_pathseg.cli.main", {"numpy", "torch"}),
        ("import napari_pathseg.plugin.readers", {"numpy", "torch"}),
        ("import napari_pathseg as ps; ps.self_train; ps.load", {"napari", "qtpy", "torch"}),
        ("import napari_pathseg.plugin.widgets.selftrain.widget", {"torch"}),
        ("import napari_pathseg.plugin.widgets.dpc.widget", {"torch", "napari_pathseg.dpc.slic"}),
        ("import napari_pathseg as ps; ps.density_peaks", {"numba", "pandas"}),
        ("import napari_pathseg.plugin.widgets.mitosis.widget", {"torch"}),
        ("import napari_pathseg.plugin.widgets.vessels.widget", {"torch", "skan"}),
        ("import napari_pathseg.plugin.widgets.evaluator.widget", {"torch", "matplotlib.figure"}),
    ],
)
def test_imports_stay_light(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(command, text=True).split())


def test_every_public_name_is_documented():
    assert all(getattr(ps, name).__doc__ for name in ps.__all__)


def test_readers_claim_narrow_lower_case_patterns():
    readers = PluginManifest.from_file(ROOT / "napari.yaml").contributions.readers
    assert not any(reader.accepts_directories for reader in readers)
    for pattern in (each for reader in readers for each in reader.filename_patterns):
        # npe2 lower-cases the pattern and not the name.
        assert pattern == pattern.lower()
        assert not any(fnmatch(f"a.{end}", pattern) for end in ("tif", "csv", "xml", "json"))


def test_no_kernel_is_parallel():
    """In a worker, one aborts the process beside napari's own under numba's workqueue layer."""
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py")]
    assert sources
    assert not any("parallel=True" in source for source in sources)


def test_torch_failing_after_qt_on_windows_names_the_cure(monkeypatch):
    def failing(name):
        raise OSError("[WinError 1114] A dynamic link library (DLL) initialization routine failed")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(importlib, "import_module", failing)
        with pytest.raises(ImportError, match="import torch, napari"):
            import_torch()


@pytest.mark.parametrize("page", ["README.md", "docs/scripting.md"])
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert names["result"].labels.shape == (512, 512)
