"""Vessel segmentation on the test splits, and beside Frangi's filter and pydensecrf2."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
import PIL.Image
import skimage.filters
import skimage.measure
from numpy import ndarray
from sklearn.metrics import roc_curve

import napari_pathseg as ps
from benchmarks.measure import seconds
from benchmarks.precision import in_float32

SETS = ("DRIVE", "STARE", "CHASE_DB1", "HRF")
METHODS: dict[str, dict[str, Any]] = {
    "default": {},
    "no CRF": {"crf": False},
    "hessian": {"method": "hessian"},
}
_SCORES = ["dice", "sensitivity", "specificity", "accuracy", "auc", "cldice"]
_SPECIFICITY = {"healthy": 0.957, "diabetic": 0.971}


class Case(NamedTuple):
    set: str
    name: str
    image: ndarray
    truth: ndarray
    fov: ndarray


def read_index(data: Path) -> pd.DataFrame:
    index = pd.read_csv(data / "retina" / "index.csv")
    for column in ("image", "truth", "fov"):
        index[column] = [data / "retina" / file for file in index[column]]
    return index


def cases(index: pd.DataFrame) -> Iterator[Case]:
    for row in index.itertuples():
        truth, fov = (ps.read_mask(file) > 0 for file in (row.truth, row.fov))
        image = np.asarray(ps.read_image(row.image).levels[0])
        yield Case(row.set, row.image.stem, image, truth, fov)


def _test_cases(data: Path) -> Iterator[Case]:
    return cases(read_index(data).query("split == 'test'"))


def dice(mask: ndarray, case: Case, *, everywhere: bool = False) -> float:
    found, truth = (each if everywhere else each & case.fov for each in (mask, case.truth))
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def scores(result: Any, case: Case, metrics: list[str]) -> dict[str, float]:
    table = ps.evaluate_segmentation(
        result.mask, case.truth, mask=case.fov, probability=result.probability, metrics=metrics
    ).table
    return {**table.loc[1, metrics], "fragments": skimage.measure.label(result.mask).max()}


def accuracy(data: Path) -> pd.DataFrame:
    """Means inside the given field of view. The pipeline finds its own."""
    rows = []
    for case in _test_cases(data):
        eyes = {"h": "healthy", "dr": "diabetic"}.get(case.name.rpartition("_")[2])
        for method, options in METHODS.items():
            result = ps.segment_vessels(case.image, **options)
            row = scores(result, case, _SCORES) | {
                "whole image": dice(result.mask, case, everywhere=True),
                "background variance": ps.background_variance(
                    result.probability, case.truth | ~case.fov
                ),
            }
            rows.append({"method": method, "set": case.set, **row})
            if eyes and method == "default":
                false, true, _ = roc_curve(case.truth[case.fov], result.probability[case.fov])
                row["at fixed specificity"] = np.interp(1 - _SPECIFICITY[eyes], false, true)
                rows.append({"method": method, "set": f"HRF {eyes}", **row})
    return pd.DataFrame(rows).groupby(["method", "set"]).mean()


def _rescaled(image: ndarray, factor: float) -> ndarray:
    kind = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    size = [round(side * factor) for side in image.shape[1::-1]]
    changed = cv2.resize(image, size, interpolation=kind)
    probability = ps.segment_vessels(changed).probability
    return cv2.resize(probability, image.shape[1::-1], interpolation=cv2.INTER_LINEAR) >= 0.5


def _with_margin(image: ndarray) -> ndarray:
    margin = max(image.shape) // 2
    padded = np.pad(image, [(margin, margin), (margin, margin), (0, 0)])
    return ps.segment_vessels(padded).mask[margin:-margin, margin:-margin]


def _compressed(image: ndarray) -> ndarray:
    PIL.Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=60)
    return ps.segment_vessels(np.asarray(PIL.Image.open(file))).mask


_CHANGES: dict[str, Callable[[ndarray], ndarray]] = {
    "half resolution": lambda image: _rescaled(image, 0.5),
    "double resolution": lambda image: _rescaled(image, 2),
    "black margin": _with_margin,
    "JPEG 60": _compressed,
    "half exposure": lambda image: ps.segment_vessels(image // 2).mask,
    "grey": lambda image: ps.segment_vessels(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)).mask,
}


def robustness(data: Path) -> pd.DataFrame:
    """The Dice that each change of the picture costs."""
    rows = []
    for case in _test_cases(data):
        plain = dice(ps.segment_vessels(case.image).mask, case)
        costs = {name: plain - dice(run(case.image), case) for name, run in _CHANGES.items()}
        rows.append({"set": case.set, **costs})
    table = pd.DataFrame(rows).groupby("set").mean().T[list(SETS)]
    return table.assign(mean=table.mean(axis=1))


def _with_pydensecrf(probability: ndarray, image: ndarray) -> ndarray:
    from pydensecrf import densecrf, utils

    field = densecrf.DenseCRF2D(*probability.shape[::-1], 2)
    field.setUnaryEnergy(utils.unary_from_softmax(np.stack([1 - probability, probability])))
    field.addPairwiseGaussian(sxy=3, compat=2)
    field.addPairwiseBilateral(sxy=3, srgb=30, rgbim=image, compat=6)
    return np.array(field.inference(5))[1].reshape(probability.shape)


def speed(data: Path) -> pd.DataFrame:
    """Seconds from a picture in memory to its mask, with the imports done."""
    first = read_index(data).query("split == 'test'").groupby("set").head(1)
    images = {case.set: case.image for case in cases(first)}
    pairs = {
        f"{name}, beside frangi": (
            lambda image=images[name]: ps.segment_vessels(image).mask,
            lambda image=images[name]: skimage.filters.frangi(image[..., 1]),
            repeats,
        )
        for name, repeats in (("DRIVE", 7), ("HRF", 1))
    }
    inputs = ps.segment_vessels(images["DRIVE"], crf=False).probability, images["DRIVE"]
    pairs["dense_crf, beside pydensecrf2"] = (
        lambda: ps.dense_crf(*inputs),
        lambda: _with_pydensecrf(*inputs),
        7,
    )
    times = {name: (seconds(own, 9), seconds(peer, n)) for name, (own, peer, n) in pairs.items()}
    table = pd.DataFrame(times, ["napari-pathseg", "peer"]).T
    with in_float32():
        table.insert(1, "in float32", [seconds(own, 9) for own, _, _ in pairs.values()])
    table["ratio"] = table["peer"] / table["napari-pathseg"]
    table["ratio in float32"] = table["peer"] / table["in float32"]
    return table
