"""Which layers belong together. Layers are never found by name.

Each layer that takes part in a piece of work carries a `Link` in its metadata. The work so
outlives the widget, follows renaming, and forgets a layer as soon as it is deleted. Readers hand
saved state to a widget in the same way.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.source import Source

KEY = "napari-pathseg"
#: The roles of the layers that the user fills, as opposed to those that show a result.
INPUT_ROLES = ("image", "channel", "strokes", "clicks", "region")


@dataclass(frozen=True, eq=False)
class Link:
    """A layer's part in some work."""

    work: Any
    role: str
    #: For a layer that the plugin placed, its grid on the image, so that it can move with it.
    grid: Grid | None = None

    #: The layer that it was made for. A reader cannot know that, so the first one seen claims it.
    owner: list[Any] = field(default_factory=list)

    def __deepcopy__(self, memo: Any) -> "Link":
        # Otherwise duplicating a layer would copy the whole work, results and all.
        return Link(None, "copy")


def links(layer: Any) -> tuple[Link, ...]:
    """A layer may serve several pieces of work, as an image does for two algorithms.

    napari copies the metadata to duplicate, project or split a layer. The copy is the user's own.
    """
    found = [each for each in layer.metadata.get(KEY, ()) if isinstance(each, Link)]
    own = layer.unique_id if found else None
    for each in found:
        each.owner[:] = each.owner or [own]
    return tuple(each for each in found if each.work is not None and each.owner == [own])


def link(layer: Any, work: Any, role: str, grid: Grid | None = None) -> None:
    unlink(layer, work)
    layer.metadata[KEY] = (*links(layer), Link(work, role, grid, [layer.unique_id]))


def unlink(layer: Any, work: Any) -> None:
    layer.metadata[KEY] = tuple(each for each in links(layer) if each.work is not work)


def linked(layers: Iterable[Any], work: Any) -> list[tuple[Any, Link]]:
    """The layers that take part in `work`, from the bottom up."""
    return [(layer, each) for layer in layers for each in links(layer) if each.work is work]


def is_output(layer: Any) -> bool:
    return any(each.role not in INPUT_ROLES for each in links(layer))


class Work:
    """Base of an algorithm's state on one image. Its layers are those that link to it."""

    @classmethod
    def of(cls, layer: Any, role: str) -> Self | None:
        """The work of this kind in which `layer` plays `role`."""
        found = (each.work for each in links(layer) if each.role == role)
        return next((work for work in found if isinstance(work, cls)), None)

    def layers(self, viewer: Any, role: str) -> list[Any]:
        return [layer for layer, each in linked(viewer.layers, self) if each.role == role]

    def layer(self, viewer: Any, role: str) -> Any:
        return next(iter(self.layers(viewer, role)), None)

    def sources(self, viewer: Any) -> list[Any]:
        """The image's layer, and those of its other channels."""
        return self.layers(viewer, "image") + self.layers(viewer, "channel")

    def assign(self, viewer: Any, role: str, chosen: Iterable[Any]) -> None:
        """Make the `chosen` layers, and no others, play `role`."""
        chosen, current = list(chosen), self.layers(viewer, role)
        for layer in current:
            if layer not in chosen:
                unlink(layer, self)
        for layer in chosen:
            if layer not in current:
                link(layer, self, role)

    def class_names(self) -> dict[int, str]:
        """For the values in its Labels layers, if they have names."""
        return {}

    def name(self, viewer: Any) -> str:
        image = self.layer(viewer, "image")
        return "Image" if image is None else str(image.name)

    def placement_of(self, viewer: Any, source: Source, channel_axis: int | None) -> Placement:
        """Where the image lies now or, if it has gone, where a result's `source` lay."""
        image = self.layer(viewer, "image")
        now = image and as_image(image, channel_axis=channel_axis).placement
        return now or source.placed
