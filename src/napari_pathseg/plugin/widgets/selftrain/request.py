"""A snapshot of the viewer's inputs, which a worker thread can train from."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.glass import is_whole_slide
from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.core.view import usual_step, working_step
from napari_pathseg.io.inputs import as_image
from napari_pathseg.plugin import layers
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.widgets.selftrain.work import Model, Work
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.model import SelfTrainModel
from napari_pathseg.selftrain.result import SelfTrainResults
from napari_pathseg.selftrain.scribbles import LayerMarks
from napari_pathseg.selftrain.settings import SelfTrainSettings
from napari_pathseg.selftrain.trainer import SelfTrainer

_OF_ONE_IMAGE = ("channel_axis", "pixel_size_um")


@dataclass(frozen=True)
class Training:
    """All that decides a fit. Two equal ones give the same result."""

    works: tuple[Work, ...]
    images: tuple[Image, ...]
    marks: tuple[list[LayerMarks], ...]
    region: Region | None
    #: The part to segment, if not all of the region.
    within: Region | None
    tissues: tuple[TissueMask | bool, ...]
    settings: SelfTrainSettings
    base: SelfTrainModel | None


class Inputs:
    """Reads the layers of each `Work`, and keeps what is costly to make again.

    `fit` belongs to the worker thread, and everything else to the GUI thread.
    """

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._images: dict[Work, tuple[Any, Image]] = {}
        self._trainer: tuple[Any, SelfTrainer] | None = None
        self._fitted: tuple[Training, SelfTrainResults] | None = None

    def forget(self, work: Work) -> None:
        """This work's image has changed, moved or gone."""
        self._images.pop(work, None)
        self._trainer = self._fitted = None

    def image(self, work: Work) -> Image:
        sources, keywords = work.sources(self._viewer), _image_keywords(work)
        if not sources:
            raise InputError("The image has been deleted. Choose another.")
        key = [layer.unique_id for layer in sources], keywords
        if work not in self._images or self._images[work][0] != key:
            source = sources if len(sources) > 1 else sources[0]
            image = as_image(source, **keywords)
            if work.path and not image.path:
                image = dataclasses.replace(image, path=work.path)
            self._images[work] = key, image
        return self._images[work][1]

    def marks(self, work: Work) -> list[LayerMarks]:
        found = map(LayerMarks.of, work.mark_layers(self._viewer))
        return [marks for marks in found if len(marks.values)]

    def region(self, work: Work) -> Region:
        """Where to learn. On a slide all the marks teach, and shapes limit only the result."""
        image = self.image(work)
        return Region.of(None if is_whole_slide(image) else work.shapes(self._viewer), image)

    def within(self, work: Work) -> Any:
        """For the keyword ``within``."""
        is_slide = is_whole_slide(self.image(work))
        return work.region(self._viewer) if is_slide else work.box_in_view(self._viewer)

    def step(self, work: Work) -> float:
        """Full-resolution pixels to a working one, as the settings now stand."""
        image = self.image(work)
        if work.base:
            return work.base.model.imaging.step_for(image, SelfTrainSettings(**work.options))
        usual = usual_step(image, self.region(work), tiling.ONE_PIECE)
        return working_step(image, SelfTrainSettings(**work.options), step=usual)

    def training(self, work: Work, base: Model | None = None) -> Training:
        """What a fit would take now; with `base`, if that were the applied model."""
        base = base or work.base
        marks = self._partners(work)
        works = list(marks)
        if len(works) > 1 and any(each.region(self._viewer) is not None for each in works):
            raise InputError("A region is for one image. Unset it to learn from several.")
        region, within = self.region(works[0]), self.within(work)
        options = {k: v for k, v in work.options.items() if k not in _OF_ONE_IMAGE}
        step = usual_step(self.image(works[0]), region, tiling.ONE_PIECE)
        if step > 1 and not base and not options.keys() & {"resolution_um", "downsample"}:
            options["downsample"] = step
        return Training(
            tuple(works),
            tuple(map(self.image, works)),
            tuple(marks.values()),
            region if len(works) == 1 else None,
            None if within is None else Region.of(within, self.image(work)),
            tuple(each.tissue(self._viewer, self.image(each)) for each in works),
            SelfTrainSettings(**options),
            base and base.model,
        )

    def fit(self, training: Training) -> SelfTrainResults:
        """The last results are kept, since a slide's hold the tiles that have been computed."""
        if (fitted := self._fitted) and fitted[0] == training:
            return fitted[1]
        reading, kept = training.settings.of_image(), self._trainer
        given: dict[str, Any]
        given = {"region": training.region, "tissue": training.tissues, "base": training.base}
        if kept is None or kept[0] != (training.images, given, reading):
            trainer = SelfTrainer(training.images, **given | reading.changed())
            kept = self._trainer = (training.images, given, reading), trainer
        options = training.settings.changed()
        results: SelfTrainResults = kept[1].fit(training.marks, within=training.within, **options)
        self._fitted = training, results
        return results

    def training_call(self, work: Work, training: Training) -> Call:
        """The console's way to get what `fit` gives."""
        works = training.works
        images = [self._image_code(each) for each in works]
        scribbles = [_one_or_list(each.mark_layers(self._viewer)) for each in works]
        keywords = training.settings.changed()
        if training.within:
            keywords["within"] = self.within(work)
        elif (shapes := work.shapes(self._viewer)) is not None:
            keywords["region"] = shapes
        if any(each is not True for each in training.tissues):
            codes = zip(works, training.tissues, images, strict=True)
            tissues = [each.tissue_code(self._viewer, used, code) for each, used, code in codes]
            keywords["tissue"] = _one_or_list(tissues)
        if work.base:
            keywords["base"] = work.base.code
        if any(each != LabelClass.default(each.value) for each in work.classes):
            keywords["class_names"] = {each.value: each.name for each in work.classes}
            if (ignored := [each.value for each in work.classes if each.ignored]) or work.base:
                keywords["ignore"] = ignored
        return Call("ps.self_train", _one_or_list(images), _one_or_list(scribbles), **keywords)

    def _partners(self, work: Work) -> dict[Work, list[LayerMarks]]:
        """The marks of this work and of those that train with it, oldest first."""
        images = layers.of_kind(self._viewer, "Image") if work.together else []
        others = [Work.of(layer, "image") for layer in images]
        works = sorted({work, *filter(None, others)}, key=lambda each: each.number)
        marks = {each: self.marks(each) for each in works}
        return {w: own for w, own in marks.items() if w is work or own}

    def _image_code(self, work: Work) -> Any:
        sources, keywords = work.sources(self._viewer), _image_keywords(work)
        if len(sources) == 1 and not keywords:
            return sources[0]
        return Call("ps.as_image", _one_or_list(sources), **keywords)


def _image_keywords(work: Work) -> dict[str, Any]:
    return {key: value for key, value in work.options.items() if key in _OF_ONE_IMAGE}


def _one_or_list(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items
