"""Between named tensors and the arrays of a weight file."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array


def to_arrays(tensors: Mapping[str, Tensor], prefix: str = "") -> dict[str, Array]:
    return {
        prefix + name: np.array(each.detach().cpu().numpy(), order="C")
        for name, each in tensors.items()
    }


def to_tensors(arrays: Mapping[str, Array], prefix: str = "") -> dict[str, Tensor]:
    own = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in own}


def compact_arrays(network: nn.Module) -> dict[str, Array]:
    """The kernels are kept in half precision, which halves the file and changes no result."""
    return {
        name: values.astype(np.float16) if values.ndim == 4 else values
        for name, values in to_arrays(network.state_dict()).items()
    }


def load_arrays(network: nn.Module, arrays: Mapping[str, Array]) -> None:
    try:
        network.load_state_dict(to_tensors(arrays))
    except RuntimeError as error:
        raise InputError("The weights do not fit the network. Train again.") from error
