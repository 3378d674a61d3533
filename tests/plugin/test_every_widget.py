"""What holds for all five widgets."""

import gc
import threading

import fundus
import pytest
import scenes
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QScrollArea,
    QSlider,
)
from sections import section
from superqt import QCollapsible

from napari_pathseg.io.source import Source
from napari_pathseg.plugin import jobs
from napari_pathseg.plugin.widgets.dpc.widget import DpcWidget
from napari_pathseg.plugin.widgets.evaluator.widget import EvaluatorWidget
from napari_pathseg.plugin.widgets.mitosis.widget import MitosisWidget
from napari_pathseg.plugin.widgets.selftrain.widget import SelfTrainWidget
from napari_pathseg.plugin.widgets.vessels.widget import VesselWidget

WIDGETS = [SelfTrainWidget, DpcWidget, MitosisWidget, VesselWidget, EvaluatorWidget]
CONTROLS = (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QSlider)


def prepare(user):
    """Give the widget something to run on, and return that layer."""
    viewer, scene, kind = user.viewer, scenes.discs(), type(user.widget)
    if kind is EvaluatorWidget:
        layer, truth = viewer.add_labels(scene.truth), viewer.add_labels(scene.truth[::-1].copy())
        user.choose(user.controls.layers["prediction"], layer)
        user.choose(user.controls.layers["truth"], truth)
    elif kind is MitosisWidget:
        layer = viewer.add_image(section()[:256, :256], scale=(0.25, 0.25), units=("um", "um"))
    else:
        layer = viewer.add_image(fundus.eye().image if kind is VesselWidget else scene.image)
    if kind is SelfTrainWidget:
        user.controls.live.value = False
        user.paint(scene.scribbles)
    user.wait()
    return layer


def run(user):
    user.press("Run")
    user.wait()


@pytest.fixture(params=WIDGETS, ids=lambda kind: kind.__name__)
def user(request, person):
    person.open_widget(request.param)
    return person


@pytest.fixture
def held(monkeypatch):
    """While it is cleared, jobs wait at their start."""
    gate, report = threading.Event(), jobs.report
    gate.set()
    monkeypatch.setattr(jobs, "report", lambda *step: gate.wait(30) and report(*step))
    yield gate
    gate.set()


def tooltip(control, widget):
    """Qt shows that of the nearest parent that has one."""
    while control is not widget and not control.toolTip():
        control = control.parent()
    return control.toolTip()


def test_controls_explain_themselves_in_the_same_words(user):
    widget = user.widget
    folds = [each.toggleButton() for each in widget.findChildren(QCollapsible)]
    for each in widget.findChildren(QCollapsible):
        each.expand(animate=False)
    controls = [
        each
        for kind in CONTROLS
        for each in widget.findChildren(kind)
        if each.isVisibleTo(widget) and each not in folds
    ]
    assert [each for each in controls if not tooltip(each, widget)] == []
    buttons = widget.controls.buttons
    assert all("Needs" in each.tooltip for each in buttons.values() if not each.enabled)
    widget.layout().activate()
    widget.grab()
    shared = [buttons[text].native for text in ("Run", "Save…", "Export…", "Copy as Python")]
    places = [each.mapTo(widget, each.rect().topLeft()) for each in shared]
    assert [(at.y(), at.x()) for at in places] == sorted((at.y(), at.x()) for at in places)


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_the_form_fits_a_narrow_dock(user, theme):
    user.viewer.theme = theme
    prepare(user).name = "a slide with a very long name from the archive, scanned in March.svs"
    run(user)
    for section_ in user.widget.findChildren(QCollapsible):
        section_.expand(animate=False)
    scroll = user.widget.findChild(QScrollArea)
    margins = user.widget.layout().contentsMargins()
    around = margins.left() + margins.right() + scroll.verticalScrollBar().sizeHint().width()
    assert scroll.widget().minimumSizeHint().width() + around <= 400


def test_a_layer_deleted_during_a_run_gets_no_result(user, held):
    layer = prepare(user)
    held.clear()
    user.press("Run")
    user.viewer.layers.remove(layer)
    left = list(user.viewer.layers)
    held.set()
    user.wait()
    assert list(user.viewer.layers) == left
    assert not user.warnings


def test_closing_the_widget_during_a_run_stops_it(user, held, qtbot):
    prepare(user)
    held.clear()
    user.press("Run")
    (job,) = user.widget.runner._jobs
    user.viewer.window.remove_dock_widget(user.widget)
    user.viewer.layers.clear()
    held.set()
    assert type(job.future.exception(30)).__name__ == "Cancelled"
    qtbot.wait(50)
    assert not len(user.viewer.layers)


def test_runs_in_a_row_leave_nothing_behind(user):
    def kept():
        QApplication.processEvents()
        gc.collect()
        return len(user.viewer.layers), sum(type(each) is Source for each in gc.get_objects())

    prepare(user)
    for _ in range(2):
        run(user)
    before = kept()
    for _ in range(8):
        run(user)
    assert kept() == before


def test_two_widgets_run_on_one_image_at_once(person, held):
    person.open_widget(DpcWidget)
    first = person.widget
    person.open_widget(SelfTrainWidget)
    prepare(person)
    held.clear()
    first.run()
    person.press("Run")
    held.set()
    person.qtbot.waitUntil(lambda: first.settled and person.widget.settled, timeout=30_000)
    truth = scenes.discs().truth
    assert scenes.agreement(person.labels, truth) > 0.98
    assert scenes.agreement(first.work.layer(person.viewer, "regions").data, truth) > 0.95
