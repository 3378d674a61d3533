"""The evaluator's settings, and the names of its scores."""

from dataclasses import dataclass

from napari_pathseg.core.settings import Settings, setting

COUNTS = ("tp", "fp", "fn", "tn")
OVERLAP = (
    "dice",
    "iou",
    "sensitivity",
    "specificity",
    "fpr",
    "precision",
    "accuracy",
    "mcc",
    "kappa",
)
DISTANCES = ("hausdorff", "hd95", "assd")
BORDERS = (*DISTANCES, "surface_dice")
CENTRELINE = ("cldice",)
RANKING = ("auc", "average_precision", "best_threshold", "best_dice", "sensitivity_at_specificity")
#: Other names that people use for a score.
ALIASES = {"f1": "dice", "recall": "sensitivity", "jaccard": "iou"}
#: What a saved file of scores says that it holds.
SCORES_KIND = "evaluation"
#: The ways to compare a prediction with the truth.
KINDS = ("pixels", "objects", "points", "clusters")


@dataclass(frozen=True, kw_only=True)
class PixelSettings(Settings):
    tolerance: float = setting(
        1.0,
        "Tolerance",
        "Surface Dice counts border pixels this near the other border.",
        unit="px or µm",
        limits=(0, 1e6),
        advanced=True,
    )
    specificity: float = setting(
        0.95,
        "Specificity",
        "The specificity at which to read off the sensitivity.",
        limits=(0, 1),
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class ObjectSettings(Settings):
    iou_threshold: float = setting(
        0.5, "IoU threshold", "Two objects match if their IoU is above this.", limits=(0, 0.99)
    )
    coverage: float = setting(
        0.8,
        "Coverage",
        "A true object is intact if at least this share of it is covered.",
        limits=(0.01, 1),
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class PointSettings(Settings):
    radius: float | None = setting(
        None,
        "Radius",
        "Two points can match if they are at most this far apart.",
        unit="px or µm",
        limits=(0, 1e9),
        unset="required",
    )


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Settings):
    boundary_reach: int = setting(
        2,
        "Boundary reach",
        "A true boundary is found if a predicted one is this near, along each axis.",
        unit="px",
        limits=(0, 100),
        advanced=True,
    )


SETTINGS: dict[str, type[Settings]] = dict(
    zip(KINDS, (PixelSettings, ObjectSettings, PointSettings, ClusterSettings), strict=True)
)
