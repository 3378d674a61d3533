"""Where an unfinished training keeps its state."""

import glob
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from napari_pathseg.core.types import PathLike
from napari_pathseg.nn.model import TrainedModel
from napari_pathseg.nn.weights import SUFFIX, require_suffix

_Model = TypeVar("_Model", bound=TrainedModel)


@dataclass(frozen=True)
class Checkpoint:
    """`run` identifies the data and settings that the file belongs to."""

    path: Path
    run: str
    phase: int = 0

    @classmethod
    def at(cls, path: PathLike | None, record: Any, examples: str) -> "Checkpoint | None":
        """For the settings in `record` and the fingerprint of the `examples`."""
        run = hashlib.sha256(f"{record}{examples}".encode()).hexdigest()
        return cls(Path(path).expanduser(), run) if path else None

    @property
    def file(self) -> Path:
        """A training of several phases has a further file for each after the first."""
        return self.path.with_suffix(f".phase{self.phase + 1}{SUFFIX}") if self.phase else self.path

    def for_phase(self, number: int) -> "Checkpoint":
        return Checkpoint(self.path, self.run, number)

    def discard(self) -> None:
        """The files of all the phases."""
        later = self.path.parent.glob(f"{glob.escape(self.path.stem)}.phase[0-9]{SUFFIX}")
        for file in [*later, self.path]:
            file.unlink(missing_ok=True)


def checkpoint_of(path: Path) -> Path:
    """Where `train_to_file` keeps its state until the model is written."""
    return path.with_name(f"{path.name.removesuffix(SUFFIX)}.unfinished{SUFFIX}")


def discard_checkpoints(path: Path) -> None:
    Checkpoint(checkpoint_of(path), "").discard()


def train_to_file(
    train: Callable[..., _Model], path: Path, *examples: Any, **keywords: Any
) -> _Model:
    """Train and save. If it is stopped, the same call goes on from there."""
    require_suffix(path)
    model = train(*examples, checkpoint=checkpoint_of(path), **keywords)
    model.save(path)
    discard_checkpoints(path)
    return model
