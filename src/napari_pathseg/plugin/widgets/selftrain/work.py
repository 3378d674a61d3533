"""The state of self-training on one image."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import ImageSettings, specs
from napari_pathseg.plugin.script import Attribute, Call
from napari_pathseg.plugin.tissue import ScopedWork
from napari_pathseg.plugin.widgets.selftrain.history import History
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.model import SelfTrainModel
from napari_pathseg.selftrain.result import SelfTrainResult
from napari_pathseg.selftrain.scribbles import LayerMarks


class Model(NamedTuple):
    """A model, and the console's way to get it."""

    model: SelfTrainModel
    code: Call | Attribute


@dataclass(eq=False)
class Work(ScopedWork):
    """Classes, settings and the last result. Its layers are those that link to it."""

    classes: tuple[LabelClass, ...] = (LabelClass.default(1), LabelClass.default(2))
    #: The settings that differ from their defaults.
    options: dict[str, Any] = field(default_factory=dict)
    #: Whether the other marked images train the model too.
    together: bool = False
    result: SelfTrainResult | None = None
    #: The model that was applied to this image. The marks add to it.
    base: Model | None = None
    #: The model of the file that this came from, until a widget has taken the work up.
    reopened: Model | None = None
    #: The image's file, where napari does not know it because a saved file named it.
    path: Path | None = None
    history: History = field(default_factory=History)
    #: In order of creation, which unlike the order of layers does not change.
    number: int = field(default_factory=itertools.count().__next__)

    def for_another_image(self) -> "Work":
        """The same classes and method. How to read an image is that image's own business."""
        own = {spec.name for spec in specs(ImageSettings)}
        options = {key: value for key, value in self.options.items() if key not in own}
        return Work(self.classes, options, self.together)

    def class_names(self) -> dict[int, str]:
        return {each.value: each.name for each in self.classes}

    def mark_layers(self, viewer: Any) -> list[Any]:
        return self.layers(viewer, "strokes") + self.layers(viewer, "clicks")

    def include(self, values: Iterable[int]) -> None:
        """Add a class for each value that has none."""
        new = set(values) - {each.value for each in self.classes}
        classes = [*self.classes, *map(LabelClass.default, new)]
        self.classes = tuple(sorted(classes, key=lambda each: each.value))

    def classes_with(
        self, known: Iterable[LabelClass], marks: Iterable[LayerMarks]
    ) -> tuple[LabelClass, ...]:
        """A model's classes, and those that this image's marks add. Their names must agree."""
        classes = {each.value: each for each in known}
        marked = {value for own in marks for value in np.unique(own.values).tolist()}
        for own in (each for each in self.classes if each.value in marked):
            theirs, unnamed = classes.setdefault(own.value, own), LabelClass.default(own.value).name
            if theirs.name == unnamed:
                classes[own.value] = own
            elif own.name not in (theirs.name, unnamed):
                raise InputError(
                    f"Class {own.value} is {own.name!r} in this image's marks but {theirs.name!r} "
                    "in the model. Rename it, or set Strokes to a new layer, then apply the model."
                )
        return tuple(classes[value] for value in sorted(classes))
