"""Fitting the two stages, each on the mistakes made so far."""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis import batches, losses, spots
from napari_pathseg.mitosis.calibration import Trial, calibrated, candidates, patches_at, shifted
from napari_pathseg.mitosis.fields import Field
from napari_pathseg.mitosis.inference import Cascade, Predictor
from napari_pathseg.mitosis.spots import Mixture, Spots
from napari_pathseg.nn import devices
from napari_pathseg.nn.checkpoints import Checkpoint
from napari_pathseg.nn.training import fit

# A step of stage 1 costs about a fifth of one of stage 2.
_FINDER_STEPS = 3
_FINDER_RATE = 4
_WEAKEST_ALARM, _WEAKEST_JUDGED = -4.0, 0.0
_PROBABLY_TRUE = 2.0
# Halfway between the two models, most of what was learnt stays, and little is forgotten.
_KEPT_OF_START = 0.5
_LEFT_OUT_SHARE, _FEWEST_TO_CALIBRATE = 1 / 3, 20


@dataclass
class Learner:
    """One training of `cascade` on `fields`. `steps` and `rate` are those of stage 2."""

    cascade: Cascade
    fields: Sequence[Field]
    steps: int
    rate: float
    seed: int
    checkpoint: Checkpoint | None
    on_loss: Callable[[int, float], None] | None
    _phases: "itertools.count[int]" = field(default_factory=itertools.count, init=False)
    _steps_done: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._mitoses, self._lookalikes, self._nuclei, self._anywhere = (
            Spots.gather(self.fields, find)
            for find in (spots.mitoses, spots.lookalikes, spots.nuclei, spots.anywhere)
        )

    def fine_tune(self) -> None:
        """A few examples would upset the batch norms and the calibration's slope, so those stay."""
        start, before = copy.deepcopy(self.cascade), self._trial(self.fields)
        self.cascade.classifier.freeze_first_layers()
        everything = np.ones(len(self.fields), bool)
        alarms = self._false_alarms(judged=False)
        self._fit_finder(everything, alarms, 0.5, frozen_norms=True)
        self._fit_classifier(everything, alarms, 1, frozen_norms=True)
        for tuned, earlier in zip(self.cascade.parameters(), start.parameters(), strict=True):
            tuned.data.lerp_(earlier.data, _KEPT_OF_START)
        calibration = shifted(start.calibration.tolist(), before, self._trial(self.fields))
        self.cascade.calibration.copy_(torch.tensor(calibration))

    def train(self, validation: Sequence[Field]) -> None:
        """First without some cases, on which the score is calibrated, and then with all."""
        left_out = _cases_to_leave_out(self.fields)
        kept = np.array([each.case not in left_out for each in self.fields])
        self._fit_finder(kept, self._nuclei, 0.25)
        self._fit_finder(kept, self._false_alarms(judged=False), 0.35)
        self._fit_classifier(kept, self._false_alarms(judged=False), 0.45)
        unseen = [each for each in self.fields if each.case in left_out and each.is_whole]
        trials = [self._trial(fields) for fields in (unseen, validation) if fields]
        if trials:
            self._calibrate(trials)

        everything, alarms = np.ones_like(kept), self._false_alarms(judged=True)
        self._fit_finder(everything, alarms, 0.4)
        self._fit_classifier(everything, alarms, 0.55)
        if validation:
            now = self._trial(validation)
            self._calibrate([now, *(each.drifted(trials[-1], now) for each in trials[:-1])])
        elif not trials:
            self._calibrate([self._trial(self.fields)])

    def _trial(self, fields: Sequence[Field]) -> Trial:
        return Trial.on(Predictor(self.cascade), fields)

    def _calibrate(self, trials: Sequence[Trial]) -> None:
        self.cascade.calibration.copy_(torch.tensor(calibrated(trials)))

    def _false_alarms(self, *, judged: bool) -> Spots:
        """Stage 1's, weighted by how far it, or the whole cascade, believes them."""
        predictor = Predictor(self.cascade)

        def find(each: Field) -> tuple[Array, Array]:
            points, logits = spots.negatives(each, *candidates(predictor, each, _WEAKEST_ALARM))
            if judged and (is_strong := logits > _WEAKEST_JUDGED).any():
                cuts = patches_at(each, points[is_strong])
                logits[is_strong] = predictor.judge(cuts, logits[is_strong], once=True)
            # Where not all mitoses are marked, the strongest alarms are probably true.
            return points, expit(logits + 1) * (each.is_complete | (logits < _PROBABLY_TRUE))

        return Spots.gather(self.fields, find)

    def _fit_finder(
        self, among: Array, alarms: Spots, share: float, *, frozen_norms: bool = False
    ) -> None:
        negatives = [(self._lookalikes, 0.1), (alarms, 0.35), (self._nuclei, 0.07)]
        kinds = [(self._mitoses, 0.4), *negatives, (self._anywhere, 0.08)]
        mixture = Mixture(self.fields, kinds, among)

        def loss(network: nn.Module, random: np.random.Generator) -> Tensor:
            pictures, targets = map(devices.as_batch, batches.mosaics(mixture, random))
            return losses.finder_loss(network(pictures), targets)

        network = self.cascade.finder.train(not frozen_norms)
        self._fit(network, loss, share * _FINDER_STEPS, self.rate * _FINDER_RATE, "stage 1")

    def _fit_classifier(
        self, among: Array, alarms: Spots, share: float, *, frozen_norms: bool = False
    ) -> None:
        negatives = [(self._lookalikes, 0.04), (alarms, 0.44), (self._nuclei, 0.06)]
        mixture = Mixture(self.fields, [(self._mitoses, 0.42), *negatives], among)

        def loss(network: nn.Module, random: np.random.Generator) -> Tensor:
            pictures, targets = batches.patches(mixture, random)
            logits = network(devices.as_batch(pictures))
            return losses.classifier_loss(logits, torch.from_numpy(targets).to(logits.device))

        self._fit(
            self.cascade.classifier.train(not frozen_norms), loss, share, self.rate, "stage 2"
        )

    def _fit(
        self,
        network: nn.Module,
        loss: Callable[[nn.Module, np.random.Generator], Tensor],
        share: float,
        rate: float,
        name: str,
    ) -> None:
        phase, before, notify = next(self._phases), self._steps_done, self.on_loss
        steps = max(round(self.steps * share), 1)

        def loss_at(step: int) -> Tensor:
            with torch.autocast("cpu", enabled=devices.precision() != torch.float32):
                return loss(network, np.random.default_rng([self.seed, phase, step]))

        fit(
            network,
            loss_at,
            steps=steps,
            learning_rate=rate,
            title=f"Training {name}",
            checkpoint=self.checkpoint and self.checkpoint.for_phase(phase),
            on_loss=notify and (lambda step, value: notify(before + step, value)),
        )
        self._steps_done += steps


def _cases_to_leave_out(fields: Sequence[Field]) -> set[str]:
    """Every third of the cases that have whole fields, if that gives enough mitoses."""
    counts: Counter[str] = Counter()
    for each in fields:
        if each.is_whole and len(each.mitoses):
            counts[each.case] += len(each.mitoses)
    cases = {case for case, _ in counts.most_common()[1 :: round(1 / _LEFT_OUT_SHARE)]}
    return cases if sum(counts[case] for case in cases) >= _FEWEST_TO_CALIBRATE else set()
