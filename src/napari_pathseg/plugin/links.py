"""Which layers belong together. Layers are never found by name.

Each layer that takes part in a piece of work carries a `Link` in its metadata. The work so
outlives the widget, follows renaming, and forgets a layer as soon as it is deleted. Readers hand
saved state to a widget in the same way.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from napari_pathseg.core.grid import Grid

KEY = "napari-pathseg"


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
