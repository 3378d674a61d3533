"""Fitting the network, then its CRF, then their thresholds."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from napari_pathseg.core.progress import report
from napari_pathseg.nn import devices
from napari_pathseg.nn.checkpoints import Checkpoint
from napari_pathseg.nn.training import fit
from napari_pathseg.vessels import losses
from napari_pathseg.vessels.augmentation import Example, Patches
from napari_pathseg.vessels.inference import Parts, Predictor, grey_levels
from napari_pathseg.vessels.model import VesselModel
from napari_pathseg.vessels.preparation import Prepared, working_zoom
from napari_pathseg.vessels.settings import VesselTrainingSettings

_CRF_STEPS, _CRF_RATE = 200, 0.05
_MOST_TO_CALIBRATE = 64
_BINS = 200


def learn(
    start: VesselModel | None,
    examples: Sequence[Example],
    settings: VesselTrainingSettings,
    checkpoint: Checkpoint | None,
    on_loss: Callable[[int, float], None] | None,
) -> Parts:
    parts = Parts.of(start) if start else Parts(residual=settings.residual, seed=settings.seed)
    _fit_network(devices.placed(parts), examples, settings, checkpoint, on_loss)
    _calibrate(parts, examples, crf=False)
    _fit_crf(parts, examples, settings)
    _calibrate(parts, examples, crf=True)
    return parts


def _fit_network(
    parts: Parts,
    examples: Sequence[Example],
    settings: VesselTrainingSettings,
    checkpoint: Checkpoint | None,
    on_loss: Callable[[int, float], None] | None,
) -> None:
    assert settings.steps
    assert settings.learning_rate
    patches = Patches(examples, settings.seed)
    share = np.mean([each.truth[each.field].mean() / 255 for each in _some(examples)])
    share = float(np.clip(share, 0.02, 0.5))
    is_reduced = devices.precision() != torch.float32

    def loss_at(step: int) -> Tensor:
        pictures, truth, inside = _batch(patches, step)
        with torch.autocast("cpu", enabled=is_reduced):
            outputs = parts.network(pictures)
        return losses.network_loss(outputs, truth, inside, share, settings.margin)

    fit(
        parts.network.train(),
        loss_at,
        steps=settings.steps,
        learning_rate=settings.learning_rate,
        checkpoint=checkpoint,
        on_loss=on_loss,
    )


def _fit_crf(parts: Parts, examples: Sequence[Example], settings: VesselTrainingSettings) -> None:
    """Learn its weights, widths and compatibilities through the unrolled inference."""
    patches, predictor = Patches(examples, settings.seed + 1), Predictor(parts)

    def loss_at(step: int) -> Tensor:
        pictures, truth, inside = _batch(patches, step)
        logits = parts.crf(predictor.logits(pictures), grey_levels(pictures))
        return losses.crf_loss(logits, truth, inside)

    steps = min(_CRF_STEPS, settings.steps or _CRF_STEPS)
    fit(parts.crf, loss_at, steps=steps, learning_rate=_CRF_RATE, title="Fitting the CRF")


def _calibrate(parts: Parts, examples: Sequence[Example], *, crf: bool) -> None:
    """Shift the logits so that the threshold with the best mean Dice on `examples` is 0.5."""
    predictor, some, scores = Predictor(parts), _some(examples), []
    for done, example in enumerate(some):
        report("Setting the threshold", done / len(some))
        field = example.field
        prepared = Prepared.of(example.picture, field, working_zoom(field), example.bright)
        probability = np.zeros(field.shape, np.float32)
        prepared.framing.put_back(
            predictor.probability(prepared.values, crf=crf), field, probability
        )
        bins = np.minimum(probability[field] * _BINS, _BINS - 1).astype(np.intp)
        found, hits = (
            np.bincount(bins, weights, _BINS)[::-1].cumsum()[::-1]
            for weights in (None, example.truth[field] / 255)
        )
        scores.append(2 * hits / (found + hits[0] + 1))
    best = (np.mean(scores, axis=0)[1:].argmax() + 1) / _BINS
    parts.offsets[int(crf)] -= math.log(best / (1 - best))


def _batch(patches: Patches, step: int) -> tuple[Tensor, Tensor, Tensor]:
    pictures, labels = map(devices.as_batch, patches.batch(step))
    return pictures, labels[:, :1].contiguous(), labels[:, 1:].contiguous()


def _some(examples: Sequence[Example]) -> list[Example]:
    step = -(-len(examples) // _MOST_TO_CALIBRATE)
    return [examples[index] for index in range(0, len(examples), step)]
