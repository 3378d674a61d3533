"""What the network and the CRF are trained to minimise."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from napari_pathseg.vessels.network import upsampled

_SIDE_WEIGHT = 0.1
_SHARPNESS = 4


def balanced_cross_entropy(
    logits: Tensor, truth: Tensor, inside: Tensor, vessel_share: float, margin: float
) -> Tensor:
    """Both classes weigh the same, and a pixel within `margin` of its label costs nothing."""
    # Balancing shifts the best logit by the log odds. Adding them keeps `logits` calibrated.
    shifted = logits + math.log((1 - vessel_share) / vessel_share)
    unsettled = inside * ((shifted.detach().sigmoid() - truth).abs() >= margin)
    vessel, background = truth / vessel_share, (1 - truth) / (1 - vessel_share)
    each = (vessel + background) * functional.softplus(shifted) - vessel * shifted
    return (each * unsettled).sum() / (2 * inside.sum() + 1)


def dice_loss(logits: Tensor, truth: Tensor, inside: Tensor) -> Tensor:
    probability, truth = logits.sigmoid() * inside, truth * inside
    return 1 - (2 * (probability * truth).sum() + 1) / ((probability**2 + truth**2).sum() + 1)


def network_loss(
    outputs: tuple[Tensor, list[Tensor]],
    truth: Tensor,
    inside: Tensor,
    vessel_share: float,
    margin: float,
) -> Tensor:
    fused, sides = outputs
    full_size = [fused, *(upsampled(side, 2**index) for index, side in enumerate(sides))]
    terms = [balanced_cross_entropy(x, truth, inside, vessel_share, margin) for x in full_size]
    entropy = terms[0] + _SIDE_WEIGHT * torch.stack(terms[1:]).sum()
    return entropy / 2 + dice_loss(fused, truth, inside)


def crf_loss(logits: Tensor, truth: Tensor, inside: Tensor) -> Tensor:
    """Dice on the probabilities, which keeps them graded, and on what is nearly their mask."""
    mask, vessels = (_SHARPNESS * logits).sigmoid() * inside, truth * inside
    overlap = (2 * (mask * vessels).sum() + 1) / (mask.sum() + vessels.sum() + 1)
    return dice_loss(logits, truth, inside) + 1 - overlap
