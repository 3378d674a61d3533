"""Self-training, beside a filter bank with a random forest and Convpaint's quoted figures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray

import napari_pathseg as ps
from benchmarks.measure import in_new_process, seconds

KINDS = ["glands", "lung", "blood", "nuclei"]
COLUMNS = [*KINDS, "mean, strokes", "mean, clicks"]
#: Measured on these same cases, but not in this run.
QUOTED = {
    "Convpaint 1.2, default (quoted)": [0.522, 0.537, 0.870, 0.708, 0.659, 0.590],
    "Convpaint 1.2, DINOv2 (quoted)": [0.687, 0.632, 0.703, 0.511, 0.633, 0.635],
}
_PLACES = 15
_RANDOM_DRAWS = 5


class Case(NamedTuple):
    kind: str
    image: ndarray
    truth: ndarray
    strokes: ndarray
    clicks: ndarray


def load_cases(data: Path) -> list[Case]:
    return [
        Case(
            folder.name.split("-")[0],
            ps.read_image(folder / "image.png").levels[0],
            *(ps.read_mask(folder / f"{name}.png") for name in Case._fields[2:]),
        )
        for folder in sorted((data / "scribbles").glob("*/"))
    ]


def mean_iou(labels: ndarray, truth: ndarray) -> float:
    scores = ps.evaluate_segmentation(labels, truth, classes="same", ignore=0, metrics=["iou"])
    return float(scores.means.loc["macro", "iou"])


def mean_by_kind(cases: list[Case], labels_of: Callable[[Case], ndarray]) -> pd.Series:
    scores = pd.Series([mean_iou(labels_of(case), case.truth) for case in cases])
    return scores.groupby([case.kind for case in cases]).mean()[KINDS]


def segment(image: ndarray, marks: ndarray, **options: Any) -> ndarray:
    return ps.self_train(image, marks, **options).labels


class Forest:
    """The peer, as in ilastik. It keeps its features between fits and uses every core."""

    def __init__(self, image: ndarray) -> None:
        from skimage.feature import multiscale_basic_features

        self._features = multiscale_basic_features(
            image, sigma_min=1, sigma_max=16, channel_axis=-1
        )

    def fit(self, marks: ndarray) -> ndarray:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
        forest.fit(self._features[marks > 0], marks[marks > 0])
        return forest.predict(self._features.reshape(marks.size, -1)).reshape(marks.shape)


def accuracy(data: Path) -> pd.DataFrame:
    cases, rows = load_cases(data), dict(QUOTED)
    methods = {
        "Filter bank and forest": lambda image, marks: Forest(image).fit(marks),
        "napari-pathseg, rounds=0": lambda image, marks: segment(image, marks, rounds=0),
        "napari-pathseg": segment,
    }
    by_kind = {}
    for name, method in methods.items():
        strokes = mean_by_kind(cases, lambda case, run=method: run(case.image, case.strokes))
        clicks = mean_by_kind(cases, lambda case, run=method: run(case.image, case.clicks))
        rows[name], by_kind[name] = [*strokes, strokes.mean(), clicks.mean()], clicks
    gain = by_kind["napari-pathseg"] - by_kind["napari-pathseg, rounds=0"]
    rows["Gain from self-training, on clicks"] = [*gain, np.nan, gain.mean()]
    return pd.DataFrame(rows, COLUMNS).T


def suggestions(data: Path) -> pd.DataFrame:
    """Mean IoU after 15 more clicks, all placed at once and labelled from the truth."""
    cases, random, rows = load_cases(data), np.random.default_rng(0), {}
    for start in ("strokes", "clicks"):

        def suggested(case: Case, start: str = start) -> ndarray:
            marks = getattr(case, start)
            return _with_clicks(case, marks, ps.self_train(case.image, marks).suggestions[:_PLACES])

        def at_random(case: Case, start: str = start) -> ndarray:
            marks = getattr(case, start)
            return _with_clicks(case, marks, random.choice(np.argwhere(marks == 0), _PLACES))

        chance = sum(mean_by_kind(cases, at_random) for _ in range(_RANDOM_DRAWS)) / _RANDOM_DRAWS
        advised = mean_by_kind(cases, suggested)
        rows |= {f"{start} + random": chance, f"{start} + suggested": advised}
        rows[f"{start}: gain"] = advised - chance
    table = pd.DataFrame(rows).T
    return table.assign(mean=table.mean(axis=1))


def _with_clicks(case: Case, marks: ndarray, places: ndarray) -> ndarray:
    marks, (rows, columns) = marks.copy(), np.indices(marks.shape, sparse=True)
    for row, column in places:
        value = case.truth[row, column]
        disc = (rows - row) ** 2 + (columns - column) ** 2 <= 4
        marks[disc & (case.truth == value)] = value
    return segment(case.image, marks)


def speed(data: Path) -> pd.DataFrame:
    """The forest's update reuses its features, as ours does."""
    glands = [case for case in load_cases(data) if case.kind == "glands"]
    large = np.vstack([np.hstack([glands[(i + j) % 10].image for j in range(6)]) for i in range(8)])
    strokes = np.zeros((4000, 4000), np.uint8)
    strokes[:522, :775] = glands[0].strokes
    rows = {}
    for name, inputs in {
        "775 x 522, median of 10 images": [(case.image, case.strokes) for case in glands],
        "4000 x 4000": [(large[:4000, :4000].copy(), strokes)],
    }.items():
        (ours, our_peak), (peer, peer_peak) = (
            in_new_process(_times, method, inputs) for method in (_Trainer, Forest)
        )
        for index, event in enumerate(("first result, s", "update, s")):
            rows[name, event] = [ours[index], peer[index], peer[index] / ours[index]]
        rows[name, "peak memory, GB"] = [our_peak, peer_peak, peer_peak / our_peak]
    return pd.DataFrame(rows, ["napari-pathseg", "forest", "ratio"]).T


class _Trainer:
    def __init__(self, image: ndarray) -> None:
        self._trainer = ps.SelfTrainer(image)

    def fit(self, marks: ndarray) -> ndarray:
        return self._trainer.fit(marks).labels


def _times(method: Any, inputs: list[tuple[ndarray, ndarray]]) -> ndarray:
    """Median seconds to the first result and to an update, with imports already done."""
    method(inputs[0][0][:64, :64]).fit(np.diag([1, 2] * 32))
    return np.median([_first_and_update(method, *each) for each in inputs], axis=0)


def _first_and_update(method: Any, image: ndarray, strokes: ndarray) -> tuple[float, float]:
    kept, more = [], strokes.copy()
    more[5:9, 5:45] = 1
    making = seconds(lambda: kept.append(method(image)))
    return making + seconds(lambda: kept[0].fit(strokes)), seconds(lambda: kept[0].fit(more))
