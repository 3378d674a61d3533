"""Opening files with a clear error, and writing them whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_pathseg.core.errors import Cancelled, InputError
from napari_pathseg.core.types import PathLike


class WriteError(InputError):
    """The fault lies with the place to write to."""


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{target.suffix}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is write-protected")
        scratch.touch()  # Fails here, and plainly, if the folder is missing or read-only.
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise WriteError(
            f"Could not write {path}: {error.strerror or error}. Any earlier file of that name "
            "is unchanged. Choose another place."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def existing_file(path: PathLike) -> Path:
    """The absolute path of a file that is there."""
    file = Path(path).expanduser().absolute()
    try:
        if file.is_file():
            return file
        problem = "is a folder, not a file" if file.is_dir() else "does not exist"
    except OSError as error:
        problem = f"cannot be opened ({error.strerror})"
    raise InputError(f"{path} {problem}. Check the path.")


@contextmanager
def within_memory(file: Path) -> Iterator[None]:
    """Report running out of memory as a problem with `file`."""
    try:
        yield
    except MemoryError as error:
        raise InputError(
            f"{file.name} needs more memory than there is. If it is not meant to be that large, "
            "it is damaged; otherwise split it, or use a larger machine."
        ) from error


@contextmanager
def decoding(file: Path) -> Iterator[None]:
    """Report whatever a decoder raises as a problem with `file`."""
    try:
        with within_memory(file):
            yield
    except (InputError, Cancelled):
        raise
    except Exception as error:
        raise InputError(
            f"{file.name} could not be read ({error}). It is damaged or in an unsupported format; "
            "export it again as TIFF or PNG."
        ) from error


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"Could not make the folder {folder}: {error.strerror}.") from error
