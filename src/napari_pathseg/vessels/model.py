"""A trained vessel model, and its file."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.nn import weights
from napari_pathseg.nn.runtime import import_torch

if TYPE_CHECKING:
    from napari_pathseg.vessels.inference import Predictor

_TASK = "vessels"
BUNDLED = Path(__file__).parents[1] / "weights" / "vessels.safetensors"


@dataclass(frozen=True, eq=False, repr=False)
class VesselModel:
    """The weights of a network and its CRF. ``segment_vessels(model=…)`` takes one."""

    arrays: Mapping[str, Array]
    #: Whether the network has residual links.
    residual: bool
    #: How it was trained: the settings, the number of images and the model it started from.
    training: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"VesselModel(fingerprint={self.fingerprint!r}, training={dict(self.training)})"

    @functools.cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps(self.residual).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:16]

    @functools.cached_property
    def predictor(self) -> "Predictor":
        import_torch()
        from napari_pathseg.vessels.inference import Predictor

        return Predictor.of(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return VesselModel, (self.arrays, self.residual, self.training)

    def save(self, path: PathLike) -> None:
        """Write a ``*.safetensors`` file, which `load` and ``model=`` take."""
        details = {"residual": self.residual, "training": dict(self.training)}
        weights.write(path, _TASK, self.arrays, details)


def read_model(path: PathLike) -> VesselModel:
    file = existing_file(path)
    if file.suffix == ".pathseg":
        raise InputError(
            f"{file.name} is saved work or a model for another task, not vessel weights. Choose "
            f"a {weights.SUFFIX} file."
        )
    arrays, details = weights.read(file, _TASK)
    with weights.checking(file):
        return VesselModel(arrays, details["residual"], details["training"])


@functools.cache
def _bundled() -> VesselModel:
    return read_model(BUNDLED)


def as_model(model: Any) -> VesselModel:
    """Interpret the ``model`` keyword."""
    if model is None:
        return _bundled()
    if isinstance(model, str | Path):
        return read_model(model)
    if not isinstance(model, VesselModel):
        raise InputError(
            f"A {type(model).__name__} is not a vessel model. Give what train_vessels returned, "
            "or the path of its file."
        )
    return model
