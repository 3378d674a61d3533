"""Running the two stages."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.networks import Classifier, Finder
from napari_pathseg.mitosis.staining import in_whole_cells
from napari_pathseg.nn import devices
from napari_pathseg.nn.blocks import folded, seeded
from napari_pathseg.nn.tensors import load_arrays

if TYPE_CHECKING:
    from napari_pathseg.mitosis.model import MitosisModel

# Stage 1 is the weaker judge, but its mistakes are not those of stage 2.
_FIRST_STAGE_SHARE = 0.3
# Between these probabilities a candidate is looked at again, turned or mirrored.
_LOOKS: tuple[tuple[float, float, Callable[[Tensor], Tensor]], ...] = (
    (0.12, 0.6, lambda patches: patches.flip(2, 3)),
    (0.2, 0.45, lambda patches: patches.transpose(2, 3).flip(2)),
    (0.2, 0.45, lambda patches: patches.transpose(2, 3)),
)
# Larger batches fall out of the processor's cache.
_BATCH = 16


class Cascade(nn.Module):
    """All that a model learns."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        with seeded(seed):
            self.finder, self.classifier = Finder(), Classifier()
        #: The least logit of a candidate, then the slope and offset of a probability's logit.
        self.calibration = nn.Parameter(torch.tensor([-2.0, 1.0, -2.0]), requires_grad=False)

    @classmethod
    def of(cls, model: "MitosisModel") -> "Cascade":
        cascade = cls()
        load_arrays(cascade, model.arrays)
        return cascade


class Predictor:
    """A `Cascade` made ready to run."""

    def __init__(self, cascade: Cascade) -> None:
        self._finder = devices.Portable(folded(cascade.finder))
        self._classifier = devices.Portable(folded(cascade.classifier))
        self.least_logit, self._slope, self._offset = cascade.calibration.tolist()

    def find(self, coarse: Array) -> Array:
        """Stage 1's 3 x rows x columns of cells."""
        whole = in_whole_cells(coarse)[np.newaxis]
        outputs: Tensor = self._finder.run(
            lambda finder: finder(devices.as_batch(whole, devices.precision())).cpu()
        )
        return outputs[0].contiguous().numpy()

    def probability(self, logits: Array) -> Array:
        return np.asarray(expit(self._slope * logits + self._offset))

    def judge(self, patches: Array, first: Array | None, *, once: bool = False) -> Array:
        """The logits of stage 2, blended with those of stage 1 if `first` has them."""
        share, first = (0, np.zeros(len(patches))) if first is None else (_FIRST_STAGE_SHARE, first)
        total, looks = self._classified(patches), np.ones(len(patches))

        def blended() -> Array:
            return np.asarray(share * first + (1 - share) * total / looks)

        for low, high, turned in () if once else _LOOKS:
            probability = self.probability(blended())
            unsure = np.flatnonzero((probability > low) & (probability < high))
            total[unsure] += self._classified(patches[unsure], turned)
            looks[unsure] += 1
        return blended()

    def _classified(
        self, patches: Array, turned: Callable[[Tensor], Tensor] = lambda patches: patches
    ) -> Array:
        def classify(classifier: Classifier) -> Array:
            batch = turned(devices.as_batch(patches, devices.precision()))
            parts = torch.split(batch.contiguous(memory_format=torch.channels_last), _BATCH)
            return torch.cat([classifier(part) for part in parts]).cpu().numpy()

        return self._classifier.run(classify) if len(patches) else np.empty(0)
