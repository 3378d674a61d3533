"""What the vessel widget trains on."""

from typing import Any

from napari_pathseg.io.inputs import as_image
from napari_pathseg.metrics.operands import operand
from napari_pathseg.plugin.forms import LayerChoice, PathField
from napari_pathseg.plugin.widgets.base import ToolWidget
from napari_pathseg.plugin.widgets.training import TrainingPanel, so_many
from napari_pathseg.plugin.widgets.vessels.work import Work
from napari_pathseg.vessels.settings import VesselTrainingSettings
from napari_pathseg.vessels.training import train_vessels


class VesselTraining(TrainingPanel):
    """On the open images that have been given a mask, or on two folders."""

    def __init__(self, widget: ToolWidget, model: PathField) -> None:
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
        sources = [each.control for each in (self.mask, self.images, self.masks)]
        super().__init__(widget, model, train_vessels, VesselTrainingSettings, sources)
        self.mask.chosen.connect(self._on_mask_chosen)

    def show(self, work: Work | None, offered: list[Any]) -> None:
        self._work = work
        image = work and work.layer(self._widget.viewer, "image")
        chosen = [mask for own, mask in self._pairs() if own == image]
        self.mask.show([layer for layer in offered if layer != image], chosen)
        self.enable_buttons()

    def examples(self) -> tuple[Any, Any]:
        if self.images.text:
            return self.images.text, self.masks.text
        pairs = self._pairs()
        return [as_image(image) for image, _ in pairs], [operand(m, "mask") for _, m in pairs]

    def state(self) -> tuple[str, str]:
        if self.images.text:
            return "" if self.masks.text else "the folder of masks", ""
        count = len(self._pairs())
        return "" if count else "true vessels for an image, or two folders", so_many(count, "image")

    def _pairs(self) -> list[tuple[Any, Any]]:
        present = {layer.unique_id: layer for layer in self._widget.viewer.layers}
        pairs = [ids for ids in self._masks.items() if present.keys() >= set(ids)]
        return [(present[image], present[mask]) for image, mask in pairs]

    def _on_mask_chosen(self) -> None:
        if image := self._work and self._work.layer(self._widget.viewer, "image"):
            self._masks[image.unique_id] = (self.mask.layers and self.mask.layer.unique_id) or None
        self.enable_buttons()
