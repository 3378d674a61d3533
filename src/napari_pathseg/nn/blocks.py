"""Residual blocks."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

_Network = TypeVar("_Network", bound=nn.Module)


class ConvNorm(nn.Sequential):
    """A convolution with batch norm. An even `size` with stride 2 keeps pixel centres aligned."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs, momentum=0.03))


class ResidualBlock(nn.Module):
    """Two convolutions, added to their input unless `residual` is off."""

    def __init__(self, width: int, *, residual: bool = True) -> None:
        super().__init__()
        self.first, self.second = ConvNorm(width, width), ConvNorm(width, width)
        self.residual = residual

    def forward(self, values: Tensor) -> Tensor:
        changed: Tensor = self.second(self.first(values).relu_())
        return (changed.add_(values) if self.residual else changed).relu_()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw a network's first weights without disturbing the caller's random numbers."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def folded(network: _Network) -> _Network:
    """A copy for inference, with each batch norm folded into its convolution."""
    network = copy.deepcopy(network).eval().requires_grad_(False)
    for module in list(network.modules()):
        if isinstance(module, ConvNorm):
            convolution, norm = module
            assert isinstance(convolution, nn.Conv2d)
            assert isinstance(norm, nn.BatchNorm2d)
            module[0], module[1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
    return network
