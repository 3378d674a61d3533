"""The readers. napari imports this module to ask, so it loads nothing heavy."""

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias

SELFTRAIN_SUFFIX = ".selftrain.pathseg"
DPC_SUFFIX = ".dpc.pathseg"
EVALUATION_SUFFIX = ".eval.pathseg"
VESSELS_SUFFIX = ".vessels.pathseg"

Paths: TypeAlias = str | list[str]
Reader: TypeAlias = Callable[[Paths], list[Any]]


def get_selftrain_reader(path: Paths) -> Reader:
    return _reader("widgets.selftrain.reopen")


def get_dpc_reader(path: Paths) -> Reader:
    return _reader("widgets.dpc.files")


def get_evaluation_reader(path: Paths) -> Reader:
    return _reader("widgets.evaluator.specs")


def get_mitosis_reader(path: Paths) -> Reader:
    return _reader("widgets.mitosis.files")


def get_vessels_reader(path: Paths) -> Reader:
    return _reader("widgets.vessels.files")


def get_slide_reader(path: Paths) -> Reader:
    return _reader("exchange.slides")


def get_annotation_reader(path: Paths) -> Reader:
    return _reader("exchange.annotations")


def _reader(module: str) -> Reader:
    """napari has already matched the name against the manifest's pattern."""

    def read(paths: Paths) -> list[Any]:
        saved_layers = importlib.import_module(f"{__package__}.{module}").saved_layers
        files = [paths] if isinstance(paths, str) else paths
        return [layer for file in files for layer in saved_layers(file)]

    return read
