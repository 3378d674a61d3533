"""The part of the vessel widget that trains a model."""

from pathlib import Path
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.inputs import as_image
from napari_pathseg.metrics.operands import operand
from napari_pathseg.nn.weights import SUFFIX
from napari_pathseg.plugin.forms import LayerChoice, PathField, SettingsForm, button
from napari_pathseg.plugin.loss_plot import LossPlot
from napari_pathseg.plugin.widgets.base import ToolWidget, row
from napari_pathseg.plugin.widgets.vessels.work import Work
from napari_pathseg.vessels.settings import VesselTrainingSettings
from napari_pathseg.vessels.training import checkpoint_of, train_to_file


class TrainingPanel:
    """Trains from the model in the `model` field, and puts the new one there."""

    def __init__(self, widget: ToolWidget, model: PathField) -> None:
        self._widget, self._model = widget, model
        # Its own, so that saving and measuring need not wait for a training.
        self._runner = widget.new_runner()
        self._work: Work | None = None
        #: The mask layer of each image, by their identifiers.
        self._masks: dict[Any, Any] = {}
        self.mask = LayerChoice(
            "True vessels",
            "The full mask of the image above. Every open image that has one is trained on.",
            empty="none",
        )
        self.images = PathField("Or images in", "A folder or pattern, in place of the layers.")
        self.masks = PathField("with masks in", "Their masks, paired by name.")
        self.out = PathField("Save model as", "The file to write.", f"*{SUFFIX}", is_new=True)
        self.settings = SettingsForm(VesselTrainingSettings)
        self.train_button = button("Train", "Train, then use the new model.", self.train)
        self.discard_button = button("Discard", "Delete the unfinished training.", self.discard)
        self.plot = LossPlot()
        self.plot.hide()
        paths = [field.control for field in (self.images, self.masks, self.out)]
        controls = [self.mask.control, *paths, *self.settings.controls.values()]
        self.section = widget.folded(controls, "Train on your own images…")
        self.section.addWidget(row(self.train_button, self.discard_button))
        self.section.addWidget(self.plot)
        widget.form.addWidget(self.section)
        self.mask.chosen.connect(self._on_mask_chosen)
        for control in paths:
            control.changed.connect(self._enable_buttons)
        self._runner.idle.connect(self._enable_buttons)

    def show(self, work: Work | None, offered: list[Any]) -> None:
        self._work = work
        image = work and work.layer(self._widget.viewer, "image")
        chosen = [mask for own, mask in self._pairs() if own == image]
        self.mask.show([layer for layer in offered if layer != image], chosen)
        self._enable_buttons()

    def train(self) -> None:
        widget, path = self._widget, self._path()
        if path.exists() and not widget.confirm(f"{path.name} exists. Replace it?"):
            return
        try:
            images, masks = self._inputs()
        except InputError as error:
            widget.complain(error)
            return
        options = self.settings.keywords()
        if self._model.text and not options.get("from_scratch"):
            options["model"] = self._model.text
        losses = self.plot.losses = []

        def work() -> Any:
            return train_to_file(
                path, images, masks, on_loss=lambda _, loss: losses.append(loss), **options
            )

        def done(model: Any) -> None:
            self._model.text = str(path)
            widget.status.setText(f"Saved {path.name}. Run now uses it.")

        self.plot.show()
        widget.status.setText("Training. Cancel keeps the progress, to resume later.")
        self._runner.submit("train", work, done, widget.complain)
        self._enable_buttons()

    def discard(self) -> None:
        if self._widget.confirm("Delete the unfinished training?"):
            checkpoint_of(self._path()).unlink(missing_ok=True)
            self._enable_buttons()

    def _inputs(self) -> tuple[Any, Any]:
        if self.images.text:
            return self.images.text, self.masks.text
        pairs = self._pairs()
        return [as_image(image) for image, _ in pairs], [operand(m, "mask") for _, m in pairs]

    def _pairs(self) -> list[tuple[Any, Any]]:
        present = {layer.unique_id: layer for layer in self._widget.viewer.layers}
        pairs = [ids for ids in self._masks.items() if present.keys() >= set(ids)]
        return [(present[image], present[mask]) for image, mask in pairs]

    def _path(self) -> Path:
        return Path(self.out.text.removesuffix(SUFFIX) + SUFFIX).expanduser()

    def _on_mask_chosen(self) -> None:
        if image := self._work and self._work.layer(self._widget.viewer, "image"):
            self._masks[image.unique_id] = (self.mask.layers and self.mask.layer.unique_id) or None
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        is_unfinished = bool(self.out.text) and checkpoint_of(self._path()).exists()
        count = 0 if self.images.text else len(self._pairs())
        needs = {
            "the training to end": self._runner.busy,
            "true vessels for an image, or two folders": not (self.images.text or count),
            "the folder of masks": self.images.text and not self.masks.text,
            "a name to save the model as": not self.out.text,
        }
        self._widget.enable(self.train_button, next((text for text in needs if needs[text]), ""))
        verb = "Resume" if is_unfinished and not self._runner.busy else "Train"
        self.train_button.text = f"{verb} on {count} image{'s' * (count > 1)}" if count else verb
        can_discard = is_unfinished and not self._runner.busy
        self._widget.enable(self.discard_button, "" if can_discard else "a stopped training")
