"""Weight files: safetensors, with a description of what the weights are for."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import existing_file, replacing
from napari_pathseg.core.types import Array, PathLike

SUFFIX = ".safetensors"
FORMAT_VERSION = 1
_KEY = "pathseg"


def require_suffix(path: PathLike) -> None:
    if not str(path).endswith(SUFFIX):
        raise InputError(f"{path} is not a name for weights. Use one that ends in {SUFFIX}.")


def write(path: PathLike, task: str, arrays: Mapping[str, Array], details: Any) -> None:
    """Save atomically. `details` is any JSON value."""
    require_suffix(path)
    header = {"format_version": FORMAT_VERSION, "task": task, "details": details}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(dict(arrays), {_KEY: json.dumps(header)}))


def task_of(path: PathLike) -> str:
    file = existing_file(path)
    with checking(file), safetensors.safe_open(file, "numpy") as opened:
        return str(_header(opened).get("task"))


def _header(opened: Any) -> Any:
    return json.loads((opened.metadata() or {}).get(_KEY, "{}"))


def read(path: PathLike, task: str) -> tuple[dict[str, Array], Any]:
    """The arrays and details of a file that was written for `task`."""
    file = existing_file(path)
    with checking(file), safetensors.safe_open(file, "numpy") as opened:
        header = _header(opened)
        if header.get("task") != task:
            found = repr(header["task"]) if header else "a task outside napari-pathseg"
            raise InputError(
                f"{file.name} holds weights for {found}, not for {task!r}. Choose another file."
            )
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file.name} was saved by a newer release. Upgrade napari-pathseg.")
        return {name: opened.get_tensor(name) for name in opened.offset_keys()}, header["details"]


@contextmanager
def checking(file: Path) -> Iterator[None]:
    """Report whatever goes wrong in making sense of weights as a problem with `file`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{file.name} is damaged or is not a {SUFFIX} weights file ({str(error)[:120]}). "
            "Use a file that training or a model's save wrote."
        ) from error
