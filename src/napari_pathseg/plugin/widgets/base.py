"""What all the widgets have in common."""

import functools
import itertools
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

from magicgui.widgets import Container
from napari.utils import progress
from napari.utils.notifications import notification_manager, show_warning
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import (
    QApplication,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMenu,
    QMessageBox,
    QProgressBar,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.placement import Placement
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.forms import button
from napari_pathseg.plugin.jobs import JobRunner
from napari_pathseg.plugin.script import Call, script

_SETTLE_MS = 10
# Only then does napari's own bar join the widget's. Its spinner redraws the whole window.
_LONG_SECONDS = 3
_LABEL_WIDTH = 84


class ToolWidget(QWidget):
    """A scrolling form over a status line, with a job runner, progress, Cancel and dialogs."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self._runners: list[JobRunner] = []
        self.runner = self.new_runner()
        self.runner.idle.connect(self._end_preview)
        self._activity: Any = None
        self._shown_at = 0.0
        self._emitters: WeakSet[Any] = WeakSet()
        self._listeners: WeakSet[Any] = WeakSet()
        self._preview = links.Work()
        self._timers: list[QTimer] = []
        self._layers_timer = self.deferred(self._on_layers_settled)
        self._seen: set[Any] = set()
        self._saving: set[Path] = set()
        self._containers: list[Any] = []
        self._tooltips: dict[Any, str] = {}

        page = QWidget()
        self.form = QVBoxLayout(page)
        self.form.setContentsMargins(0, 0, 4, 0)
        scroll = QScrollArea()
        scroll.setWidget(page)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        self.status = QLabel()
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self._bar = QProgressBar()
        self.cancel_button = button("Cancel", "Stop. The last result stays.", self.cancel)
        self._progress_row = row(self._bar, self.cancel_button)
        self._progress_row.hide()
        layout = QVBoxLayout(self)
        for part in (scroll, self.status, self._progress_row):
            layout.addWidget(part)
        self.setMinimumWidth(340)
        if application := QApplication.instance():
            # Python waits for the worker before it exits, which for a training is a long time.
            application.aboutToQuit.connect(self.shut_down)

    def new_runner(self) -> JobRunner:
        """A worker that shares the widget's progress bar and Cancel."""
        runner = JobRunner(self)
        runner.progressed.connect(self._show_progress)
        runner.idle.connect(self._hide_progress)
        self._runners.append(runner)
        return runner

    def labelled(self, controls: Sequence[Any]) -> QWidget:
        container: Any = Container()
        # Only controls that are added afterwards get their labels aligned.
        container.extend(controls)
        container.margins = (0, 0, 0, 0)
        self._containers.append(container)  # Qt keeps only the native widget alive.
        widget: QWidget = container.native
        # magicgui measures them before napari's larger font is applied.
        for label in widget.findChildren(QLabel):
            if any(label.text() == control.label for control in controls):
                label.setMinimumWidth(max(round(label.minimumWidth() * 1.2), _LABEL_WIDTH))
        return widget

    def folded(self, controls: Sequence[Any], title: str = "More settings…") -> QCollapsible:
        # Its own arrows are black in every theme.
        section = QCollapsible(title, expandedIcon=" ", collapsedIcon=" ")
        if layout := section.layout():
            layout.setContentsMargins(0, 0, 0, 0)
        section.addWidget(self.labelled(controls))
        return section

    def enable(self, control: Any, needs: str) -> None:
        """Enable a control, or, if it `needs` something, disable it and say what."""
        tooltip = self._tooltips.setdefault(control, control.tooltip)
        control.enabled = not needs
        control.tooltip = f"{tooltip}\nNeeds {needs}." if needs else tooltip

    def listen(self, emitter: Any, callback: Any) -> None:
        """Connect a method to a napari event for as long as the widget is open."""
        emitter.connect(callback)
        self._listeners.add(callback.__self__)
        self._emitters.add(getattr(emitter, "__wrapped__", emitter))

    def watch_layers(self) -> None:
        """Call `on_layers` now, and whenever layers have come, gone, moved or been renamed."""
        events = self.viewer.layers.events
        for emitter in (events.inserted, events.removed, events.moved):
            self.listen(emitter, self._on_layer_event)
        self._on_layers_settled()

    def on_layers(self, new: list[Any]) -> None:
        """The list of layers has changed. `new` are those not seen before."""
        raise NotImplementedError

    def deferred(self, action: Callable[[], None], milliseconds: int = _SETTLE_MS) -> QTimer:
        """A timer that gathers the several events of one action into one call."""
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(action)
        self._timers.append(timer)
        return timer

    @property
    def settled(self) -> bool:
        """Whether everything that the user did has taken effect."""
        return not any([each.busy for each in self._runners] + [t.isActive() for t in self._timers])

    def _on_layer_event(self) -> None:
        self._layers_timer.start()

    def _on_layers_settled(self) -> None:
        present = {layer.unique_id: layer for layer in self.viewer.layers}
        new = [layer for key, layer in present.items() if key not in self._seen]
        self._seen = set(present)
        for layer in new:
            self.listen(layer.events.name, self._on_layer_event)
        self.on_layers(new)

    def start_saving(self, path: Path, write: Callable[[Path], None]) -> None:
        def failed(error: BaseException) -> None:
            self.complain(
                InputError(f"Not saved. {error}") if isinstance(error, InputError) else error
            )

        self._saving.add(path)
        self.start(
            path, lambda: write(path), lambda _: self.status.setText(f"Saved {path.name}."), failed
        )

    def start(
        self,
        key: Hashable,
        work: Callable[[], Any],
        on_done: Callable[[Any], None],
        on_error: Callable[[BaseException], None] | None = None,
        on_partial: Callable[[list[Any]], None] | None = None,
    ) -> None:
        self.runner.submit(key, work, on_done, on_error or self.complain, on_partial)

    def preview(self, spec: layers.LayerSpec, placement: Placement) -> None:
        """Show what a run has so far, in a layer that goes when the run ends."""
        with layers.keeping_selection(self.viewer):
            layers.put(self.viewer, spec, placement, self._preview).editable = False

    def _end_preview(self) -> None:
        for layer, _ in links.linked(self.viewer.layers, self._preview):
            with layers.keeping_selection(self.viewer):
                self.viewer.layers.remove(layer)

    def offer(
        self, control: Any, choices: Mapping[str, str], action: Callable[[str], None]
    ) -> None:
        """Open a menu of texts under a button. `action` gets the key of the one that is chosen."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for key, text in choices.items():
            menu.addAction(text, functools.partial(action, key))
        menu.popup(control.native.mapToGlobal(control.native.rect().bottomLeft()))

    def cancel(self) -> None:
        for runner in self._runners:
            runner.cancel()
        self.status.setText("Cancelled.")

    def complain(self, error: BaseException) -> None:
        self.status.setText(str(error))
        if isinstance(error, InputError):
            show_warning(str(error))
        else:
            notification_manager.receive_error(type(error), error, error.__traceback__)

    def copy_script(self, call: Call, then: str = "ps.show(result, viewer)") -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(script(call, then))
        self.status.setText("Copied. Paste it into napari's console.")

    def ask_to_open(self, title: str, suffix: str) -> Path | None:
        name, _ = QFileDialog.getOpenFileName(self, title, "", f"*{suffix}")
        return Path(name) if name else None

    def ask_to_save(self, title: str, stem: str, suffix: str) -> Path | None:
        name, _ = QFileDialog.getSaveFileName(self, title, stem + suffix, f"*{suffix}")
        # Only saved work needs its whole suffix, by which its reader knows it.
        ending = suffix if suffix.endswith(".pathseg") else suffix[suffix.rindex(".") :]
        if not name or name.endswith(ending):
            return Path(name) if name else None
        # The dialog asked about overwriting the name as typed, not this one.
        path = Path(name.removesuffix(".pathseg") + suffix)
        free = not path.exists() or self.confirm(f"{path.name} exists. Replace it?")
        return path if free else None

    def confirm(self, question: str) -> bool:
        return QMessageBox.question(self, "PathSeg", question) == QMessageBox.StandardButton.Yes

    def shut_down(self) -> None:
        """Stop reacting to the viewer, and cancel everything but saving."""
        for emitter, listener in itertools.product(self._emitters, self._listeners):
            emitter.disconnect(listener)
        for timer in self._timers:
            timer.stop()
        for runner in self._runners:
            runner.cancel(spare=self._saving)
        self._hide_progress()

    def event(self, event: QEvent | None) -> bool:
        # napari closes a dock by taking its widget out; Python may keep that alive long after.
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.shut_down()
        return super().event(event)

    def _show_progress(self, step: str, fraction: float) -> None:
        percent = round(100 * fraction)
        self._bar.setValue(percent)
        self._bar.setFormat(step)
        if self._progress_row.isHidden():
            self._progress_row.show()
            self._shown_at = time.monotonic()
        if self._activity is None and time.monotonic() - self._shown_at > _LONG_SECONDS:
            self._activity = progress(total=100, desc=step)
        if self._activity is not None and self._activity.n != percent:
            self._activity.set_description(step)
            self._activity.update(percent - self._activity.n)

    def _hide_progress(self) -> None:
        self._progress_row.hide()
        if self._activity is not None:
            activity, self._activity = self._activity, None
            activity.close()


def row(*parts: Any) -> QWidget:
    """Qt widgets and magicgui controls, side by side."""
    widget = QWidget()
    layout = QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(getattr(part, "native", part))
    return widget


def guarded(action: Callable[..., None]) -> Callable[..., None]:
    """Turn bad input in a widget's action into a notification."""

    @functools.wraps(action)
    def run(widget: ToolWidget, *arguments: Any, **keywords: Any) -> None:
        try:
            action(widget, *arguments, **keywords)
        except InputError as error:
            widget.complain(error)

    return run
