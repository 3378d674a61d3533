"""The settings of self-training."""

from dataclasses import dataclass
from typing import Literal

from napari_pathseg.core.settings import ImageSettings, setting


@dataclass(frozen=True, kw_only=True)
class SelfTrainSettings(ImageSettings):
    scale: float | None = setting(
        None,
        "Scale",
        "How much surrounding a pixel is judged by: about 2 for cells, 8 or more for tissue "
        "regions, 1 for the thinnest lines. Unset, it is inferred from the marks.",
        unit="px",
        limits=(1, 32),
        unset="auto",
    )
    rounds: int = setting(
        4,
        "Self-training",
        "The most rounds of learning from unlabelled pixels. 0 learns from the marks alone.",
        unit="rounds",
        limits=(0, 50),
        advanced=True,
    )
    classifier: Literal["committee", "ridge", "bayes", "knn"] = setting(
        "committee",
        "Classifier",
        "The whole committee, or one member: kernel ridge regression, Gaussian naive Bayes or "
        "weighted nearest neighbours.",
        advanced=True,
    )
