"""Training a mitosis model on the user's own reviews or fields."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file
from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import PathLike
from napari_pathseg.mitosis.fields import Field
from napari_pathseg.mitosis.model import MitosisModel
from napari_pathseg.mitosis.settings import FINE_TUNING_STEPS, FULL_STEPS, MitosisTrainingSettings
from napari_pathseg.nn import weights
from napari_pathseg.nn.checkpoints import Checkpoint
from napari_pathseg.nn.runtime import import_torch

_FULL_RATE, _FINE_TUNING_RATE = 0.0015, 0.0004


@keywords_from(MitosisTrainingSettings)
def train_mitosis(
    images: Any,
    points: Any = None,
    *,
    model: MitosisModel | PathLike | None = None,
    resnet18: PathLike | None = None,
    checkpoint: PathLike | None = None,
    on_loss: Callable[[int, float], None] | None = None,
    **options: Any,
) -> MitosisModel:
    """Fine-tune the bundled mitosis model on reviews or labelled fields, or train from scratch.

    Parameters
    ----------
    images
        Reviewed results or their saved files: their decisions are the labels. Or, with `points`,
        fields as a list of arrays, paths or layers. Or a folder or glob of either.
    points
        For each field, all its mitoses: N x 2 (row, column), a Points layer, annotations or their
        file. Or a folder or glob of label files, paired by name. By default, that of the fields.
    model
        The model to start from, if not the bundled one.
    resnet18
        For ``from_scratch``: a ``*.safetensors`` file of ImageNet weights, such as
        ``timm/resnet18.a1_in1k``, from which stage 2 starts.
    checkpoint
        A ``*.safetensors`` name under which the run keeps its state, every minute and on Cancel.
        The same call then resumes it.
    on_loss
        Called with each step's number and loss.

    Returns
    -------
    MitosisModel
        For ``detect_mitoses(model=…)``. Keep it with ``.save("name.safetensors")``.
    """
    from napari_pathseg.mitosis.examples import read_fields

    settings = MitosisTrainingSettings.from_keywords(options)
    start = MitosisModel.to_start_from(model, from_scratch=settings.from_scratch)
    if resnet18 is not None and not settings.from_scratch:
        raise InputError("Fine-tuning would ignore resnet18. Add from_scratch, or leave it out.")
    fields = read_fields(images, points, settings)
    return train_on_fields(
        fields, settings, start=start, resnet18=resnet18, checkpoint=checkpoint, on_loss=on_loss
    )


def train_on_fields(
    fields: Sequence[Field],
    settings: MitosisTrainingSettings,
    *,
    start: MitosisModel | None = None,
    validation: Sequence[Field] = (),
    resnet18: PathLike | None = None,
    checkpoint: PathLike | None = None,
    on_loss: Callable[[int, float], None] | None = None,
) -> MitosisModel:
    """Without `start`, from scratch. The `validation` fields serve only to calibrate the score.

    All the fields must be normalised.
    """
    steps = settings.steps or (FINE_TUNING_STEPS if start else FULL_STEPS)
    rate = settings.learning_rate or (_FINE_TUNING_RATE if start else _FULL_RATE)
    record = {
        "steps": steps,
        "learning_rate": rate,
        "seed": settings.seed,
        "fields": len(fields),
        "mitoses": sum(len(field.mitoses) for field in fields),
        "started_from": start.fingerprint if start else resnet18 and "ResNet-18",
    }
    kept = Checkpoint.at(checkpoint, record, _fingerprint(fields))

    import_torch()
    from safetensors.torch import load_file

    from napari_pathseg.mitosis.inference import Cascade
    from napari_pathseg.mitosis.learning import Learner
    from napari_pathseg.nn import devices
    from napari_pathseg.nn.tensors import compact_arrays

    def learn() -> MitosisModel:
        cascade = Cascade.of(start) if start else Cascade(settings.seed)
        if resnet18:
            with weights.checking(file := existing_file(resnet18)):
                cascade.classifier.start_from(load_file(file))
        learner = Learner(
            devices.placed(cascade), fields, steps, rate, settings.seed, kept, on_loss
        )
        learner.fine_tune() if start else learner.train(validation)
        return MitosisModel(compact_arrays(cascade), record)

    return devices.with_fallback(learn)


def _fingerprint(fields: Sequence[Field]) -> str:
    digest = hashlib.sha256()
    for field in fields:
        for values in (field.picture, field.mitoses, field.lookalikes, field.ignored):
            digest.update(repr(values.shape).encode() + values.tobytes())
    return digest.hexdigest()
