"""The widget's background jobs: training, applying a model, suggesting and saving."""

import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.loading import load_selftrain_model
from napari_pathseg.plugin import camera, layers
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.script import Attribute, Call
from napari_pathseg.plugin.widgets.base import ToolWidget
from napari_pathseg.plugin.widgets.scope import Scope
from napari_pathseg.plugin.widgets.selftrain.canvas import Canvas
from napari_pathseg.plugin.widgets.selftrain.request import Inputs, Training
from napari_pathseg.plugin.widgets.selftrain.specs import result_specs
from napari_pathseg.plugin.widgets.selftrain.work import Model, Work
from napari_pathseg.plugin.widgets.words import resolution
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.gather import TooFewClassesError
from napari_pathseg.selftrain.result import SelfTrainResult, SelfTrainResults


class _Outcome(NamedTuple):
    work: Work
    result: SelfTrainResult
    outputs: list[LayerSpec]


class Segmenter:
    """Takes snapshots on the GUI thread, works on the worker, and gives each result to its work."""

    def __init__(self, widget: ToolWidget, on_change: Callable[[], None]) -> None:
        self._widget, self._viewer, self._on_change = widget, widget.viewer, on_change
        self.inputs = Inputs(self._viewer)
        self.canvas = Canvas(self._viewer, self.inputs)
        self.scope = Scope(widget, self.inputs.image)
        self.extras: Collection[str] = ()
        #: The latest, trained or opened.
        self.model: Model | None = None
        self._trained_in: Work | None = None
        #: What each work last asked for, whether or not it succeeded.
        self._asked: dict[Work, Training] = {}
        #: What gave each work its result.
        self._shown: dict[Work, Training] = {}
        self._visited: dict[Work, itertools.count[int]] = {}
        #: Those whose layer shows a result that is not finished.
        self._partial: set[Work] = set()
        widget.runner.idle.connect(self._restore)

    def adopt(self, work: Work) -> None:
        """Take up a work. A result from a file stands until the user changes something."""
        if work.reopened:
            self.model, self._trained_in, work.reopened = work.reopened, work, None
            with suppress(InputError):  # The live update will say what is wrong.
                if not work.is_in_view:  # Which is another view now.
                    self._asked[work] = self._shown[work] = self.inputs.training(work)
        self._describe(work)

    def reunite(self, orphan: Work, current: Work) -> Any:
        """Give saved work whose image had moved the image of `current`, and return its layer."""
        image, source = self.inputs.image(current), orphan.result and orphan.result.source
        if source and source.shape != image.shape:
            raise InputError(
                f"These marks were made on an image of shape {source.shape}, not {image.shape}."
            )
        for role in ("image", "channel"):
            chosen = current.layers(self._viewer, role)
            current.assign(self._viewer, role, [])
            orphan.assign(self._viewer, role, chosen)
        if source and source.pixel_size_um and not image.pixel_size_um:
            orphan.options["pixel_size_um"] = source.pixel_size_um
        orphan.reopened = orphan.path = None
        self.inputs.forget(orphan)
        self._asked.pop(orphan, None)
        self.canvas.follow_image(orphan)
        return orphan.layer(self._viewer, "image")

    def train(self, work: Work) -> None:
        self.scope.with_tissue(
            work, lambda: self._train(work, self.inputs.training(work), self._widget.complain)
        )

    def train_if_changed(self, work: Work) -> None:
        """The live update. Many events leave the marks as they were."""

        def complain(error: BaseException) -> None:
            # Half-way through painting is no fault, and one fault needs no second notification.
            if isinstance(error, TooFewClassesError) or str(error) == self._widget.status.text():
                self._widget.status.setText(str(error))
            else:
                self._widget.complain(error)

        def update() -> None:
            try:
                training = self.inputs.training(work)
            except InputError as error:
                self._asked.pop(work, None)
                complain(error)
                return
            if training != self._asked.get(work):
                self._train(work, training, complain)

        if work.base or work.mark_layers(self._viewer):
            self.scope.with_tissue(work, update)

    def _train(
        self, work: Work, training: Training, on_error: Callable[[BaseException], None]
    ) -> None:
        for each in training.works:
            self._asked[each] = training
        code = Attribute(self.inputs.training_call(work, training), "model")

        def done(outcomes: list[_Outcome]) -> None:
            model = outcomes[0].result.model
            if any(each.value not in {own.value for own in work.classes} for each in model.classes):
                work.include(each.value for each in model.classes)
                self.set_classes(work, work.classes)
            for each in training.works:
                if each is not work:
                    self.set_classes(each, work.classes)
                    each.together = True
            self.model, self._trained_in = Model(model, code), work
            self._deliver(outcomes)

        self._fit(work, training, work.classes, done, on_error)

    def _fit(
        self,
        work: Work,
        training: Training,
        classes: Sequence[LabelClass],
        on_done: Callable[[list[_Outcome]], None],
        on_error: Callable[[BaseException], None] | None = None,
    ) -> None:
        prepare = self._preparer(training.works, classes)

        def on_partial(published: list[tuple[SelfTrainResult, LayerSpec]]) -> None:
            result, spec = published[-1]
            own = training.works[training.images.index(result.source.image)]
            if self._is_open(own):
                self._partial.add(own)
                self.canvas.show_partial(own, spec)
                self._widget.status.setText("Segmenting, from the view outwards…")

        def done(outcomes: list[_Outcome]) -> None:
            self._shown.update(dict.fromkeys(filter(self._is_open, training.works), training))
            on_done(outcomes)

        self._widget.start(
            work, lambda: prepare(self.inputs.fit(training)), done, on_error, on_partial
        )

    def _restore(self) -> None:
        """After a cancelled or failed run, show the last result again."""
        while self._partial:
            work = self._partial.pop()
            if work.result and self._is_open(work):
                self.redraw(work)
            else:
                self.canvas.show_result(work, [])

    def open_model(self, work: Work, path: Path) -> None:
        def read() -> Model:
            loading = Call("ps.load", str(path))
            model, alone = load_selftrain_model(path)
            return Model(model, loading if alone else Attribute(loading, "model"))

        def done(model: Model) -> None:
            self.model, self._trained_in = model, None
            self._on_change()
            try:
                self.apply_model(work)
            except InputError as error:
                self._widget.complain(error)

        self._widget.start((work, "open"), read, done)

    def apply_model(self, work: Work) -> None:
        """Make the latest model this work's base, once it has proved to fit the image."""
        if self._trained_in is work and self.inputs.within(work) is not None:
            # It has been applied to a part, and the rest is what remains.
            work.is_in_view = False
            work.assign(self._viewer, "region", [])
            self._on_change()
            self.train(work)
            return
        if self.model is None or self._trained_in is work:
            raise InputError("Choose another image to apply this model to, or open a saved model.")
        self.scope.with_tissue(work, functools.partial(self._apply, work, self.model))

    def _apply(self, work: Work, model: Model) -> None:
        known = self._trained_in.classes if self._trained_in else model.model.classes
        classes = work.classes_with(known, self.inputs.marks(work))
        training = self.inputs.training(work, model)

        def done(outcomes: list[_Outcome]) -> None:
            self._asked[work], work.base = training, model
            self.set_classes(work, classes)
            self._deliver(outcomes)

        self._widget.status.setText("Applying the model…")
        self._fit(work, training, classes, done)

    def redraw(self, work: Work) -> None:
        """Show the last result again, with the extra layers that are now asked for."""
        if (result := work.result) and self._is_open(work):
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

        def write(path: Path) -> None:
            results = self.inputs.fit(training)
            named = tuple(result.with_classes(classes) for result in results)
            (SelfTrainResults(named) if len(named) > 1 else named[0]).save(path)

        self._widget.start_saving(path, write)

    def export(self, work: Work, path: Path) -> None:
        """The result of the marks and region as they are now, even if its update was cancelled."""
        training, classes, shown = self.inputs.training(work), work.classes, work.result
        is_current = self._shown.get(work) == training

        def write(path: Path) -> None:
            result = shown if is_current else self.inputs.fit(training)[training.works.index(work)]
            assert result
            result.with_classes(classes).export(path)

        self._widget.start_saving(path, write)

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
        for work in [work for work in self._asked if not self._is_open(work)]:
            self.inputs.forget(work)
            self._widget.runner.cancel(work)
            del self._asked[work]
            self._visited.pop(work, None)
            self._shown.pop(work, None)

    def _open_works(self) -> list[Work]:
        found = (Work.of(layer, "image") for layer in layers.of_kind(self._viewer, "Image"))
        return [work for work in found if work]

    def _is_open(self, work: Work) -> bool:
        return work.layer(self._viewer, "image") is not None

    def _preparer(
        self, works: Sequence[Work], classes: Sequence[LabelClass]
    ) -> Callable[[Sequence[SelfTrainResult]], list[_Outcome]]:
        """A function for the worker that computes all that showing these works' results needs."""
        names, extras = [self.canvas.name(work) for work in works], self.extras
        images = [work.layer(self._viewer, "image") for work in works]
        centres = [camera.in_view(self._viewer, image).mean(axis=0) for image in images]

        def prepare(results: Sequence[SelfTrainResult]) -> list[_Outcome]:
            outcomes = []
            for work, name, centre, plain in zip(works, names, centres, results, strict=True):
                result = plain.with_classes(classes)
                outcomes.append(_Outcome(work, result, result_specs(result, name, extras, centre)))
                _ = result.areas  # Counted here, off the GUI thread.
            return outcomes

        return prepare

    def _deliver(self, outcomes: list[_Outcome]) -> None:
        for work, result, outputs in outcomes:
            if self._is_open(work):
                work.result = result.with_classes(work.classes)
                self._visited.pop(work, None)
                self._partial.discard(work)
                self.canvas.show_result(work, outputs)
                self._describe(work)
        self._on_change()

    def _describe(self, work: Work) -> None:
        text = "Choose a class and paint a stroke of it, for at least two classes."
        if result := work.result:
            text = f"Segmented at scale {result.model.scale:g}"
            text += f"{resolution(result.step, result.source.pixel_size_um)}."
        self._widget.status.setText(text)
