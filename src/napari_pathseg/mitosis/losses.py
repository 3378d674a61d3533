"""What the two stages minimise."""

import torch
from torch import Tensor
from torch.nn import functional

_RESTRAINT = 0.001


def doubting_cross_entropy(logits: Tensor, labels: Tensor, doubt: Tensor) -> Tensor:
    """Cross-entropy that lets go of an example once the network is sure that its label is wrong."""
    right = functional.logsigmoid(logits * (2 * labels - 1))
    return -torch.logaddexp(right + torch.log1p(-doubt), doubt.log())


def finder_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    labels, weights, doubt = targets[:, :3].unbind(1)
    # Recall comes first: a mitosis lost here is lost for good.
    weights = weights * (1 + 2 * labels)
    found = (doubting_cross_entropy(outputs[:, 0], labels, doubt / 10) * weights).mean()
    is_near = ~targets[:, 3:].isnan()
    placed = functional.smooth_l1_loss(
        outputs[:, 1:], targets[:, 3:].nan_to_num(), reduction="none", beta=0.2
    )
    return 10 * found + 0.5 * (placed * is_near).sum() / (is_near.sum() + 1)


def classifier_loss(logits: Tensor, targets: Tensor) -> Tensor:
    # The few hard negatives are soon learnt by heart, and unchecked logits would drift with them.
    restraint = _RESTRAINT * logits.square()
    return (doubting_cross_entropy(logits, *targets.unbind(1)) + restraint).mean()
