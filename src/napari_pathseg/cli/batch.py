"""Running a command over many files."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import make_folder
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.progress import Monitor, watching
from napari_pathseg.core.region import Region
from napari_pathseg.core.settings import Settings, specs
from napari_pathseg.core.types import Array, Plane
from napari_pathseg.core.view import View
from napari_pathseg.io.exports import write_overlay, write_table

_OVERLAY_PIXELS = 2048 * 2048


def given_settings(options: argparse.Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The settings that were typed, checked."""
    given = {s.name: getattr(options, s.name) for s in specs(settings) if s.name in options}
    settings(**given)
    return given


@contextmanager
def terminal_progress() -> Iterator[Monitor]:
    """Show the reports of what runs inside as a bar, if there is a terminal."""
    layout = "{desc:24}{percentage:3.0f}% {bar}"
    with tqdm(total=1, bar_format=layout, disable=None, leave=False) as bar:

        def show(step: str, fraction: float) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(fraction - bar.n)

        with watching(Monitor(show)) as monitor:
            yield monitor


def write_preview(
    path: Path,
    image: Image,
    region: Region,
    labels_on: Callable[[Grid, Plane], Array],
    colours: Mapping[int, str],
) -> None:
    """The overlay of a region, shrunk to fit a screen. Of a stack, the middle plane."""
    grid = Grid.fitting(region.window, _OVERLAY_PIXELS)
    plane = tuple(length // 2 for length in image.stack)
    picture = View(image, region, grid.step, image.intensity).read(plane, grid.window)
    write_overlay(path, picture, labels_on(grid, plane), colours)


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


def _distinct_stems(files: Sequence[Path]) -> list[str]:
    """Each file's stem; where two share one, with its folder and, failing that, a number."""
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    longer = [f"{file.absolute().parent.name}-{file.name}" for file in files]
    for fallback in (longer, [f"{number}-{name}" for number, name in enumerate(longer, 1)]):
        # Case-blind, as Windows and macOS are.
        counts = Counter(stem.casefold() for stem in stems)
        pairs = zip(stems, fallback, strict=True)
        stems = [stem if counts[stem.casefold()] == 1 else other for stem, other in pairs]
    return stems
