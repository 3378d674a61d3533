"""The part of a widget that trains a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import Settings
from napari_pathseg.nn.checkpoints import checkpoint_of, discard_checkpoints, train_to_file
from napari_pathseg.nn.weights import SUFFIX
from napari_pathseg.plugin.forms import PathField, SettingsForm, button
from napari_pathseg.plugin.loss_plot import LossPlot
from napari_pathseg.plugin.widgets.base import ToolWidget, row


class TrainingPanel:
    """Trains from the model in the `model` field, and puts the new one there.

    A subclass has the `sources` controls, and says what examples they give.
    """

    def __init__(
        self,
        widget: ToolWidget,
        model: PathField,
        train: Callable[..., Any],
        settings: type[Settings],
        sources: Sequence[Any],
    ) -> None:
        self._widget, self._model, self._train = widget, model, train
        # Its own, so that saving and measuring need not wait for a training.
        self._runner = widget.new_runner()
        self.out = PathField("Save model as", "The file to write.", f"*{SUFFIX}", is_new=True)
        self.settings = SettingsForm(settings)
        self.train_button = button("Train", "Train, then use the new model.", self.train)
        self.discard_button = button("Discard", "Delete the unfinished training.", self.discard)
        self.plot = LossPlot()
        self.plot.hide()
        controls = [*sources, self.out.control, *self.settings.controls.values()]
        self.section = widget.folded(controls, "Train on your own images…")
        self.section.addWidget(row(self.train_button, self.discard_button))
        self.section.addWidget(self.plot)
        widget.form.addWidget(self.section)
        for control in [*sources, self.out.control]:
            control.changed.connect(self.enable_buttons)
        self._runner.idle.connect(self.enable_buttons)

    def examples(self) -> tuple[Any, Any]:
        """The first two arguments of the training function."""
        raise NotImplementedError

    def state(self) -> tuple[str, str]:
        """What the examples still need, and what they are, as in "2 images", if anything."""
        raise NotImplementedError

    def train(self) -> None:
        widget, path = self._widget, self._path()
        if path.exists() and not widget.confirm(f"{path.name} exists. Replace it?"):
            return
        try:
            examples = self.examples()
        except InputError as error:
            widget.complain(error)
            return
        options = self.settings.keywords()
        if self._model.text and not options.get("from_scratch"):
            options["model"] = self._model.text
        losses = self.plot.losses = []
        options["on_loss"] = lambda _, loss: losses.append(loss)

        def done(model: Any) -> None:
            self._model.text = str(path)
            widget.status.setText(f"Saved {path.name}. Run now uses it.")

        self.plot.show()
        widget.status.setText("Training. Cancel keeps the progress, to resume later.")
        self._runner.submit(
            "train",
            lambda: train_to_file(self._train, path, *examples, **options),
            done,
            widget.complain,
        )
        self.enable_buttons()

    def discard(self) -> None:
        if self._widget.confirm("Delete the unfinished training?"):
            discard_checkpoints(self._path())
            self.enable_buttons()

    def enable_buttons(self) -> None:
        is_busy, (lacking, examples) = self._runner.busy, self.state()
        is_stopped = bool(self.out.text) and not is_busy and checkpoint_of(self._path()).exists()
        needs = "the training to end" if is_busy else lacking
        self._widget.enable(
            self.train_button, needs or ("" if self.out.text else "a name to save the model as")
        )
        verb = "Resume" if is_stopped else "Train"
        self.train_button.text = f"{verb} on {examples}" if examples else verb
        self._widget.enable(self.discard_button, "" if is_stopped else "a stopped training")

    def _path(self) -> Path:
        return Path(self.out.text.removesuffix(SUFFIX) + SUFFIX).expanduser()


def so_many(number: int, noun: str) -> str:
    """Such as "2 images", or empty for none."""
    return f"{number} {noun}{'s' * (number > 1)}" if number else ""
