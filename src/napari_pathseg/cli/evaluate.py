"""``pathseg evaluate``."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_pathseg.cli.terminal import given_settings, terminal_progress
from napari_pathseg.core.errors import InputError
from napari_pathseg.metrics.file_pairs import method_names
from napari_pathseg.metrics.folders import evaluate_folders
from napari_pathseg.metrics.naming import typed_class
from napari_pathseg.metrics.report import require_free
from napari_pathseg.metrics.settings import SETTINGS


def run(options: argparse.Namespace) -> int:
    require_free(options.out, overwrite=options.overwrite)
    keywords: dict[str, Any] = {
        name: _one_or_all(getattr(options, name))
        for name in ("mask", "images", "spacing", "case_pattern", "metrics")
        if getattr(options, name) is not None
    }
    for settings in SETTINGS.values():
        keywords |= given_settings(options, settings)
    if options.classes:
        keywords["classes"] = _classes(options.classes)
    methods = _methods(options.predictions, options.names, options.truth)
    if maps := options.probability:
        if len(methods) > 1 and len(maps) != len(methods):
            raise InputError(f"Give one --probability for each of the {len(methods)} methods.")
        several = len(methods) > 1
        keywords["probability"] = (
            dict(zip(methods, maps, strict=True)) if several else _one_or_all(maps)
        )
    if options.ignore:
        keywords["ignore"] = [typed_class(word) for word in options.ignore]
    with terminal_progress(), _in_options():
        report = evaluate_folders(
            methods, _one_or_all(options.truth), kind=options.kind, **keywords
        )
    report.write(options.out, overwrite=options.overwrite)
    for method, pairing in report.pairings.items():
        print(f"{method}: {pairing}")
    print(report.side_by_side.to_string())
    for file in report.unpaired:
        print(f"pathseg: unpaired, so not scored: {file}", file=sys.stderr)
    print(f"Scored {report.images['image'].nunique()} images. See {options.out / 'report.html'}")
    return 0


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
    """Reword the cures in error messages from Python keywords to options."""

    def pairs(match: re.Match[str]) -> str:
        return "--classes " + match[1].replace(": ", "=").replace(", ", " ")

    try:
        yield
    except InputError as error:
        message = re.sub(r"classes=\{(.*?)\}", pairs, str(error))
        raise InputError(re.sub(r"\b(classes|ignore)='?(\w+)'?", r"--\1 \2", message)) from error
