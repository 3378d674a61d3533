"""The readers of saved work. napari imports this module to ask, so it loads nothing heavy."""

from collections.abc import Callable
from typing import Any

SELFTRAIN_SUFFIX = ".selftrain.pathseg"


def get_selftrain_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    paths = [path] if isinstance(path, str) else path
    return _read_selftrain if all(each.endswith(SELFTRAIN_SUFFIX) for each in paths) else None


def _read_selftrain(path: str | list[str]) -> list[Any]:
    from napari_pathseg.plugin.widgets.selftrain.reopen import saved_layers

    return [
        layer
        for each in ([path] if isinstance(path, str) else path)
        for layer in saved_layers(each)
    ]
