"""Momentum with orthogonalised updates, after Jordan et al.'s Muon (2024).

In the few thousand steps that a laptop can afford, it gets much further than AdamW.
torch's own version takes no convolution kernels.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from napari_pathseg.nn import devices

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.05
# The published coefficients of an iteration that drives all singular values towards 1.
_QUINTIC = (3.4445, -4.775, 2.0315)
# Makes an update as large as AdamW's, so that one learning rate serves both.
_TYPICAL_UPDATE = 0.2


class Optimiser:
    """Orthogonalised momentum for the hidden convolutions, and AdamW for everything else."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        parameters = list(parameters)
        self._kernels = [each for each in parameters if _is_hidden_kernel(each)]
        others = [each for each in parameters if not _is_hidden_kernel(each)]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0)
        #: What is remembered about each parameter, by name.
        self.state = self._adam.state

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        for kernel in self._kernels:
            assert kernel.grad is not None
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
            update = _orthogonalised(ahead.flatten(1))
            size = learning_rate * _TYPICAL_UPDATE * math.sqrt(max(update.shape))
            kernel.mul_(1 - learning_rate * _WEIGHT_DECAY)
            kernel.sub_(update.reshape(kernel.shape), alpha=size)


def _is_hidden_kernel(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and len(parameter) > 4


def _orthogonalised(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = _QUINTIC
    matrix = (matrix / (matrix.norm() + 1e-12)).to(devices.precision())
    for _ in range(5):
        gram = matrix @ matrix.T
        higher = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, higher, matrix, beta=linear)
    return matrix
