"""The widget's background jobs: training, applying a model, suggesting and saving."""

import itertools
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.loading import load
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.base import ToolWidget
from napari_pathseg.plugin.widgets.selftrain.canvas import Canvas
from napari_pathseg.plugin.widgets.selftrain.request import Inputs, Training
from napari_pathseg.plugin.widgets.selftrain.specs import result_specs
from napari_pathseg.plugin.widgets.selftrain.work import Work, work_of
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.gather import MOST_CLASSES, TooFewClassesError
from napari_pathseg.selftrain.model import SelfTrainModel
from napari_pathseg.selftrain.result import SelfTrainResult, SelfTrainResults


class _Outcome(NamedTuple):
    work: Work
    result: SelfTrainResult
    outputs: list[LayerSpec]


class Model(NamedTuple):
    """The latest model, and the console's way to its ``predict``."""

    model: SelfTrainModel
    made: tuple[Call, str]
    trained_in: Work | None = None


class Segmenter:
    """Takes snapshots on the GUI thread, works on the worker, and gives each result to its work."""

    def __init__(self, widget: ToolWidget, on_change: Callable[[], None]) -> None:
        self._widget, self._viewer, self._on_change = widget, widget.viewer, on_change
        self.inputs = Inputs(self._viewer)
        self.canvas = Canvas(self._viewer, self.inputs)
        self.extras: Collection[str] = ()
        self.model: Model | None = None
        #: What each work last asked for, whether or not it succeeded.
        self._asked: dict[Work, Training] = {}
        self._visited: dict[Work, itertools.count[int]] = {}

    def adopt(self, work: Work) -> None:
        """Take up work from a file: its result stands until the user changes something."""
        if work.reopened and work.result:
            self.model = Model(work.result.model, (work.reopened, "model.predict"), work)
            work.reopened = None
            with suppress(InputError):  # The live update will say what is wrong.
                self._asked[work] = self.inputs.training(work)

    def train(self, work: Work) -> None:
        self._train(work, self.inputs.training(work), self._widget.complain)

    def train_if_changed(self, work: Work) -> None:
        """The live update. Many events leave the marks as they were."""

        def complain(error: BaseException) -> None:
            # Half-way through painting is no fault, and one fault needs no second notification.
            if isinstance(error, TooFewClassesError) or str(error) == self._widget.status.text():
                self._widget.status.setText(str(error))
            else:
                self._widget.complain(error)

        if not work.mark_layers(self._viewer):
            return
        try:
            training = self.inputs.training(work)
        except InputError as error:
            self._asked.pop(work, None)
            complain(error)
            return
        if training != self._asked.get(work):
            self._train(work, training, complain)

    def _train(
        self, work: Work, training: Training, on_error: Callable[[BaseException], None]
    ) -> None:
        for each in training.works:
            self._asked[each] = training
        values = np.unique(np.concatenate([marks.values for marks in training.marks])).tolist()
        if len(values) <= MOST_CLASSES and not set(values) <= {c.value for c in work.classes}:
            work.include(values)
            self.set_classes(work, work.classes)
            self._on_change()
        prepare = self._preparer(training.works, work.classes)
        made = self.inputs.training_call(work, training), "model.predict"

        def done(outcomes: list[_Outcome]) -> None:
            for outcome in outcomes:
                if outcome.work is not work:
                    self.set_classes(outcome.work, work.classes)
                    outcome.work.together = True
                outcome.work.applied = None
            self.model = Model(outcomes[0].result.model, made, work)
            self._deliver(outcomes)

        self._widget.start(work, lambda: prepare(self.inputs.fit(training)), done, on_error)

    def open_model(self, work: Work, path: Path) -> None:
        def done(saved: Any) -> None:
            alone = isinstance(saved, SelfTrainModel)
            made = Call("ps.load", str(path)), "predict" if alone else "model.predict"
            self.model = Model(saved if alone else saved.model, made)
            self._on_change()
            try:
                self.apply_model(work)
            except InputError as error:
                self._widget.complain(error)

        self._widget.start(work, lambda: load(path), done)

    def apply_model(self, work: Work) -> None:
        if self.model is None:
            raise InputError("There is no model yet. Train one, or open a saved one.")
        model, made, trained_in = self.model
        classes = trained_in.classes if trained_in else model.classes
        arguments, call = self.inputs.prediction(work, made)
        prepare = self._preparer([work], classes)
        # The marks as they are now must not undo this at the next idle event.
        marks = self.inputs.training(work)

        def done(outcomes: list[_Outcome]) -> None:
            self._asked[work], work.applied = marks, call
            self.set_classes(work, classes)
            self._deliver(outcomes)

        self._widget.start(work, lambda: prepare([model.predict(**arguments)]), done)

    def redraw(self, work: Work) -> None:
        """Show the last result again, with the extra layers that are now asked for."""
        if result := work.result:
            prepare = self._preparer([work], work.classes)
            self._widget.start((work, "redraw"), lambda: prepare([result]), self._redrawn)

    def _redrawn(self, outcomes: list[_Outcome]) -> None:
        work, result, outputs = outcomes[0]
        if self._is_open(work) and work.result:
            if work.result.posterior is result.posterior:
                self.canvas.show_result(work, outputs)
            else:
                self.redraw(work)  # A newer result arrived meanwhile.

    def next_suggestion(self, work: Work) -> None:
        result = work.result

        def done(places: Array) -> None:
            if not len(places):
                self._widget.status.setText("There is nothing left to suggest.")
            elif self._is_open(work):
                index = next(self._visited.setdefault(work, itertools.count())) % len(places)
                self.canvas.point_at(work, places[index])
                self._widget.status.setText(
                    f"Suggestion {index + 1} of {len(places)}: mark the centre of the ring."
                )

        if result:
            self._widget.start((work, "suggest"), lambda: result.suggestions, done)

    def save(self, work: Work, path: Path) -> None:
        """Save the marks as they are now, with a result that matches them."""
        training, classes = self.inputs.training(work), work.classes
        applied = work.result if work.applied and not len(self.inputs.marks(work)) else None

        def write() -> None:
            results = [applied] if applied else self.inputs.fit(training)
            named = tuple(result.with_classes(classes) for result in results)
            (SelfTrainResults(named) if len(named) > 1 else named[0]).save(path)

        def failed(error: BaseException) -> None:
            bad_input = isinstance(error, InputError)
            self._widget.complain(InputError(f"Not saved. {error}") if bad_input else error)

        self._widget.start(
            path, write, lambda _: self._widget.status.setText(f"Saved {path.name}."), failed
        )

    def set_classes(self, work: Work, classes: tuple[LabelClass, ...]) -> None:
        work.classes = classes
        work.result = work.result and work.result.with_classes(classes)
        self.canvas.recolour(work)

    def set_together(self, work: Work, together: bool) -> None:
        if together != work.together:
            for each in self._open_works():
                each.together = together

    def drop_deleted(self) -> None:
        """Let go of the work on images that have left the viewer."""
        if gone := [work for work in self._asked if not self._is_open(work)]:
            self.inputs.forget()
        for work in gone:
            self._widget.runner.cancel(work)
            del self._asked[work]
            self._visited.pop(work, None)

    def stop(self) -> None:
        """Cancel everything but saving."""
        for work in {*self._asked, *self._open_works()}:
            for key in (work, (work, "redraw"), (work, "suggest")):
                self._widget.runner.cancel(key)

    def _open_works(self) -> list[Work]:
        found = (work_of(layer, "image") for layer in layers.of_kind(self._viewer, "Image"))
        return [work for work in found if work]

    def _is_open(self, work: Work) -> bool:
        return work.layer(self._viewer, "image") is not None

    def _preparer(
        self, works: Sequence[Work], classes: Sequence[LabelClass]
    ) -> Callable[[Sequence[SelfTrainResult]], list[_Outcome]]:
        """A function for the worker that computes all that showing these works' results needs."""
        names, extras = [self.canvas.name(work) for work in works], self.extras

        def prepare(results: Sequence[SelfTrainResult]) -> list[_Outcome]:
            outcomes = []
            for work, name, plain in zip(works, names, results, strict=True):
                result = plain.with_classes(classes)
                outcomes.append(_Outcome(work, result, result_specs(result, name, extras)))
                _ = result.areas
            return outcomes

        return prepare

    def _deliver(self, outcomes: list[_Outcome]) -> None:
        for work, result, outputs in outcomes:
            if self._is_open(work):
                work.result = result.with_classes(work.classes)
                self._visited.pop(work, None)
                self.canvas.show_result(work, outputs)
                shrunk = f", on the image shrunk {result.step:.3g} times" * (result.step > 1)
                self._widget.status.setText(f"Segmented at scale {result.model.scale:g}{shrunk}.")
        self._on_change()
