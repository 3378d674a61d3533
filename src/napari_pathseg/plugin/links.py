"""Which layers belong together. Layers are never found by name.

Each layer that takes part in a piece of work carries a `Link` in its metadata. The work so
outlives the widget, follows renaming, and forgets a layer as soon as it is deleted. Readers hand
saved state to a widget in the same way.
"""

from collections.abc import Iterable
from dataclasses import dataclass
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

    def __deepcopy__(self, memo: Any) -> "Link":
        # napari deep-copies metadata to duplicate a layer. The duplicate is the user's own.
        return Link(None, "copy")


def links(layer: Any) -> tuple[Link, ...]:
    """A layer may serve several pieces of work, as an image does for two algorithms."""
    found = layer.metadata.get(KEY, ())
    return tuple(each for each in found if isinstance(each, Link) and each.work is not None)


def link(layer: Any, work: Any, role: str, grid: Grid | None = None) -> None:
    unlink(layer, work)
    layer.metadata[KEY] = (*links(layer), Link(work, role, grid))


def unlink(layer: Any, work: Any) -> None:
    layer.metadata[KEY] = tuple(each for each in links(layer) if each.work is not work)


def linked(layers: Iterable[Any], work: Any) -> list[tuple[Any, Link]]:
    """The layers that take part in `work`, from the bottom up."""
    return [(layer, each) for layer in layers for each in links(layer) if each.work is work]
