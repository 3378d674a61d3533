"""A conditional random field over two labels, solved by mean-field inference."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_pathseg.core import tiling
from napari_pathseg.core.progress import report

_LEAST_REACH = 5
_GREY_LEVELS = 6
_TILE = 320


class MeanField(nn.Module):
    """Three Gaussian kernels: two on position, and one on position and grey level.

    The last is exact in position. In grey it is a sum over a few levels of products of Gaussians,
    so that all three become one separable convolution.

    Parameters
    ----------
    widths
        Each kernel's sigma, in pixels.
    grey_width
        The last kernel's sigma in grey level, which runs from 0 to 1.
    weights
        How hard each kernel pulls. They start a Potts model, in which both labels pull alike.
    """

    def __init__(
        self,
        widths: Sequence[float] = (1, 2.5, 2.5),
        grey_width: float = 0.25,
        weights: Sequence[float] = (0.1, 0.1, 0.1),
        iterations: int = 2,
    ) -> None:
        super().__init__()
        self.iterations = iterations
        self.log_widths = nn.Parameter(torch.tensor([*widths, grey_width]).float().log())
        #: Weight times label compatibility: the pull of background and of foreground neighbours.
        self.pulls = nn.Parameter(torch.tensor([weights, weights]).float())
        #: The scale and offset of the unary logits.
        self.unary = nn.Parameter(torch.tensor([1.0, 0.0]))

    def forward(self, logits: Tensor, grey: Tensor) -> Tensor:
        """Refine N x 1 x rows x columns logits, given grey levels of the same shape."""
        # Keep this in float32: in bfloat16, oneDNN hangs on depthwise kernels of 15 taps.
        kernel = torch.tensor([0, 1, *[2] * _GREY_LEVELS], device=logits.device)
        taps = self._taps()
        members = self._members(grey)
        background, foreground = self.pulls
        # A neighbour that is foreground with probability q sends ``q * slope - background``.
        slope = background + foreground
        at_zero, per_unit = (members * each[kernel, None, None] for each in (-background, slope))
        # No pixel is its own neighbour.
        own = taps[:, taps.shape[1] // 2] ** 2
        unary = logits * self.unary[0] + (self.unary[1] + own @ background)
        across = taps[kernel, None, None]
        add_up = torch.ones(1, len(kernel), 1, 1, device=grey.device)
        for _ in range(self.iterations):
            belief = logits.sigmoid()
            messages = torch.addcmul(at_zero, per_unit, belief)
            for line in (across, across.mT):
                messages = functional.conv2d(messages, line, padding="same", groups=len(kernel))
            received = functional.conv2d(messages * members, add_up)
            logits = torch.addcmul(unary, belief, own @ slope, value=-1) + received
        return logits

    @torch.no_grad()
    def refine(self, logits: Tensor, grey: Tensor) -> Tensor:
        """`forward` in tiles, which stay in the processor's cache. The result is the same."""
        refined, size = torch.empty_like(logits), (logits.shape[2], logits.shape[3])
        halo = self.reach * self.iterations
        tiles = tiling.windows(size, max(_TILE, 8 * halo))
        for done, tile in enumerate(tiles):
            report("Refining", done / len(tiles))
            outer, inner = tiling.with_halo(tile, halo, size)
            refined[..., *tile] = self(logits[..., *outer], grey[..., *outer])[..., *inner]
        return refined

    @property
    def reach(self) -> int:
        """Each pixel is connected to all within this many rows and columns."""
        return max(_LEAST_REACH, round(2 * self.log_widths[:-1].max().exp().item()))

    def _taps(self) -> Tensor:
        widths = self.log_widths[:-1, None].exp()
        offsets = torch.arange(-self.reach, self.reach + 1, device=widths.device)
        return (-((offsets / widths) ** 2) / 2).softmax(dim=1)

    def _members(self, grey: Tensor) -> Tensor:
        """How much each pixel takes part in each filtered channel, channels last."""
        steps = torch.linspace(0, 1, 256, device=grey.device)[:, None]
        levels = torch.linspace(0, 1, _GREY_LEVELS, device=grey.device)
        near = (-(((steps - levels) / self.log_widths[-1].exp()) ** 2)).exp()
        table = functional.pad(functional.normalize(near), (2, 0), value=1)
        index = grey[:, 0].clamp(0, 1).mul(255).round().int()
        return functional.embedding(index, table).permute(0, 3, 1, 2)
