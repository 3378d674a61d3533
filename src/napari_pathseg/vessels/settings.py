"""The settings of vessel segmentation and of its training."""

from dataclasses import dataclass
from typing import Literal

from napari_pathseg.core.settings import ImageSettings, Settings, setting

VESSELS_KIND = "vessels"
MEASUREMENTS_KIND = "vessel measurements"
FINE_TUNING_STEPS = 1000
FULL_STEPS = 20_000
#: Whether the vessels are bright, for each value of the ``vessels`` setting.
BRIGHT = {"auto": None, "dark": False, "bright": True}


@dataclass(frozen=True, kw_only=True)
class VesselSettings(ImageSettings):
    method: Literal["network", "hessian"] = setting(
        "network",
        "Method",
        "The trained network, or Hessian vesselness with a level set, which needs no training.",
    )
    threshold: float = setting(
        0.5,
        "Threshold",
        "Pixels with at least this probability are vessel. Lower finds more of the faint ones.",
        limits=(0.01, 0.99),
    )
    crf: bool = setting(
        True,
        "Refine with CRF",
        "Refine the network's probabilities with the conditional random field.",
        advanced=True,
    )
    vessels: Literal["auto", "dark", "bright"] = setting(
        "auto",
        "Vessels are",
        "Dark as in a photograph, or bright as in an angiogram. Auto works it out, except in a "
        "red picture, where they are dark.",
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class VesselTrainingSettings(Settings):
    steps: int | None = setting(
        None,
        "Steps",
        f"How long to train. Unset, it is {FINE_TUNING_STEPS:,} steps to fine-tune and "
        f"{FULL_STEPS:,} from scratch.",
        limits=(1, 1_000_000),
        unset="auto",
    )
    from_scratch: bool = setting(
        False, "From scratch", "Start from random weights, and not from a trained model."
    )
    learning_rate: float | None = setting(
        None,
        "Learning rate",
        "The peak rate. Unset, it is lower for fine-tuning than from scratch.",
        limits=(0.0001, 0.1),
        unset="auto",
        advanced=True,
    )
    margin: float = setting(
        0.05,
        "Margin",
        "Lambda: the cross-entropy ignores pixels whose probability is this close to their label.",
        limits=(0, 0.45),
        advanced=True,
    )
    residual: bool = setting(
        True, "Residual links", "Only training from scratch can do without them.", advanced=True
    )
    seed: int = setting(
        0, "Seed", "Chooses the patches and the random weights.", limits=(0, 10**6), advanced=True
    )
