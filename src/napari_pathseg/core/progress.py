"""Progress and cancel. Algorithms call `report`; whoever runs them calls `watching`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from napari_pathseg.core.errors import Cancelled


@dataclass
class Monitor:
    """Receives a run's progress as ``on_progress(step, fraction)``, and can cancel it."""

    on_progress: Callable[[str, float], None] = lambda step, fraction: None
    #: Receives what a run on a slide has so far, each time that a tile is finished.
    on_partial: Callable[[Any], None] = lambda partial: None
    _cancelled: threading.Event = field(default_factory=threading.Event, init=False, repr=False)

    def cancel(self) -> None:
        """Make the run raise `Cancelled` at its next report. Safe from any thread."""
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()


_monitor: ContextVar[Monitor | None] = ContextVar("monitor", default=None)


@contextmanager
def watching(monitor: Monitor) -> Iterator[Monitor]:
    """Send the reports of everything that this thread runs inside the block to `monitor`."""
    token = _monitor.set(monitor)
    try:
        yield monitor
    finally:
        _monitor.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Inside the block a report can still cancel, but one tile's steps do not move the bar."""
    silent = Monitor()
    if monitor := _monitor.get():
        silent._cancelled = monitor._cancelled
    with watching(silent):
        yield


def report(step: str, fraction: float) -> None:
    """Say how far `step` has come, and stop here if the run was cancelled."""
    if monitor := _monitor.get():
        if monitor.cancelled:
            raise Cancelled
        monitor.on_progress(step, fraction)


def publish(partial: Any) -> None:
    """Offer what there is of the result, for a viewer to show."""
    if monitor := _monitor.get():
        monitor.on_partial(partial)
