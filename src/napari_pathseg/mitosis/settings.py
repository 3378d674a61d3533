"""The settings of mitosis detection and of its training."""

from dataclasses import dataclass
from typing import Literal

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import ImageSettings, Settings, setting

MITOSIS_KIND = "mitosis"
SAVED_SUFFIX = ".mitosis.pathseg"
CSV_EXPORT, GEOJSON_EXPORT = ".mitoses.csv", ".mitoses.geojson"
FINE_TUNING_STEPS = 150
FULL_STEPS = 3200
#: The usual pixel sizes of scans, in µm.
MAGNIFICATIONS = {"40x": 0.25, "20x": 0.5}
#: The settings that only count what was found, and so can change without a new run.
COUNTING = ("threshold", "hotspot_mm2", "score_1_up_to", "score_3_from")


@dataclass(frozen=True, kw_only=True)
class MitosisSettings(ImageSettings):
    threshold: float = setting(
        0.3,
        "Threshold",
        "Cells with at least this probability count as mitoses, unless you reject them.",
        limits=(0.01, 0.99),
    )
    hotspot_mm2: float = setting(
        2.0, "Hotspot", "The tissue in the hotspot.", unit="mm²", limits=(0.01, 100), advanced=True
    )
    score_1_up_to: float = setting(
        3.0,
        "Score 1 up to",
        "The highest density that gives a mitotic score of 1.",
        unit="per mm²",
        limits=(0, 1000),
        advanced=True,
    )
    score_3_from: float = setting(
        8.0,
        "Score 3 from",
        "The lowest density that gives a mitotic score of 3.",
        unit="per mm²",
        limits=(0, 1000),
        advanced=True,
    )
    candidates: Literal["network", "blue_ratio", "both"] = setting(
        "network",
        "Candidates",
        "Where stage 2 looks: at the peaks of stage 1, or of the blue ratio, which is far slower.",
        advanced=True,
    )
    force: bool = setting(
        False,
        "Run on any image",
        "Run even if the image is too coarse or is not H&E. The count may then mean nothing.",
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.score_1_up_to >= self.score_3_from:
            raise InputError("score_1_up_to must be lower than score_3_from. Change one of them.")


@dataclass(frozen=True, kw_only=True)
class MitosisTrainingSettings(Settings):
    steps: int | None = setting(
        None,
        "Steps",
        f"How long to train stage 2; stage 1 takes more, and shorter, steps. Unset, it is "
        f"{FINE_TUNING_STEPS} to fine-tune and {FULL_STEPS:,} from scratch.",
        limits=(1, 1_000_000),
        unset="auto",
    )
    from_scratch: bool = setting(
        False, "From scratch", "Start from random weights, and not from a trained model."
    )
    pixel_size_um: float | None = setting(
        None,
        "Pixel size",
        "The width of one pixel of the fields. Overrides their own.",
        unit="µm",
        limits=(0.001, 1000),
        unset="from image",
    )
    order: Literal["unknown", "x,y", "row,column"] = setting(
        "unknown", "Bare CSVs hold", "The order of the columns in a CSV that does not say."
    )
    learning_rate: float | None = setting(
        None,
        "Learning rate",
        "The peak rate of stage 2. Unset, it is lower for fine-tuning than from scratch.",
        limits=(0.00001, 0.1),
        unset="auto",
        advanced=True,
    )
    seed: int = setting(
        0, "Seed", "Chooses the patches and the random weights.", limits=(0, 10**6), advanced=True
    )
