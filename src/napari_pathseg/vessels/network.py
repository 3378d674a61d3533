"""The multi-scale residual network."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_pathseg.nn.blocks import ConvNorm, ResidualBlock

WIDTHS = (32, 64, 96, 128)
#: The sides of the input must be multiples of this.
STRIDE = 2 ** len(WIDTHS)


class VesselNetwork(nn.Module):
    """Residual stages at 1/2 to 1/16 of the working scale, down and then up again.

    On the way up, each stage has a 1 x 1 side output, and a 1 x 1 convolution fuses them.
    """

    def __init__(self, widths: Sequence[int] = WIDTHS, *, residual: bool = True) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(
                ConvNorm(inputs, width, size=4 if inputs == 3 else 2, stride=2),
                nn.ReLU(inplace=True),
                ResidualBlock(width, residual=residual),
            )
            for inputs, width in itertools.pairwise([3, *widths])
        )
        self.narrow = nn.ModuleList(ConvNorm(b, a, size=1) for a, b in itertools.pairwise(widths))
        self.up = nn.ModuleList(ResidualBlock(width, residual=residual) for width in widths[:-1])
        # Each side output predicts 2 x 2 pixels for one of its own.
        self.sides = nn.ModuleList(nn.Conv2d(width, 4, 1) for width in widths)
        self.fuse = nn.Conv2d(len(widths), 1, 1)
        nn.init.constant_(self.fuse.weight, 0.05)
        nn.init.ones_(self.fuse.weight[:, 0])

    def forward(self, picture: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The fused logits, and the side outputs' from the finest to the coarsest."""
        stages = [picture]
        for stage in self.down:
            stages.append(stage(stages[-1]))
        del stages[0]
        for index in reversed(range(len(self.up))):
            context = functional.interpolate(self.narrow[index](stages[index + 1]), scale_factor=2)
            stages[index] = self.up[index](context.add_(stages[index]))
        sides = [
            functional.pixel_shuffle(side(stage).float().contiguous(), 2)
            for side, stage in zip(self.sides, stages, strict=True)
        ]
        return self._fused(sides), sides

    def _fused(self, sides: list[Tensor]) -> Tensor:
        """Fusing is linear, so it is done coarse to fine, which upsamples the least."""
        weights = self.fuse.weight.flatten()
        assert self.fuse.bias is not None
        total = sides[-1] * weights[-1] + self.fuse.bias
        for index in reversed(range(len(sides) - 1)):
            total = torch.addcmul(upsampled(total, 2), sides[index], weights[index])
        return total


def upsampled(logits: Tensor, factor: int) -> Tensor:
    if factor == 1:
        return logits
    if logits.is_cuda and logits.requires_grad:
        # CUDA adds up the gradient of `interpolate` in no fixed order. Products are repeatable.
        down, across = (_stretching(side, factor, logits.device) for side in logits.shape[2:])
        return down.T @ logits @ across
    return functional.interpolate(logits, scale_factor=factor, mode="bilinear")


def _stretching(side: int, factor: int, device: torch.device) -> Tensor:
    identity = torch.eye(side, device=device)[None]
    return functional.interpolate(identity, scale_factor=factor, mode="linear")[0]
