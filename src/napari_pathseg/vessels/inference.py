"""Running the network and its CRF."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_pathseg.core.types import Array
from napari_pathseg.nn import devices
from napari_pathseg.nn.blocks import folded, seeded
from napari_pathseg.nn.tensors import load_arrays
from napari_pathseg.vessels.crf import MeanField
from napari_pathseg.vessels.network import STRIDE, VesselNetwork

if TYPE_CHECKING:
    from napari_pathseg.vessels.model import VesselModel


class Parts(nn.Module):
    """All that a model learns."""

    def __init__(self, *, residual: bool, seed: int = 0) -> None:
        super().__init__()
        with seeded(seed):
            self.network, self.crf = VesselNetwork(residual=residual), MeanField()
        #: Added to the logits, without and with the CRF, so that the best threshold is 0.5.
        self.offsets = nn.Parameter(torch.zeros(2), requires_grad=False)

    @classmethod
    def of(cls, model: "VesselModel") -> "Parts":
        parts = cls(residual=model.residual)
        load_arrays(parts, model.arrays)
        return parts


class Predictor:
    """`Parts` made ready to run."""

    def __init__(self, parts: Parts) -> None:
        self._parts = devices.Portable(folded(parts), _reduce)

    @classmethod
    def of(cls, model: "VesselModel") -> "Predictor":
        return cls(Parts.of(model))

    @torch.no_grad()
    def logits(self, pictures: Tensor) -> Tensor:
        """The network's own, for flattened pictures of any size that are on the device."""
        parts, (rows, columns) = self._parts.here(), pictures.shape[-2:]
        padding = (0, -columns % STRIDE, 0, -rows % STRIDE)
        fused: Tensor = parts.network(functional.pad(pictures.to(devices.precision()), padding))[0]
        return fused[..., :rows, :columns] + parts.offsets[0]

    def probability(self, flattened: Array, *, crf: bool, twice: bool = False) -> Array:
        """`twice` averages in a second pass, upside down."""

        def predict(parts: Parts) -> Array:
            pictures = devices.as_batch(flattened[np.newaxis])
            logits = self.logits(pictures)
            if twice:
                logits = logits.lerp_(self.logits(pictures.flip(2, 3)).flip(2, 3), 0.5)
            if crf:
                logits = parts.crf.refine(logits, grey_levels(pictures)).add_(parts.offsets[1])
            return logits.sigmoid_()[0, 0].cpu().numpy()

        return self._parts.run(predict)


def _reduce(parts: Parts, precision: torch.dtype) -> None:
    for name, child in parts.network.named_children():
        child.to(torch.float32 if name == "fuse" else precision)


def grey_levels(pictures: Tensor) -> Tensor:
    """The flattened green channel, with the CRF's range of 0 to 1 spent where vessels are."""
    return (pictures[:, 1:2] + 4) / 5.5
