import threading

import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtWidgets import QApplication

from napari_pathseg.plugin.widgets import base
from napari_pathseg.plugin.widgets.selftrain.widget import SelfTrainWidget
from napari_pathseg.selftrain.trainer import SelfTrainer


class User:
    """Drives the widget through its controls and the layers' own painting."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot, self.warnings = viewer, qtbot, []

    def open_widget(self, widget=SelfTrainWidget):
        self.widget = widget(self.viewer)
        self.controls = self.widget.controls
        self.viewer.window.add_dock_widget(self.widget)

    def wait(self):
        self.qtbot.waitUntil(lambda: self.widget.settled, timeout=30_000)

    def press(self, text):
        button = self.controls.buttons[text].native
        assert button.isEnabled(), button.toolTip()
        button.click()

    def pick(self, value):
        self.controls.classes.select(value)
        self.controls.classes.picked.emit(value)

    def choose(self, choice, layer):
        self.wait()
        choice.control.native.setCurrentText(layer.name)

    def paint(self, scribbles):
        self.wait()
        self.press("Paint")
        strokes = self.layer("strokes")
        for value in np.unique(scribbles)[1:]:
            strokes.data_setitem(np.nonzero(scribbles == value), value)
        return strokes

    def segment(self, scene, **keywords):
        image = self.viewer.add_image(scene.image, **keywords)
        self.choose(self.controls.image, image)
        strokes = self.paint(scene.scribbles)
        self.wait()
        return image, strokes

    def layer(self, role):
        return self.widget.work.layer(self.viewer, role)

    def copied_result(self):
        self.press("Copy as Python")
        names = {"viewer": self.viewer}
        exec(QApplication.clipboard().text(), names)
        return names["result"]

    @property
    def labels(self):
        return self.layer("labels").data

    @property
    def status(self):
        return self.widget.status.text()


@pytest.fixture
def person(make_napari_viewer_proxy, qtbot, monkeypatch):
    user = User(make_napari_viewer_proxy(), qtbot)
    monkeypatch.setattr(base, "show_warning", user.warnings.append)

    def fail(kind, error, traceback):
        raise error

    monkeypatch.setattr(base.notification_manager, "receive_error", fail)
    yield user
    user.wait()


@pytest.fixture
def user(person):
    person.open_widget()
    return person


@pytest.fixture
def registered(make_napari_viewer, npe2pm):
    """napari's test viewers know no plugins until told."""
    npe2pm.register(PluginManifest.from_distribution("napari-pathseg"))


@pytest.fixture
def gate(monkeypatch):
    """While it is cleared, fits wait at their start."""
    gate, fit = threading.Event(), SelfTrainer.fit
    gate.set()

    def held(*arguments, **keywords):
        assert gate.wait(30)
        return fit(*arguments, **keywords)

    monkeypatch.setattr(SelfTrainer, "fit", held)
    yield gate
    gate.set()
