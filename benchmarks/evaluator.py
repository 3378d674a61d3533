"""The evaluator, beside MONAI and scikit-learn."""

import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import ndimage

import napari_pathseg as ps
from benchmarks.measure import seconds

PUBLISHED = {"DRIVE": 0.788, "STARE": 0.759}


def retina_files(data: Path, name: str, column: str) -> list[Path]:
    index = pd.read_csv(data / "retina" / "index.csv").query("set == @name and split == 'test'")
    return [data / "retina" / file for file in index[column]]


def second_observers(data: Path) -> pd.DataFrame:
    """Mean Dice inside the field of view, on the test halves."""
    rows = {}
    for name, published in PUBLISHED.items():
        second, first, fov = (
            retina_files(data, name, c) for c in ("second_observer", "truth", "fov")
        )
        summary = ps.evaluate_folders(second, first, mask=fov, metrics=["dice"]).summary
        rows[name] = [*summary.loc[0, ["mean", "low", "high"]], published]
    return pd.DataFrame(rows, ["measured", "low", "high", "published"]).T


def with_monai(prediction: ndarray, truth: ndarray, spacing: object = None) -> list[float]:
    """Dice, HD95 and ASSD."""
    import torch
    from monai import metrics

    pair = [torch.from_numpy(mask)[None, None] for mask in (prediction, truth)]
    with warnings.catch_warnings(action="ignore"):
        scores = (
            metrics.compute_dice(*pair),
            metrics.compute_hausdorff_distance(*pair, True, percentile=95, spacing=spacing),
            metrics.compute_average_surface_distance(*pair, True, symmetric=True, spacing=spacing),
        )
    return [float(score) for score in scores]


def _imitation(truth: ndarray) -> ndarray:
    """A probability map like a network's: blurred, shifted and noisy. Its Dice is about 0.8."""
    noise = np.random.default_rng(0).standard_normal(truth.shape, np.float32)
    smooth = ndimage.gaussian_filter(np.roll(truth, 2, axis=1) + 1.6 * noise, 3, output=np.float32)
    return 1 / (1 + np.exp(8 * (0.42 - smooth)))


def speed(data: Path) -> pd.DataFrame:
    from sklearn.metrics import roc_auc_score

    truth = ps.read_mask(retina_files(data, "HRF", "truth")[0]) > 0
    probability = _imitation(truth)
    prediction = probability > 0.5

    def ours(*metrics: str) -> Callable[[], ndarray]:
        return lambda: ps.evaluate_segmentation(
            prediction, truth, probability=probability, metrics=metrics
        ).table.to_numpy()[0]

    rows = {}
    for name, (own, peer) in {
        "Dice, HD95, ASSD; MONAI": (
            ours("dice", "hd95", "assd"),
            lambda: with_monai(prediction, truth),
        ),
        "AUC; scikit-learn": (
            ours("auc"),
            lambda: roc_auc_score(truth.ravel(), probability.ravel()),
        ),
    }.items():
        np.testing.assert_allclose(own(), peer(), rtol=1e-5)
        times = seconds(own, 5), seconds(peer, 3)
        rows[name] = [*times, times[1] / times[0]]
    return pd.DataFrame(rows, ["napari-pathseg, s", "peer, s", "ratio"]).T


def growth(data: Path) -> pd.DataFrame:
    """What ten times the input costs."""
    vessels = ps.read_mask(retina_files(data, "HRF", "truth")[0])[200:2200, 800:2800] > 0
    predicted = _imitation(vessels) > 0.5

    def pixels(times: int) -> Callable[[], object]:
        pair = [np.tile(mask, (times, 1)) for mask in (predicted, vessels)]
        return lambda: ps.evaluate_segmentation(*pair)

    def objects(times: int, first: int = 1) -> Callable[[], object]:
        numbers = np.arange(first, first + 20_000 * times).reshape(-1, 200)
        truth = np.kron(numbers, np.pad(np.ones((7, 7), int), (0, 3)))
        shifted = np.roll(truth, 1, axis=1)
        return lambda: ps.evaluate_instances(shifted, truth)

    def points(times: int) -> Callable[[], object]:
        random = np.random.default_rng(0)
        truth = random.uniform(0, (times * 6000, 6000), (50_000 * times, 2))
        detected = truth + random.normal(0, 4, truth.shape)
        return lambda: ps.evaluate_detections(detected, truth, radius=10)

    rows = {}
    for name, pair in {
        "4 to 40 million pixels": (pixels(1), pixels(10)),
        "20,000 to 200,000 objects": (objects(1), objects(10)),
        "50,000 to 500,000 points": (points(1), points(10)),
        "Labels from 1, to labels from 9 billion": (objects(1), objects(1, 9 * 10**9)),
    }.items():
        small, large = (np.array([seconds(run, 3), _peak_bytes(run)]) for run in pair)
        rows[name] = [small[0], *large / small]
    return pd.DataFrame(rows, ["first, s", "time ratio", "memory ratio"]).T


def _peak_bytes(run: Callable[[], object]) -> int:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
