"""What all trained models have in common. Nothing here needs torch."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.nn import weights


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """A subclass names its `task`. Any fields that it adds describe the network's design."""

    task: ClassVar[str]

    arrays: Mapping[str, Array]
    #: How it was trained: the settings, the number of images and the model it started from.
    training: Mapping[str, Any]

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}(fingerprint={self.fingerprint!r}, training={dict(self.training)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.arrays, self.training, *self._design.values())

    @property
    def _design(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[2:]}

    @functools.cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256("".join(map(json.dumps, self._design.values())).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        """Write a ``*.safetensors`` file, which `load` and ``model=`` take."""
        details = self._design | {"training": dict(self.training)}
        weights.write(path, self.task, self.arrays, details)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        file = existing_file(path)
        if file.suffix == ".pathseg":
            raise InputError(
                f"{file.name} is saved work or a model for another task, not weights for "
                f"{cls.task}. Choose a {weights.SUFFIX} file."
            )
        arrays, details = weights.read(file, cls.task)
        with weights.checking(file):
            return cls(arrays, **details)

    @classmethod
    def bundled_file(cls) -> Path:
        return Path(__file__).parents[1] / "weights" / f"{cls.task}{weights.SUFFIX}"

    @classmethod
    def of(cls, model: Any) -> Self:
        """Interpret the ``model`` keyword. ``None`` is the bundled model."""
        if model is None:
            model = _bundled(cls.read, cls.bundled_file())
        if isinstance(model, str | Path):
            return cls.read(model)
        if not isinstance(model, cls):
            raise InputError(
                f"A {type(model).__name__} is not a model for {cls.task}. Give what "
                f"train_{cls.task} returned, or the path of its file."
            )
        return model

    @classmethod
    def to_start_from(cls, model: Any, *, from_scratch: bool) -> Self | None:
        """Interpret a training's ``model`` keyword."""
        if from_scratch and model is not None:
            raise InputError("from_scratch would ignore the model to start from. Give only one.")
        return None if from_scratch else cls.of(model)


@functools.cache
def _bundled(read: Callable[[Path], TrainedModel], file: Path) -> TrainedModel:
    return read(file)
