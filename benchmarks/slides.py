"""Memory, use of the cores and growth of the time, on whole slides."""

import math
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import napari_pathseg as ps
from benchmarks import slide_building
from benchmarks.measure import in_new_process

SIDES = {"tenth": round(40_000 / math.sqrt(10)), "whole": 40_000}


def _self_training(path: Path) -> None:
    model = ps.load(path.parent / "model.selftrain.pathseg")
    assert model.predict(path).areas["pixels"].all()


def _superpixels(path: Path) -> None:
    assert len(ps.dpc_segment(path, resolution_um=slide_building.PIXEL_UM).regions)


def _mitoses(path: Path) -> None:
    assert ps.detect_mitoses(path).hotspot


_RUNS = {"self-training": _self_training, "DPC": _superpixels, "mitosis": _mitoses}


def _timed(name: str, path: Path) -> tuple[float, float]:
    """After a run on a small slide, so that imports and compiling do not flatter the large one."""
    _RUNS[name](path.with_stem("small"))
    started, used = time.perf_counter(), time.process_time()
    _RUNS[name](path)
    return time.perf_counter() - started, time.process_time() - used


def growth(data: Path) -> pd.DataFrame:
    """Each algorithm at the slide's full resolution, from opening the file to the table."""
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(folder) / f"{size}.tif" for size in ("small", *SIDES)}
        for size, path in paths.items():
            slide_building.build(data, path, SIDES.get(size, 4200))
        model = ps.self_train(paths["tenth"], slide_building.clicks(paths["tenth"])).model
        model.save(Path(folder) / "model.selftrain.pathseg")
        for size in SIDES:
            tissue = ps.find_tissue(paths[size])
            megapixels = tissue.mask.sum() * tissue.grid.step**2 / 1e6
            for name in _RUNS:
                (seconds, used), peak = in_new_process(_timed, name, paths[size])
                rows[name, size] = {
                    "tissue Mpx": megapixels,
                    "seconds": seconds,
                    "ms per Mpx": 1000 * seconds / megapixels,
                    "cores busy": used / seconds,
                    "peak GB": peak,
                }
    table = pd.DataFrame(rows).T.sort_index()
    rate = table["ms per Mpx"]
    return table.assign(ratio=rate / rate.groupby(level=0).transform("first"))


def tiled_beside_whole(data: Path) -> pd.DataFrame:
    """The share of the tissue's pixels that get another label in a slide than in memory."""
    with tempfile.TemporaryDirectory() as folder:
        slide_building.build(data, path := Path(folder) / "slide.tif", 6000)
        whole = ps.as_image(np.asarray(ps.read_image(path).levels[0]), pixel_size_um=0.25)
        tissue, rows = ps.find_tissue(path), {}
        model = ps.self_train(whole, slide_building.clicks(path)).model
        for name, run in {
            "self-training": lambda image: model.predict(image, tissue=tissue),
            "DPC": lambda image: ps.dpc_segment(
                image, tissue=tissue, downsample=1, n_clusters=2, n_superpixels=16_000
            ),
        }.items():
            tiled, untiled = (np.asarray(run(image).labels) for image in (path, whole))
            rows[name] = {"differing": (tiled != untiled)[untiled > 0].mean()}
    return pd.DataFrame(rows).T
