"""A snapshot of the viewer's inputs, which a worker thread can train from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.io.inputs import as_image
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.selftrain.work import Work, work_of
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.marks import Marks, as_marks
from napari_pathseg.selftrain.result import SelfTrainResults
from napari_pathseg.selftrain.settings import SelfTrainSettings
from napari_pathseg.selftrain.trainer import SelfTrainer

_OF_ONE_IMAGE = ("channel_axis", "pixel_size_um")


@dataclass(frozen=True)
class Training:
    """All that decides a fit. Two equal ones give the same result."""

    works: tuple[Work, ...]
    images: tuple[Image, ...]
    marks: tuple[Marks, ...]
    region: Region | None
    settings: SelfTrainSettings


class Inputs:
    """Reads the layers of each `Work`, and keeps what is costly to make again.

    `fit` belongs to the worker thread, and everything else to the GUI thread.
    """

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._images: dict[Work, tuple[Any, Image]] = {}
        self._trainer: tuple[Any, SelfTrainer] | None = None

    def forget(self) -> None:
        """An image has changed, moved or gone."""
        self._images.clear()
        self._trainer = None

    def image(self, work: Work) -> Image:
        sources, keywords = self._sources(work), _image_keywords(work)
        if not sources:
            raise InputError("The image has been deleted. Choose another.")
        key = [layer.unique_id for layer in sources], keywords
        if work not in self._images or self._images[work][0] != key:
            source = sources if len(sources) > 1 else sources[0]
            self._images[work] = key, as_image(source, **keywords)
        return self._images[work][1]

    def marks(self, work: Work) -> Marks:
        return as_marks(work.mark_layers(self._viewer), self.image(work))

    def region(self, work: Work) -> Region:
        return Region.of(self._region_layer(work), self.image(work))

    def training(self, work: Work) -> Training:
        works = self._partners(work)
        if len(works) > 1 and any(self._region_layer(each) is not None for each in works):
            raise InputError("A region is for one image. Unset it to learn from several.")
        region = self.region(works[0])
        options = {k: v for k, v in work.options.items() if k not in _OF_ONE_IMAGE}
        step = Grid.fitting(region.window, tiling.ONE_PIECE).step
        if step > 1 and not options.keys() & {"resolution_um", "downsample"}:
            options["downsample"] = step
        return Training(
            tuple(works),
            tuple(map(self.image, works)),
            tuple(map(self.marks, works)),
            region if len(works) == 1 else None,
            SelfTrainSettings(**options),
        )

    def fit(self, training: Training) -> SelfTrainResults:
        key = training.images, training.region, training.settings.of_image()
        kept = self._trainer
        if kept is None or kept[0] != key:
            trainer = SelfTrainer(training.images, region=training.region, **key[2].changed())
            kept = self._trainer = key, trainer
        results: SelfTrainResults = kept[1].fit(training.marks, **training.settings.changed())
        return results

    def training_call(self, work: Work, training: Training) -> Call:
        """The console's way to get what `fit` gives."""
        works = training.works
        images = [self._image_code(each) for each in works]
        scribbles = [_one_or_list(each.mark_layers(self._viewer)) for each in works]
        keywords = training.settings.changed() | self._region_keyword(work)
        marked = {value for marks in training.marks for value in np.unique(marks.values).tolist()}
        classes = [each for each in work.classes if each.value in marked]
        if any(each.name != LabelClass.default(each.value).name for each in classes):
            keywords["class_names"] = {each.value: each.name for each in classes}
        if ignored := [each.value for each in classes if each.ignored]:
            keywords["ignore"] = ignored
        return Call("ps.self_train", _one_or_list(images), _one_or_list(scribbles), **keywords)

    def prediction(self, work: Work, model: tuple[Call, str]) -> tuple[dict[str, Any], Call]:
        """The arguments of ``predict`` on this work's image, and the console's call."""
        options = {k: v for k, v in work.options.items() if k in ("resolution_um", "downsample")}
        call = Call(model, self._image_code(work), **options, **self._region_keyword(work))
        return {"image": self.image(work), "region": self.region(work), **options}, call

    def _partners(self, work: Work) -> list[Work]:
        if not work.together:
            return [work]
        others = [work_of(layer, "image") for layer in layers.of_kind(self._viewer, "Image")]
        return [
            each
            for each in others
            if each is work or (each and each.mark_layers(self._viewer) and len(self.marks(each)))
        ]

    def _sources(self, work: Work) -> list[Any]:
        return work.layers(self._viewer, "image") + work.layers(self._viewer, "channel")

    def _region_layer(self, work: Work) -> Any:
        layer = work.layer(self._viewer, "region")
        return layer if layer is not None and layer.nshapes else None

    def _region_keyword(self, work: Work) -> dict[str, Any]:
        layer = self._region_layer(work)
        return {} if layer is None else {"region": layer}

    def _image_code(self, work: Work) -> Any:
        sources, keywords = self._sources(work), _image_keywords(work)
        if len(sources) == 1 and not keywords:
            return sources[0]
        return Call("ps.as_image", _one_or_list(sources), **keywords)


def _image_keywords(work: Work) -> dict[str, Any]:
    return {key: value for key, value in work.options.items() if key in _OF_ONE_IMAGE}


def _one_or_list(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items
