"""What was typed, and the progress bar."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from napari_pathseg.core.progress import Monitor, watching
from napari_pathseg.core.settings import Settings, specs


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
