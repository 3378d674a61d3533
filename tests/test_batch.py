import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import shapely
import tifffile
from distributed import Client, LocalCluster
from patchwork import PICTURE
from sections import section

import napari_pathseg as ps
from napari_pathseg.cli import superpixels
from napari_pathseg.cli.main import main
from napari_pathseg.core import cluster
from napari_pathseg.io.geojson import Annotation

NAMES = "abcdef"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for number, name in enumerate(NAMES):
        PIL.Image.fromarray(np.roll(PICTURE, 9 * number, 1)).save(f"in/{name}.png")
    return tmp_path


def run(*more, inputs="in", out="out"):
    return main(["superpixels", inputs, "--out", out, *more])


def times(folder):
    return {file.name: file.stat().st_mtime_ns for file in (folder / "out").glob("*.regions.tif")}


def images_in(table):
    return [name[-5] for name in dict.fromkeys(pd.read_csv(table)["image"])]


def test_a_killed_run_goes_on_where_it_stopped(folder):
    killer = """
import os
from napari_pathseg.cli import main, superpixels
write = superpixels.write_labels
superpixels.write_labels = lambda to, *rest: os._exit(9) if "c.s" in to.name else write(to, *rest)
main.main(["superpixels", "in", "--out", "out"])
"""
    assert subprocess.run([sys.executable, "-c", killer], check=False).returncode == 9
    before = times(folder)
    assert run() == 0
    assert [name[0] for name in sorted(before) if before[name] == times(folder)[name]] == ["a", "b"]
    assert run(out="unbroken") == 0
    assert (folder / "out/regions.csv").read_text() == (folder / "unbroken/regions.csv").read_text()


def test_the_record_says_how_and_other_settings_redo_it_losing_nothing(folder):
    run()
    recipe = json.loads((folder / "out/records/a.superpixels.json").read_text())["recipe"]
    assert (recipe["version"], recipe["settings"]["n_clusters"]) == ("0.1.0", None)
    (folder / "out/a.regions.tif").write_text("corrected")
    (folder / "out/regions.csv").write_text("annotated")
    assert run("--n-clusters", "2") == 0
    assert tifffile.imread("out/a.regions.tif").max() == 2
    (kept,) = (folder / "out/earlier").iterdir()
    assert (kept / "a.regions.tif").read_text() == "corrected"
    assert (kept / "regions.csv").read_text() == "annotated"
    assert run("--overwrite") == 0
    assert list((folder / "out/earlier").iterdir()) == [kept]


def test_a_changed_input_or_a_missing_output_is_redone(folder):
    run()
    before = times(folder)
    PIL.Image.fromarray(PICTURE[::-1]).save("in/b.png")
    (folder / "out/d.regions.overlay.png").unlink()
    run()
    assert [name[0] for name in sorted(before) if before[name] != times(folder)[name]] == ["b", "d"]


def test_a_failed_redo_takes_nothing_away(folder):
    run()
    assert run("--n-superpixels", "200000") == 1
    assert images_in("out/regions.csv") == list(NAMES)
    assert tifffile.imread("out/a.regions.tif").max() == 3
    assert not (folder / "out/earlier").exists()
    before = times(folder)
    assert (run(), times(folder)) == (0, before)


def test_an_input_keeps_its_name_when_a_namesake_joins_it(folder):
    shutil.copy("in/c.png", "a.png")
    run(inputs="in/a.png")
    assert main(["superpixels", "in/a.png", "a.png", "--out", "out"]) == 0
    assert len(times(folder)) == 2
    assert len(pd.read_csv("out/regions.csv")) == 6


def test_a_model_in_the_output_folder_is_never_replaced(folder, result, capsys):
    result.save("a.selftrain.pathseg")
    model = ["--model", "a.selftrain.pathseg"]
    assert main(["selftrain", "in", *model, "--out", ".", "--overwrite"]) == 2
    assert "is an input and an output" in capsys.readouterr().err


