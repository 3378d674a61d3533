"""How well the mitosis cascade finds mitoses."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import skimage.color

import napari_pathseg as ps
from benchmarks import mitosis_data
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.fields import distances
from napari_pathseg.mitosis.peaks import merged
from napari_pathseg.mitosis.scales import MATCH_UM, MERGE_UM

SPLITS = ("val", "test")
_RESAMPLES = 2000


def _jpeg(picture: Array) -> Array:
    packed = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    return cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB)


def _restained(picture: Array, amounts: tuple[float, float]) -> Array:
    density = -np.log((picture + np.float32(1)) / 256)
    mixing = (skimage.color.hed_from_rgb * (*amounts, 1)) @ skimage.color.rgb_from_hed
    return np.clip(256 * np.exp(-density @ mixing.astype("f4")) - 0.5, 0, 255).astype(np.uint8)


def _halved(picture: Array) -> Array:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


CHANGES: dict[str, Callable[[Array], Array]] = {
    "none": np.asarray,
    "haematoxylin +30%, eosin -30%": lambda picture: _restained(picture, (1.3, 0.7)),
    "haematoxylin -30%, eosin +30%": lambda picture: _restained(picture, (0.7, 1.3)),
    "JPEG 60": _jpeg,
    "20x": _halved,
}


@functools.cache
def _runs(data: Path, split: str, change: str, candidates: str) -> list[tuple]:
    """For each field: its slide, the result, and its labels in the changed picture's pixels."""
    runs = []
    for image, case, marks in mitosis_data.labelled_images(data, split):
        picture = CHANGES[change](image.levels[0])
        zoom = round(len(picture) / image.size[0], 1)
        size = image.pixel_size_um / zoom
        result = ps.detect_mitoses(picture, pixel_size_um=size, candidates=candidates)
        result = dataclasses.replace(result, source=dataclasses.replace(result.source, image=None))
        runs.append((case, result, {name: (at + 0.5) * zoom - 0.5 for name, at in marks.items()}))
    return runs


def _counts(runs: list[tuple], points: Callable[[ps.MitosisResult], Array]) -> pd.DataFrame:
    """Hits, false alarms and misses of each field, by slide."""
    rows = []
    for case, result, marks in runs:
        found, radius = points(result), MATCH_UM / result.source.pixel_size_um
        found = found[distances(found, marks["ignored"]) > radius]
        scores = ps.evaluate_detections(found, marks["mitoses"], radius=radius)
        rows.append((case, scores.tp, scores.fp, scores.fn))
    return pd.DataFrame(rows, columns=["slide", "tp", "fp", "fn"]).set_index("slide")


def _scores(counts: pd.DataFrame) -> dict[str, float]:
    """With 95% intervals, from resampling the fields."""
    fields = counts.to_numpy()
    drawn = np.random.default_rng(0).integers(len(fields), size=(_RESAMPLES, len(fields)))
    tp, fp, fn = np.vstack([fields.sum(axis=0), fields[drawn].sum(axis=1)]).T
    wrong = {"precision": fp, "recall": fn, "f1": (fp + fn) / 2}
    row = {}
    for name, errors in wrong.items():
        value, *others = tp / np.maximum(tp + errors, 1e-9)
        row[name], (row[f"{name} from"], row[f"{name} to"]) = (
            value,
            np.quantile(others, [0.025, 0.975]),
        )
    return row


def _detections(result: ps.MitosisResult) -> Array:
    return result.points


def _first_stage(result: ps.MitosisResult, threshold: float) -> Array:
    found, apart = result.findings, MERGE_UM / result.source.pixel_size_um
    cells, scores = merged(found.candidates, found.candidate_scores, apart)
    return cells[scores >= threshold]


def accuracy(data: Path) -> pd.DataFrame:
    def first_stage_f1(threshold: float) -> float:
        points = functools.partial(_first_stage, threshold=threshold)
        return _scores(_counts(_runs(data, "val", "none", "network"), points))["f1"]

    # Stage 1 has no default threshold of its own, and gets the best one for val.
    threshold = max(1 / (1 + np.exp(-np.arange(0, 7, 0.25))), key=first_stage_f1)
    methods = {
        "cascade": ("network", _detections),
        "stage 1": ("network", functools.partial(_first_stage, threshold=threshold)),
        "blue ratio + stage 2": ("blue_ratio", _detections),
    }
    rows = {}
    for method, (source, points) in methods.items():
        for split in SPLITS:
            counts = _counts(_runs(data, split, "none", source), points)
            for slide, own in [*counts.groupby("slide"), ("both", counts)]:
                rows[method, split, slide] = _scores(own)
    return pd.DataFrame(rows).T


def candidates(data: Path) -> pd.DataFrame:
    rows = {}
    for source in ("network", "blue_ratio"):
        for split in SPLITS:
            counts = _counts(_runs(data, split, "none", source), lambda result: result.candidates)
            per_field = (counts["tp"] + counts["fp"]).mean()
            rows[source, split] = {"recall": _scores(counts)["recall"], "per field": per_field}
    return pd.DataFrame(rows).T


def robustness(data: Path) -> pd.DataFrame:
    def f1(change: str, splits: tuple[str, ...]) -> float:
        runs = [run for split in splits for run in _runs(data, split, change, "network")]
        return _scores(_counts(runs, _detections))["f1"]

    groups = {"val": ("val",), "test": ("test",), "both": SPLITS}
    return pd.DataFrame(
        {name: {c: f1(c, splits) for c in CHANGES} for name, splits in groups.items()}
    )


def other_laboratories(data: Path) -> pd.DataFrame:
    """On tissue with hardly a mitosis, and on single mitoses, that were kept out of training."""

    def detect(picture: Array) -> ps.MitosisResult:
        return ps.detect_mitoses(picture, pixel_size_um=mitosis_data.PATCH_UM, force=True)

    skin = ps.detect_mitoses(data / "formats" / "svs" / "CMU-1-Small-Region.svs")
    tiles = [detect(field.picture) for field in mitosis_data.other_labs(data, held_out=True)]
    rows = {}
    for name, results in {"MoNuSeg tiles": tiles, "CMU slide": [skin]}.items():
        count, area = (sum(getattr(r, key) for r in results) for key in ("count", "tissue_mm2"))
        rows[name] = {"found": count, "mm2": area, "per mm2": count / area}
    radius = MATCH_UM / mitosis_data.PATCH_UM
    is_found = [
        distances(field.mitoses, detect(field.picture).points)[0] <= radius
        for field in mitosis_data.patches(data, held_out=True)
    ]
    rows["AMi-Br mitoses"] = {"found": sum(is_found), "recall": np.mean(is_found)}
    return pd.DataFrame(rows).T
