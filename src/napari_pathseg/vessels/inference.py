"""Running the network and its CRF."""

import copy
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.nn import devices
from napari_pathseg.nn.blocks import folded
from napari_pathseg.nn.tensors import to_arrays, to_tensors
from napari_pathseg.vessels.crf import MeanField
from napari_pathseg.vessels.network import STRIDE, VesselNetwork

if TYPE_CHECKING:
    from napari_pathseg.vessels.model import VesselModel


class Parts(nn.Module):
    """All that a model learns."""

    def __init__(self, *, residual: bool, seed: int = 0) -> None:
        super().__init__()
        # Drawing the first weights must not disturb the caller's random numbers.
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            self.network, self.crf = VesselNetwork(residual=residual), MeanField()
        #: Added to the logits, without and with the CRF, so that the best threshold is 0.5.
        self.offsets = nn.Parameter(torch.zeros(2), requires_grad=False)
        self.to(devices.device(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def of(cls, model: "VesselModel") -> "Parts":
        parts = cls(residual=model.residual)
        try:
            parts.load_state_dict(to_tensors(model.arrays))
        except RuntimeError as error:
            raise InputError("The weights do not fit the vessel network. Train again.") from error
        return parts

    def arrays(self) -> dict[str, Array]:
        """The kernels are kept in half precision, which halves the file and changes no mask."""
        return {
            name: values.astype(np.float16) if values.ndim == 4 else values
            for name, values in to_arrays(self.state_dict()).items()
        }


class Predictor:
    """`Parts` made ready to run."""

    def __init__(self, parts: Parts) -> None:
        self._network = folded(parts.network)
        for name, child in self._network.named_children():
            child.to(torch.float32 if name == "fuse" else devices.precision())
        self._crf = copy.deepcopy(parts.crf)
        self._offsets = parts.offsets.tolist()

    @classmethod
    def of(cls, model: "VesselModel") -> "Predictor":
        return cls(Parts.of(model))

    @torch.no_grad()
    def logits(self, pictures: Tensor) -> Tensor:
        """The network's own, for flattened pictures of any size."""
        rows, columns = pictures.shape[-2:]
        padding = (0, -columns % STRIDE, 0, -rows % STRIDE)
        fused: Tensor = self._network(functional.pad(pictures.to(devices.precision()), padding))[0]
        return fused[..., :rows, :columns] + float(self._offsets[0])

    def refined(self, logits: Tensor, pictures: Tensor) -> Tensor:
        return self._crf.refine(logits, grey_levels(pictures)).add_(self._offsets[1])

    def probability(self, flattened: Array, *, crf: bool, twice: bool = False) -> Array:
        """`twice` averages in a second pass, upside down."""
        pictures = devices.as_batch(flattened[np.newaxis])
        logits = self.logits(pictures)
        if twice:
            logits = logits.lerp_(self.logits(pictures.flip(2, 3)).flip(2, 3), 0.5)
        logits = self.refined(logits, pictures) if crf else logits
        return logits.sigmoid_()[0, 0].cpu().numpy()


def grey_levels(pictures: Tensor) -> Tensor:
    """The flattened green channel, with the CRF's range of 0 to 1 spent where vessels are."""
    return (pictures[:, 1:2] + 4) / 5.5
