import threading

import pytest
from qtpy.QtCore import QObject

from napari_pathseg.plugin.jobs import JobRunner


def test_a_job_does_not_end_while_its_progress_is_being_shown(qtbot):
    parent, release, events = QObject(), threading.Event(), []
    runner = JobRunner(parent)

    def show(step, fraction):
        release.set()
        qtbot.wait(200)  # napari's progress bar handles events too.
        events.append("shown")

    runner.progressed.connect(show)
    runner.idle.connect(lambda: events.append("idle"))
    runner.submit("job", lambda: release.wait(30), lambda _: None, pytest.fail)
    qtbot.waitUntil(lambda: len(events) == 2, timeout=30_000)
    assert events == ["shown", "idle"]
