"""Between named tensors and the arrays of a weight file."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from napari_pathseg.core.types import Array


def to_arrays(tensors: Mapping[str, Tensor], prefix: str = "") -> dict[str, Array]:
    return {
        prefix + name: np.array(each.detach().cpu().numpy(), order="C")
        for name, each in tensors.items()
    }


def to_tensors(arrays: Mapping[str, Array], prefix: str = "") -> dict[str, Tensor]:
    own = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in own}
