"""The four comparisons by name, for the widget, the command and folders."""

import inspect
from collections.abc import Callable
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.metrics.clusters import evaluate_clusters
from napari_pathseg.metrics.detections import evaluate_detections
from napari_pathseg.metrics.instances import evaluate_instances
from napari_pathseg.metrics.results import Scores
from napari_pathseg.metrics.segmentation import evaluate_segmentation

EVALUATORS: dict[str, Callable[..., Scores]] = {
    "pixels": evaluate_segmentation,
    "objects": evaluate_instances,
    "points": evaluate_detections,
    "clusters": evaluate_clusters,
}


def keywords_of(kind: str) -> set[str]:
    if kind not in EVALUATORS:
        raise InputError(f"kind={kind!r} is unknown. Use one of {', '.join(EVALUATORS)}.")
    return set(list(inspect.signature(EVALUATORS[kind]).parameters)[2:])


def require_keywords(kind: str, keywords: dict[str, Any]) -> None:
    if unknown := sorted(keywords.keys() - keywords_of(kind)):
        raise InputError(f"{', '.join(unknown)} does not apply to {kind}. Leave it out.")
