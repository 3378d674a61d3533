"""Training a vessel model on the user's own images."""

import dataclasses
from collections.abc import Callable
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import PathLike
from napari_pathseg.nn.checkpoints import Checkpoint
from napari_pathseg.nn.runtime import import_torch
from napari_pathseg.vessels.examples import Examples
from napari_pathseg.vessels.model import VesselModel
from napari_pathseg.vessels.settings import FINE_TUNING_STEPS, FULL_STEPS, VesselTrainingSettings

_FULL_RATE, _FINE_TUNING_RATE = 0.006, 0.001


@keywords_from(VesselTrainingSettings)
def train_vessels(
    images: Any,
    masks: Any,
    *,
    model: VesselModel | PathLike | None = None,
    checkpoint: PathLike | None = None,
    on_loss: Callable[[int, float], None] | None = None,
    **options: Any,
) -> VesselModel:
    """Fine-tune the bundled vessel model on your own images, or train one from scratch.

    The network is fitted first, then its CRF, and last the threshold, all on these images.

    Parameters
    ----------
    images, masks
        Two lists in the same order, of arrays, paths or layers. Or two folders or globs, whose
        files are paired by name. Each mask must mark all the vessels of its image.
    model
        The model to start from, if not the bundled one.
    checkpoint
        A ``*.safetensors`` file in which the run keeps its state, every minute and on Cancel. The
        same call then resumes it.
    on_loss
        Called with each step's number and loss.

    Returns
    -------
    VesselModel
        For ``segment_vessels(model=…)``. Keep it with ``.save("name.safetensors")``.
    """
    settings = VesselTrainingSettings.from_keywords(options)
    start = VesselModel.to_start_from(model, from_scratch=settings.from_scratch)
    if not (settings.residual or settings.from_scratch):
        raise InputError("A trained model keeps its residual links. Add from_scratch.")
    settings = dataclasses.replace(
        settings,
        steps=settings.steps or (FINE_TUNING_STEPS if start else FULL_STEPS),
        learning_rate=settings.learning_rate or (_FINE_TUNING_RATE if start else _FULL_RATE),
        residual=start.residual if start else settings.residual,
    )
    examples = Examples(images, masks)
    record = vars(settings) | {"images": len(examples), "started_from": start and start.fingerprint}

    import_torch()
    from napari_pathseg.nn import devices
    from napari_pathseg.nn.tensors import compact_arrays
    from napari_pathseg.vessels.learning import learn

    kept = Checkpoint.at(checkpoint, record, examples.fingerprint)
    parts = devices.with_fallback(lambda: learn(start, examples, settings, kept, on_loss))
    return VesselModel(compact_arrays(parts), record, settings.residual)
