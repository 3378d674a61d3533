"""Superpixels and regions, beside scikit-image, OpenCV and k-means."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import scipy.io
import skimage
from sklearn.cluster import KMeans

import napari_pathseg as ps
from benchmarks.measure import seconds
from napari_pathseg.core.types import Array

NOISE = 20
_NUCLEUS = 3


def _picture(file: Path) -> Array:
    return np.asarray(ps.read_image(file).levels[0])


def _clean_and_noisy(picture: Array, seed: int) -> Iterator[tuple[str, Array]]:
    yield "clean", picture
    noisy = np.random.default_rng(seed).normal(picture, NOISE)
    yield "noisy", noisy.round().clip(0, 255).astype(np.uint8)


def _opencv_slic(picture: Array, count: int) -> Array:
    side = round(np.sqrt(picture[..., 0].size / count))
    lab = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)
    slic = cv2.ximgproc.createSuperpixelSLIC(lab, cv2.ximgproc.SLIC, side)
    slic.iterate()
    slic.enforceLabelConnectivity()
    return slic.getLabels()


def _superpixel_makers() -> dict[str, Callable[[Array, int], Array]]:
    makers = {
        "napari-pathseg": lambda picture, count: ps.superpixels(picture, n_superpixels=count),
        # At its default compactness, noise leaves it a handful of superpixels.
        "scikit-image SLIC": functools.partial(skimage.segmentation.slic, compactness=20),
        "The same, smoothed": functools.partial(skimage.segmentation.slic, compactness=20, sigma=1),
    }
    # Only OpenCV's contrib build has one.
    return makers | ({"OpenCV SLIC": _opencv_slic} if hasattr(cv2, "ximgproc") else {})


def superpixel_accuracy(data: Path) -> pd.DataFrame:
    """Averaged over each picture's observers, and then over the pictures."""
    rows = []
    for seed, file in enumerate(sorted((data / "bsds" / "images").iterdir())):
        observers = scipy.io.loadmat(data / "bsds" / "groundTruth" / f"{file.stem}.mat")
        truths = [each["Segmentation"][0, 0] for each in observers["groundTruth"][0]]
        for state, picture in _clean_and_noisy(_picture(file), seed):
            for method, make in _superpixel_makers().items():
                labels = make(picture, 500)
                scores = [ps.evaluate_clusters(labels, truth) for truth in truths]
                asa, recall = np.mean([(each.asa, each.boundary_recall) for each in scores], axis=0)
                rows.append((state, method, asa, recall, len(np.unique(labels))))
    table = pd.DataFrame(rows, columns=["image", "method", "asa", "boundary recall", "number"])
    return table.groupby(["image", "method"], sort=False).mean()


def _k_means(picture: Array, classes: int) -> Array:
    lab = skimage.color.rgb2lab(picture).reshape(-1, 3)
    return KMeans(classes, random_state=0).fit_predict(lab).reshape(picture.shape[:2])


_SEGMENTERS: dict[str, Callable[[Array, int], Array]] = {
    "napari-pathseg": lambda picture, _: ps.dpc_segment(picture).labels,
    "k-means, told": _k_means,
    "Felzenszwalb": lambda picture, _: skimage.segmentation.felzenszwalb(picture, 200, 1, 50),
}


def _objects(kind: str, classes: Array, truth: Array) -> list[Array]:
    """Blood has cells and their nuclei. Elsewhere, each class but the largest makes objects."""
    if kind == "blood":
        return [classes > 1, classes == _NUCLEUS]
    values, counts = np.unique(truth[truth > 0], return_counts=True)
    return [classes == value for value in values if value != values[counts.argmax()]]


def _region_scores(kind: str, picture: Array, labels: Array, truth: Array) -> dict[str, float]:
    labels = np.unique(labels, return_inverse=True)[1]
    shared = skimage.metrics.contingency_table(labels, truth, ignore_labels=()).toarray()
    majority = (shared[:, 1:].argmax(axis=1) + 1)[labels] * (truth > 0)
    rates = []
    for found, true in zip(*(_objects(kind, c, truth) for c in (majority, truth)), strict=True):
        scores = ps.evaluate_instances(*map(skimage.measure.label, (found, true)))
        precision = (found & true).sum() / max(found.sum(), 1)
        rates.append((scores.integrity_rate, scores.missing_rate, precision))
    means = [np.bincount(labels.ravel(), each.ravel()) for each in np.moveaxis(picture, -1, 0)]
    painted = (np.column_stack(means) / np.bincount(labels.ravel())[:, np.newaxis])[labels]
    return {
        "ari": ps.evaluate_clusters(labels, truth, ignore=0).ari,
        "clusters": labels.max() + 1,
        **dict(zip(("integrity", "missing", "precision"), np.mean(rates, axis=0), strict=True)),
        **({"cells": rates[0][0], "nuclei": rates[1][0]} if kind == "blood" else {}),
        "noise before": ps.noise_variance(picture),
        "noise after": ps.noise_variance(painted),
    }


def region_accuracy(data: Path) -> pd.DataFrame:
    """For the rates, each cluster is given its majority class."""
    rows = []
    for seed, case in enumerate(sorted((data / "scribbles").iterdir())):
        kind, truth = case.name.split("-")[0], _picture(case / "truth.png")
        for state, picture in _clean_and_noisy(_picture(case / "image.png"), seed):
            for method, segment in _SEGMENTERS.items():
                labels = segment(picture, len(np.unique(truth[truth > 0])))
                keys = {"kind": kind, "image": state, "method": method}
                rows.append(keys | _region_scores(kind, picture, labels, truth))
    return pd.DataFrame(rows).groupby(["kind", "image", "method"], sort=False).mean()


def speed(data: Path) -> pd.DataFrame:
    """The whole pipeline against the peer's superpixels alone."""
    slide = _picture(data / "formats" / "svs" / "CMU-1-Small-Region.svs")
    rows = {"CMU slide, 2048 x 2048": _race(slide[:2048, :2048], 4000, 5)}
    tissue, random = slide[800:1448, 900:1548], np.random.default_rng(0)
    for copies in (1, 10, 100):
        # Each copy has a tint of its own, or their superpixels would be clustered as one.
        tinted = [cv2.add(tissue, (*random.uniform(-6, 6, 3), 0)) for _ in range(copies)]
        picture = np.vstack([np.hstack(tinted[at : at + 10]) for at in range(0, copies, 10)])
        rows[f"Tissue, 648 x 648, times {copies}"] = _race(picture, 400 * copies, 3 - copies // 50)
    return pd.DataFrame(rows).T


def _race(picture: Array, count: int, repeats: int) -> dict[str, float]:
    def whole() -> object:
        result = ps.dpc_segment(picture, n_superpixels=count)
        return result.labels, result.superpixels, result.regions

    whole()
    own = seconds(whole, repeats)
    peer = seconds(lambda: skimage.segmentation.slic(picture, count), repeats)
    return {"seconds": own, "slic": peer, "ratio": peer / own}
