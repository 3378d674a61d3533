"""The training loop, which can be stopped and taken up again."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from napari_pathseg.core.errors import Cancelled, InputError
from napari_pathseg.core.progress import report
from napari_pathseg.nn import devices, weights
from napari_pathseg.nn.checkpoints import Checkpoint
from napari_pathseg.nn.optimiser import Optimiser
from napari_pathseg.nn.tensors import to_arrays, to_tensors

_TASK = "training checkpoint"
_SECONDS_BETWEEN_SAVES = 60
_WARM_UP = 0.03


def fit(
    network: nn.Module,
    loss_at: Callable[[int], Tensor],
    *,
    steps: int,
    learning_rate: float,
    title: str = "Training",
    checkpoint: Checkpoint | None = None,
    on_loss: Callable[[int, float], None] | None = None,
) -> list[float]:
    """Minimise ``loss_at(step)`` at a rate that rises briefly and then falls. Returns the losses.

    If a step's batch depends only on its number, a resumed run ends as an unbroken one would.
    """
    parameters = [each for each in network.parameters() if each.requires_grad]
    optimiser = Optimiser(parameters)
    losses = _restore(checkpoint, network, optimiser) if checkpoint else []
    notify = on_loss or (lambda step, loss: None)
    for step, earlier in enumerate(losses):
        notify(step, earlier)
    saved_at = -math.inf
    for step in range(len(losses), steps):
        # The first save shows at once whether the place can be written to.
        if checkpoint and time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
            _save(checkpoint, network, optimiser, losses)
            saved_at = time.monotonic()
        try:
            report(title, step / steps)
        except Cancelled:
            if checkpoint:
                _save(checkpoint, network, optimiser, losses)
            raise
        with devices.repeatable():
            network.zero_grad()
            loss = loss_at(step)
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(parameters, 2.0)
            optimiser.step(learning_rate * _schedule((step + 1) / (steps + 1)))
            losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            if checkpoint:
                checkpoint.discard()
            raise InputError(f"Training diverged at step {step}. Lower the learning rate.")
        notify(step, losses[-1])
    if checkpoint:
        _save(checkpoint, network, optimiser, losses)
    return losses


def _schedule(done: float) -> float:
    return min(done / _WARM_UP, 1) * (1 - done)


def _save(
    checkpoint: Checkpoint, network: nn.Module, optimiser: Optimiser, losses: list[float]
) -> None:
    arrays = to_arrays(network.state_dict(), "network.") | {"losses": np.array(losses)}
    for index, parameter in enumerate(network.parameters()):
        arrays |= to_arrays(optimiser.state.get(parameter, {}), f"optimiser.{index}.")
    weights.write(checkpoint.file, _TASK, arrays, {"run": checkpoint.run})


def _restore(checkpoint: Checkpoint, network: nn.Module, optimiser: Optimiser) -> list[float]:
    if not checkpoint.path.exists():
        checkpoint.discard()  # Later phases of another run.
    if not checkpoint.file.exists():
        return []
    arrays, details = weights.read(checkpoint.file, _TASK)
    if details["run"] != checkpoint.run:
        raise InputError(
            f"{checkpoint.path} is an unfinished training with other images, labels or settings. "
            "Go back to those to resume it, or delete it or choose another name to start afresh."
        )
    network.load_state_dict(to_tensors(arrays, "network."))
    for index, parameter in enumerate(network.parameters()):
        for name, value in to_tensors(arrays, f"optimiser.{index}.").items():
            # Laid out like its parameter, or a GPU would take other kernels and round otherwise.
            own = torch.empty_like(parameter).copy_(value) if value.ndim else value
            optimiser.state[parameter][name] = own
    return list(arrays["losses"].tolist())
