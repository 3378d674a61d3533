"""Running work off the GUI thread."""

import time
from collections import deque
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
_SECONDS_BETWEEN_PARTIALS = 0.5


@dataclass
class _Job:
    key: Hashable
    monitor: Monitor
    future: Future[Any]
    on_done: Callable[[Any], None]
    on_error: Callable[[BaseException], None]
    on_partial: Callable[[list[Any]], None] | None
    #: What the job has published since `on_partial` was last called.
    partials: deque[Any]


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
        self._busy_since = self._partial_at = 0.0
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
        on_partial: Callable[[list[Any]], None] | None = None,
    ) -> None:
        """Queue `work`. An earlier job with the same key is stale, and is cancelled.

        Now and then, `on_partial` gets all that the work has published since the last time.
        """
        self.cancel(key)
        latest = self._progress

        def on_progress(step: str, fraction: float) -> None:
            latest[0] = step, fraction

        partials: deque[Any] = deque(maxlen=None if on_partial else 0)
        monitor = Monitor(on_progress, partials.append)

        def run() -> Any:
            with watching(monitor):
                report("Starting", 0)
                return work()

        if not self._jobs:
            self._busy_since = time.monotonic()
        future = self._executor.submit(run)
        self._jobs.append(_Job(key, monitor, future, on_done, on_error, on_partial, partials))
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
            self._pass_on_partials(self._jobs[0])
            self.progressed.emit(*self._progress[0])
            # Only afterwards: a restarted timer could fire while napari's bar handles events.
            self._timer.setInterval(_SLOW_POLL_MS)

    def _pass_on_partials(self, job: _Job) -> None:
        is_due = time.monotonic() - self._partial_at > _SECONDS_BETWEEN_PARTIALS
        if job.on_partial and job.partials and is_due and not job.monitor.cancelled:
            job.on_partial([job.partials.popleft() for _ in range(len(job.partials))])
            self._partial_at = time.monotonic()
