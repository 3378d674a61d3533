"""``pathseg evaluate``."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_pathseg.cli.score_records import RecordedScoring
from napari_pathseg.cli.terminal import given_settings, terminal_progress
from napari_pathseg.core.errors import InputError
from napari_pathseg.io.file_pairs import method_names
from napari_pathseg.metrics.file_sets import FileSet
from napari_pathseg.metrics.folders import score_set
from napari_pathseg.metrics.naming import typed_class
from napari_pathseg.metrics.settings import SETTINGS


def run(options: argparse.Namespace) -> int:
    keywords, files = _keywords(options), _files(options)
    scoring = RecordedScoring(files, options.out, overwrite=options.overwrite)
    with terminal_progress(), _in_options():
        report = score_set(files, options.kind, options.case_pattern, keywords, scoring)
    scoring.write(report, options.case_pattern)
    for method, pairing in report.pairings.items():
        print(f"{method}: {pairing}")
    print(report.side_by_side.to_string())
    for file in report.unpaired:
        print(f"pathseg: unpaired, so not scored: {file}", file=sys.stderr)
    for file, problem in report.failed.items():
        print(f"pathseg: {file}: {_as_options(problem)} Its image is left out.", file=sys.stderr)
    print(f"Scored {report.images['image'].nunique()} images. See {options.out / 'report.html'}")
    if scoring.reused:
        print(f"{scoring.reused} scores were there already. --overwrite makes them again.")
    if scoring.earlier.exists():
        print(f"The report that this replaces is kept in {scoring.earlier}")
    return int(bool(report.failed))


def _keywords(options: argparse.Namespace) -> dict[str, Any]:
    keywords: dict[str, Any] = {
        name: _one_or_all(getattr(options, name))
        for name in ("spacing", "metrics")
        if getattr(options, name) is not None
    }
    for settings in SETTINGS.values():
        keywords |= given_settings(options, settings)
    if options.classes:
        keywords["classes"] = _classes(options.classes)
    if options.ignore:
        keywords["ignore"] = [typed_class(word) for word in options.ignore]
    return keywords


def _files(options: argparse.Namespace) -> FileSet:
    methods, maps = _methods(options.predictions, options.names, options.truth), options.probability
    if maps and len(methods) > 1:
        if len(maps) != len(methods):
            raise InputError(f"Give one --probability for each of the {len(methods)} methods.")
        maps = dict(zip(methods, maps, strict=True))
    return FileSet.of(
        methods, *map(_one_or_all, (options.truth, options.mask, maps, options.images))
    )


def _one_or_all(values: Any) -> Any:
    return values[0] if isinstance(values, list) and len(values) == 1 else values


def _methods(sources: list[str], names: list[str] | None, truth: list[str]) -> dict[str, Any]:
    """Each argument is a method, unless the shell has expanded one glob into many files."""
    one_truth = len(truth) == 1 and Path(truth[0]).is_file()
    if len(sources) > 1 and not one_truth and all(Path(each).is_file() for each in sources):
        return {names[0] if names else "prediction": sources}
    names = names or list(method_names(sources))
    if len({*names}) != len(sources):
        raise InputError(f"The {len(sources)} predictions need as many different --names.")
    return dict(zip(names, sources, strict=True))


def _classes(words: list[str]) -> Any:
    if words in (["same"], ["foreground"]):
        return words[0]
    if not any("=" in word for word in words):
        return [typed_class(word) for word in words]
    return {
        typed_class(word.partition("=")[0]): typed_class(word.partition("=")[2]) for word in words
    }


@contextmanager
def _in_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_as_options(str(error))) from error


def _as_options(message: str) -> str:
    """Reword the cures in an error message from Python keywords to options."""

    def pairs(match: re.Match[str]) -> str:
        return "--classes " + match[1].replace(": ", "=").replace(", ", " ")

    message = re.sub(r"classes=\{(.*?)\}", pairs, message)
    return re.sub(r"\b(classes|ignore)='?(\w+)'?", r"--\1 \2", message)
