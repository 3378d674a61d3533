"""Finding the files that arguments name."""

import glob
from collections.abc import Sequence
from pathlib import Path

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import PathLike


def list_files(
    sources: Sequence[PathLike],
    suffixes: tuple[str, ...],
    skip: tuple[str, ...] = (),
    what: str = "image",
) -> list[Path]:
    """Files, and those of folders and globs that end in `suffixes` but not in `skip`, each once."""
    found: dict[Path, Path] = {}
    for source in sources:
        path = Path(source).expanduser()
        if path.is_file():
            files = [path]
        else:
            # Windows shells leave globs to the program.
            listed = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path)))  # noqa: PTH207
            files = [
                file
                for file in sorted(listed)
                if file.name.lower().endswith(suffixes)
                and not file.name.startswith(".")
                and not file.name.endswith(skip)
            ]
        if not files:
            raise InputError(
                f"No {what} was found at {source}. Check the path, and that the names end in one "
                f"of {' '.join(suffixes)}."
            )
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())
