"""A trained mitosis model."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from napari_pathseg.nn.model import TrainedModel
from napari_pathseg.nn.runtime import import_torch

if TYPE_CHECKING:
    from napari_pathseg.mitosis.inference import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class MitosisModel(TrainedModel):
    """The weights of both stages, with their calibration. ``detect_mitoses(model=…)`` takes one."""

    task = "mitosis"

    @functools.cached_property
    def predictor(self) -> "Predictor":
        import_torch()
        from napari_pathseg.mitosis.inference import Cascade, Predictor

        return Predictor(Cascade.of(self))
