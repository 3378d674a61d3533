"""Running work off the GUI thread."""

import time
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from napari_pathseg.core.progress import Monitor, report, watching

_POLL_MS = 5
# Waking often would take the processor from a long job.
_SLOW_POLL_MS = 50
# A progress bar that flashes at every stroke is worse than none.
_QUIET_SECONDS = 0.3


@dataclass
class _Job:
    key: Hashable
    monitor: Monitor
    future: Future[Any]
    on_done: Callable[[Any], None]
    on_error: Callable[[BaseException], None]


class JobRunner(QObject):
    """Runs jobs one at a time, in order, and reports back on the GUI thread.

    The worker never touches Qt: a timer collects its results. So nothing can arrive at a widget
    that has been destroyed.
    """

    #: The step and its fraction, while a long job runs.
    progressed = Signal(str, float)
    #: Nothing is running or waiting any more.
    idle = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="pathseg")
        self._jobs: list[_Job] = []
        self._progress = [("Starting", 0.0)]
        self._busy_since = 0.0
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._collect)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def submit(
        self,
        key: Hashable,
        work: Callable[[], Any],
        on_done: Callable[[Any], None],
        on_error: Callable[[BaseException], None],
    ) -> None:
        """Queue `work`. An earlier job with the same key is stale, and is cancelled."""
        self.cancel(key)
        latest = self._progress

        def on_progress(step: str, fraction: float) -> None:
            latest[0] = step, fraction

        monitor = Monitor(on_progress)

        def run() -> Any:
            with watching(monitor):
                report("Starting", 0)
                return work()

        if not self._jobs:
            self._busy_since = time.monotonic()
        self._jobs.append(_Job(key, monitor, self._executor.submit(run), on_done, on_error))
        self._timer.start(_POLL_MS)

    def cancel(self, key: Hashable = None, *, spare: Collection[Hashable] = ()) -> None:
        """Cancel the jobs with `key`, or all. Their results are dropped, even if complete."""
        for job in self._jobs:
            if key in (None, job.key) and job.key not in spare:
                job.monitor.cancel()

    def _collect(self) -> None:
        while self._jobs and self._jobs[0].future.done():
            job = self._jobs.pop(0)
            if job.monitor.cancelled:
                continue
            if error := job.future.exception():
                job.on_error(error)
            else:
                job.on_done(job.future.result())
        if not self._jobs:
            self._timer.stop()
            self.idle.emit()
        elif time.monotonic() - self._busy_since > _QUIET_SECONDS:
            self.progressed.emit(*self._progress[0])
            # Only afterwards: a restarted timer could fire while napari's bar handles events.
            self._timer.setInterval(_SLOW_POLL_MS)
