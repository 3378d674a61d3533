"""The state of self-training on one image."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from napari_pathseg.core.settings import ImageSettings, specs
from napari_pathseg.plugin import links
from napari_pathseg.plugin.script import Call
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.result import SelfTrainResult

#: The roles of the layers that the user fills, as opposed to those that show a result.
INPUT_ROLES = ("image", "channel", "strokes", "clicks", "region")


@dataclass(eq=False)
class Work:
    """Classes, settings and the last result. Its layers are those that link to it."""

    classes: tuple[LabelClass, ...] = (LabelClass.default(1), LabelClass.default(2))
    #: The settings that differ from their defaults.
    options: dict[str, Any] = field(default_factory=dict)
    #: Whether the other marked images train the model too.
    together: bool = False
    result: SelfTrainResult | None = None
    #: How to repeat the result, if it came from applying a model and not from these marks.
    applied: Call | None = None
    #: How to load the file that this came from, until a widget has taken it up.
    reopened: Call | None = None

    def for_another_image(self) -> "Work":
        """The same classes and method. How to read an image is that image's own business."""
        own = {spec.name for spec in specs(ImageSettings)}
        options = {key: value for key, value in self.options.items() if key not in own}
        return Work(self.classes, options, self.together)

    def layers(self, viewer: Any, role: str) -> list[Any]:
        return [layer for layer, link in links.linked(viewer.layers, self) if link.role == role]

    def layer(self, viewer: Any, role: str) -> Any:
        return next(iter(self.layers(viewer, role)), None)

    def mark_layers(self, viewer: Any) -> list[Any]:
        return self.layers(viewer, "strokes") + self.layers(viewer, "clicks")

    def assign(self, viewer: Any, role: str, chosen: Iterable[Any]) -> None:
        """Make the `chosen` layers, and no others, play `role`."""
        chosen, current = list(chosen), self.layers(viewer, role)
        for layer in current:
            if layer not in chosen:
                links.unlink(layer, self)
        for layer in chosen:
            if layer not in current:
                links.link(layer, self, role)

    def include(self, values: Iterable[int]) -> None:
        """Add a class for each value that has none."""
        new = set(values) - {each.value for each in self.classes}
        classes = [*self.classes, *map(LabelClass.default, new)]
        self.classes = tuple(sorted(classes, key=lambda each: each.value))


def work_of(layer: Any, role: str) -> Work | None:
    """The self-training work in which `layer` plays `role`."""
    found = [link for link in links.links(layer) if isinstance(link.work, Work)]
    return next((link.work for link in found if link.role == role), None)


def is_output(layer: Any) -> bool:
    return any(link.role not in INPUT_ROLES for link in links.links(layer))
