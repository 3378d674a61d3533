"""What the mitosis widget trains on."""

from typing import Any

from napari_pathseg.mitosis.result import MitosisResult
from napari_pathseg.mitosis.settings import MitosisTrainingSettings
from napari_pathseg.mitosis.training import train_mitosis
from napari_pathseg.plugin import links
from napari_pathseg.plugin.forms import PathField
from napari_pathseg.plugin.widgets.base import ToolWidget
from napari_pathseg.plugin.widgets.mitosis.work import Work
from napari_pathseg.plugin.widgets.training import TrainingPanel, so_many


class MitosisTraining(TrainingPanel):
    """On the reviews of all the open images, or on a folder."""

    def __init__(self, widget: ToolWidget, model: PathField) -> None:
        self.images = PathField(
            "Examples", "A folder of saved reviews, or of fields.", empty="the open reviews"
        )
        self.points = PathField(
            "with points in", "The fields' label files, paired by name.", empty="the same folder"
        )
        sources = [self.images.control, self.points.control]
        super().__init__(widget, model, train_mitosis, MitosisTrainingSettings, sources)

    def examples(self) -> tuple[Any, Any]:
        if self.images.text:
            return self.images.text, self.points.text or None
        return self._reviews(), None

    def state(self) -> tuple[str, str]:
        if self.images.text:
            return "", ""
        reviews = so_many(len(self._reviews()), "review")
        return "" if reviews else "reviewed cells, or a folder", reviews

    def _reviews(self) -> list[MitosisResult]:
        found = (link.work for layer in self._widget.viewer.layers for link in links.links(layer))
        works = dict.fromkeys(work for work in found if isinstance(work, Work))
        return [work.result for work in works if work.result and len(work.result.review)]
