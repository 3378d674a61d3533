"""Running a command over many files."""

import argparse
import glob
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import Monitor, watching
from napari_pathseg.core.settings import Settings, specs
from napari_pathseg.io.exports import write_table
from napari_pathseg.io.files import IMAGE_SUFFIXES


def given_settings(options: argparse.Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The settings that were typed, checked."""
    given = {s.name: getattr(options, s.name) for s in specs(settings) if s.name in options}
    settings(**given)
    return given


def find_images(inputs: Sequence[str], skip: Sequence[str] = ()) -> list[Path]:
    """The files that the arguments name, each once. Folders omit names that end in `skip`."""
    found: dict[Path, Path] = {}
    for text in inputs:
        path = Path(text)
        if path.is_file():
            files = [path]
        else:
            # Windows shells leave globs to the program.
            listed = path.iterdir() if path.is_dir() else map(Path, glob.glob(text))  # noqa: PTH207
            files = [
                file
                for file in sorted(listed)
                if file.suffix.lower() in IMAGE_SUFFIXES
                and not file.name.startswith(".")
                and not file.name.endswith(tuple(skip))
            ]
        if not files:
            raise InputError(f"No image was found at {text}. Check the path.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


class Batch:
    """Inputs paired with output names that clash with nothing."""

    def __init__(
        self, files: Sequence[Path], out: Path, suffixes: Sequence[str], table: str, overwrite: bool
    ) -> None:
        self._table = out / table
        self._stems = dict(zip(files, (out / stem for stem in _distinct_stems(files)), strict=True))
        outputs = [Path(f"{stem}{end}") for stem in self._stems.values() for end in suffixes]
        inputs = {file.resolve() for file in files}
        for output in [*outputs, self._table]:
            if output.resolve() in inputs:
                raise InputError(f"{output} is an input and an output. Choose another --out.")
            if output.exists() and not overwrite:
                raise InputError(f"{output} exists. Choose another --out, or add --overwrite.")

    def run(self, process: Callable[[Path, Path], pd.DataFrame]) -> int:
        """Call ``process(file, output stem)`` for each file, and write their rows as one table."""
        make_folder(self._table.parent)
        tables = []
        with tqdm(self._stems.items(), unit="image", disable=None) as bar:
            monitor = Monitor(lambda step, done: bar.set_postfix_str(f"{step} {done:.0%}"))
            for file, stem in bar:
                try:
                    with watching(monitor):
                        table = process(file, stem)
                except InputError as error:
                    bar.write(f"pathseg: {file}: {error}", file=sys.stderr)
                    continue
                table.insert(0, "image", str(file))
                tables.append(table)
        if tables:
            write_table(self._table, pd.concat(tables))
        print(f"Wrote {len(tables)} of {len(self._stems)} results to {self._table.parent}")
        return int(len(tables) < len(self._stems))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Could not make the folder {folder}: {error.strerror}.") from error


def _distinct_stems(files: Sequence[Path]) -> list[str]:
    """Each file's stem; where two share one, with its folder and, failing that, a number."""
    stems = [file.stem for file in files]
    longer = [f"{file.absolute().parent.name}-{file.name}" for file in files]
    for fallback in (longer, [f"{number}-{name}" for number, name in enumerate(longer, 1)]):
        # Case-blind, as Windows and macOS are.
        counts = Counter(stem.casefold() for stem in stems)
        pairs = zip(stems, fallback, strict=True)
        stems = [stem if counts[stem.casefold()] == 1 else other for stem, other in pairs]
    return stems
