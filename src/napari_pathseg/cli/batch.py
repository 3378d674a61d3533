"""Running a command over many files."""

import argparse
import functools
import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from napari_pathseg.cli.inputs import Regions
from napari_pathseg.cli.records import (
    RECORDS,
    Record,
    earlier_folder,
    forget,
    keep,
    problem_of,
    recipe,
    require_free,
)
from napari_pathseg.core import cluster
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import make_folder
from napari_pathseg.core.progress import Monitor, watching
from napari_pathseg.io.exports import write_table

#: Writes a file's outputs, given their common stem, and returns its rows of the table.
Process = Callable[[Path, Path], pd.DataFrame]


@dataclass(frozen=True)
class _Job:
    file: Path
    stem: Path
    outputs: list[Path]
    record: Record


class Batch:
    """Inputs paired with output names that clash with nothing."""

    def __init__(
        self,
        files: Sequence[Path],
        options: argparse.Namespace,
        suffixes: Sequence[str],
        table: str,
        other_inputs: Iterable[Path] = (),
    ) -> None:
        # Absolute, since a cluster's workers start in other folders.
        out = options.out.absolute()
        self._table, self._overwrite = out / table, options.overwrite
        self._ending = f".{options.command}.json"
        self._table_record = Record(out / RECORDS / f"{table}.json")
        self._earlier = earlier_folder(out)
        self.regions = Regions(options, files)
        known = {each.input: each.path.name.removesuffix(self._ending) for each in self._records()}
        inputs = {file.resolve() for file in (*files, *other_inputs)}
        self._jobs = []
        for file, new in zip(files, _distinct_stems(files), strict=True):
            stem = known.get(file.resolve(), new)
            outputs = [out / f"{stem}{end}" for end in suffixes]
            require_free(outputs, inputs, may_replace=self._overwrite or file.resolve() in known)
            record = Record(out / RECORDS / f"{stem}{self._ending}")
            self._jobs.append(_Job(file.absolute(), out / stem, outputs, record))
        require_free([self._table], inputs, may_replace=self._overwrite or bool(known))

    def _records(self) -> list[Record]:
        return list(map(Record, (self._table.parent / RECORDS).glob(f"*{self._ending}")))

    def run(self, process: Process, shared: Mapping[str, Any], **own: Callable[[Path], Any]) -> int:
        """Do what is left to do.

        Besides a file and its region, its outputs depend on what is `shared` by all the files,
        such as the settings, and on what each of `own` gives for it.
        """
        make_folder(self._table.parent)
        own["region"] = self.regions.source
        wanted = [
            (job, recipe(job.file, **shared, **{key: of(job.file) for key, of in own.items()}))
            for job in self._jobs
        ]
        left = [pair for pair in wanted if self._overwrite or not _is_done(*pair)]
        work = functools.partial(_do, process, None if self._overwrite else self._earlier)
        failed = 0
        with tqdm(total=len(left), unit="image", disable=None) as bar:
            monitor = Monitor(lambda step, done: bar.set_postfix_str(f"{step} {done:.0%}"))
            with watching(monitor):
                for (job, _), problem in zip(left, _each(work, left), strict=True):
                    bar.update()
                    if problem:
                        failed += 1
                        bar.write(f"pathseg: {job.file}: {problem}", file=sys.stderr)
        self._write_table()
        print(f"Wrote {len(left) - failed} of {len(left)} results to {self._table.parent}")
        if skipped := len(wanted) - len(left):
            print(f"{skipped} more were there already. --overwrite makes them again.")
        if self._earlier.exists():
            print(f"What they replace is kept in {self._earlier}")
        return int(failed > 0)

    def _write_table(self) -> None:
        """This run's images, after those that other runs finished in the same folder."""
        own = [job.record for job in self._jobs]
        records = [*sorted(set(self._records()) - set(own), key=lambda each: each.path), *own]
        tables = [rows for each in records if (rows := each.rows) is not None]
        if not tables:
            return
        if self._table.exists() and not self._overwrite and self._table_is_edited:
            keep([self._table], self._earlier)
        write_table(self._table, pd.concat(tables))
        self._table_record.write({"sha256": self._table_hash})

    @property
    def _table_hash(self) -> str:
        return hashlib.sha256(self._table.read_bytes()).hexdigest()

    @property
    def _table_is_edited(self) -> bool:
        return self._table_record.read().get("sha256") != self._table_hash


def _is_done(job: _Job, wanted: dict[str, Any]) -> bool:
    record = job.record.read()
    return (
        record.get("recipe") == wanted and "rows" in record and all(map(Path.exists, job.outputs))
    )


def _each(work: Callable[[Any], str], jobs: Sequence[Any]) -> Iterator[str]:
    """A cluster takes whole files if there is one for each thread, and otherwise their tiles."""
    client = cluster.active_client()
    if client and len(jobs) >= max(cluster.thread_count(client), 2):
        return cluster.spread(client, work, jobs, "On the cluster")
    return map(work, jobs)


def _do(process: Process, earlier: Path | None, pair: tuple[_Job, dict[str, Any]]) -> str:
    """What went wrong, if anything."""
    job, wanted = pair
    before, times = job.record.read(), _times(job.outputs)
    replaced = [*job.outputs, job.record.path] * any(times)
    try:
        if earlier:
            keep(replaced, earlier)
        job.record.write({"recipe": wanted})
        rows = process(job.file, job.stem)
        rows.insert(0, "image", str(job.file))
        job.record.finish(rows)
    except Exception as error:  # One file's surprise must not cost the night's other files.
        if before and times == _times(job.outputs):
            # Nothing was replaced, so the earlier result stands.
            with suppress(InputError, OSError):
                job.record.write(before)
                if earlier:
                    forget(replaced, earlier)
        return problem_of(error)
    return ""


def _times(files: list[Path]) -> list[int]:
    return [file.stat().st_mtime_ns if file.exists() else 0 for file in files]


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
