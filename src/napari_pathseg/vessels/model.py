"""A trained vessel model."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from napari_pathseg.nn.model import TrainedModel
from napari_pathseg.nn.runtime import import_torch

if TYPE_CHECKING:
    from napari_pathseg.vessels.inference import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class VesselModel(TrainedModel):
    """The weights of a network and its CRF. ``segment_vessels(model=…)`` takes one."""

    task = "vessels"

    #: Whether the network has residual links.
    residual: bool

    @functools.cached_property
    def predictor(self) -> "Predictor":
        import_torch()
        from napari_pathseg.vessels.inference import Predictor

        return Predictor.of(self)