def test_runs_into_one_folder_share_the_table_but_never_a_name(folder, capsys):
    assert run(inputs="in/b.png") == run(inputs="in/a.png") == 0
    assert images_in("out/regions.csv") == ["b", "a"]
    shutil.copy("in/c.png", "a.png")
    assert run(inputs="a.png") == 2
    assert "another input" in capsys.readouterr().err


def test_any_failure_of_one_file_spares_the_others(folder, monkeypatch, capsys):
    def segment(file, **keywords):
        if file.name == "b.png":
            raise MemoryError("no room")
        return ps.dpc_segment(file, **keywords)

    monkeypatch.setattr(superpixels, "dpc_segment", segment)
    with contextlib.suppress(OSError):  # Windows may allow no links.
        (folder / "in/g.png").symlink_to("gone.png")
    assert run() == 1
    assert "b.png: MemoryError: no room" in capsys.readouterr().err
    assert images_in("out/regions.csv") == list("acdef")


def test_annotations_are_paired_by_name(folder, capsys):
    (folder / "marks").mkdir()
    for name in NAMES[1:]:
        box = Annotation(shapely.box(9.5, 19.5, 99.5, 119.5))
        ps.Annotations((box,)).save(f"marks/{name}.png.geojson")
    assert run("--within", "marks") == 1
    assert "a.png: --within has no file" in capsys.readouterr().err
    assert np.count_nonzero(tifffile.imread("out/b.regions.tif")) == 9000
    shutil.copy("in/c.png", "b.png")
    assert main(["superpixels", "in", "b.png", "--within", "marks", "--out", "other"]) == 2
    assert "cannot tell whose" in capsys.readouterr().err


@pytest.fixture(scope="module")
def workers():
    """Two processes on loopback, each of which is started again if it is killed."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, memory_limit=0, **options) as started:
        yield started


@pytest.fixture
def deaths(workers, monkeypatch):
    """Kills a worker once the first result of any spread is in. Lists how many items each had."""
    spread, counts = cluster.spread, []

    def interrupted(client, function, items, step):
        client.wait_for_workers(2)
        victim, process = next(iter(client.run(os.getpid).items()))
        for done, value in enumerate(spread(client, function, items, step)):
            if not done:
                os.kill(process, 9)
                counts.append(len(items))
            yield value
        while victim in client.nthreads():
            time.sleep(0.05)
        client.wait_for_workers(2)

    monkeypatch.setattr(cluster, "spread", interrupted)
    return counts


def test_files_on_a_cluster_that_loses_a_worker_equal_the_local_run(folder, workers, deaths):
    assert run(out="local") == run("--scheduler", workers.scheduler_address) == 0
    assert deaths == [len(NAMES)]
    assert (folder / "out/regions.csv").read_text() == (folder / "local/regions.csv").read_text()
    for name in NAMES:
        np.testing.assert_array_equal(
            *(tifffile.imread(f"{out}/{name}.regions.tif") for out in ("out", "local"))
        )


def test_tiles_on_a_cluster_that_loses_a_worker_equal_the_local_run(
    tmp_path, workers, deaths, shrink_memory, result, scene
):
    shrink_memory()
    tifffile.imwrite(tmp_path / "a.tif", np.tile(scene.image, (4, 4, 1)), tile=(64, 64))
    tifffile.imwrite(tmp_path / "b.tif", section(), tile=(64, 64))

    def all_three():
        result.model.predict(tmp_path / "a.tif").save(tmp_path / "a.selftrain.pathseg")
        labels = np.asarray(ps.load(tmp_path / "a.selftrain.pathseg").labels)
        regions = ps.dpc_segment(tmp_path / "a.tif", downsample=1).regions
        return labels, regions, ps.detect_mitoses(tmp_path / "b.tif", pixel_size_um=0.25).candidates

    local = all_three()
    with Client(workers):
        remote = all_three()
    assert len(deaths) == 3
    assert len(local[2])
    np.testing.assert_array_equal(remote[0], local[0])
    np.testing.assert_allclose(remote[1], local[1], rtol=1e-6)
    np.testing.assert_allclose(remote[2], local[2], atol=0.05)


def test_a_scheduler_that_is_not_there_is_named(folder, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as gone:
        address = gone.scheduler_address
    assert run("--scheduler", address) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
