"""Putting a file's marks on their image, whichever of the two is opened first."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from napari_pathseg.core.placement import Placement
from napari_pathseg.plugin.layers import LayerSpec, input_images, place

_WAITING = "napari-pathseg waits for an image"


def on_image(viewer: Any, specs: Sequence[LayerSpec]) -> list[Any]:
    """As napari's layer data. Marks are in pixels, so they lie like the topmost image."""
    images = input_images(viewer)
    placement = _in_plane(images[-1]) if images else Placement.plain(2)
    found = [spec.layer_data(placement) for spec in specs]
    if viewer and not images:
        for _, keywords, _ in found:
            keywords["metadata"] = {_WAITING: True}
        viewer.layers.events.inserted.connect(_on_inserted)
    return found


def _on_inserted(event: Any) -> None:
    layers = event.source
    if images := input_images(SimpleNamespace(layers=layers)):
        for layer in layers:
            if layer.metadata.pop(_WAITING, False):
                place(layer, _in_plane(images[-1]))
        layers.events.inserted.disconnect(_on_inserted)


def _in_plane(image: Any) -> Placement:
    return Placement.of(image).of_axes([-2, -1])
