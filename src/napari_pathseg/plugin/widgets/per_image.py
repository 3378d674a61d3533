"""Widgets that keep a piece of work for each open image, and show one at a time."""

from typing import Any, Generic, TypeVar

from napari_pathseg.core.errors import InputError
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.forms import LayerChoice
from napari_pathseg.plugin.widgets.base import ToolWidget

_Work = TypeVar("_Work", bound=links.Work)


class PerImageWidget(ToolWidget, Generic[_Work]):
    """Saved work whose image has gone is known by its layer with the role `main_role`."""

    def __init__(self, viewer: Any, kind: type[_Work], main_role: str, tooltip: str) -> None:
        super().__init__(viewer)
        self.work: _Work | None = None
        self._kind, self._main_role = kind, main_role
        self.image_choice = LayerChoice("Image", tooltip)
        self.image_choice.chosen.connect(self._on_image_picked)

    def take_up(self, work: _Work | None) -> None:
        """Show `work`, which may be the present one, and make it `self.work`."""
        raise NotImplementedError

    def on_image_moved(self, event: Any) -> None:
        raise NotImplementedError

    @property
    def current(self) -> _Work:
        if self.work is None:
            raise InputError("There is no image. Open one first.")
        return self.work

    def on_layers(self, new: list[Any]) -> None:
        images = layers.input_images(self.viewer)
        for layer in new:
            for name in layers.PLACEMENT_EVENTS if layer in images else ():
                self.listen(layer.events[name], self.on_image_moved)
        orphans = [
            layer
            for layer in self.viewer.layers
            if (work := self._kind.of(layer, self._main_role))
            and not work.layers(self.viewer, "image")
        ]
        offered = orphans + [layer for layer in images if not self._kind.of(layer, "channel")]
        current = [layer for layer in offered if self.work and self._work_of(layer) is self.work]
        arrived = [layer for layer in offered if layer in new]
        self.image_choice.show(offered, (arrived or current or offered)[-1:])
        self._take_up_chosen()

    def turn_to(self, work: _Work) -> None:
        """Editing another image's layers means working on that image."""
        if work is not self.work:
            own = work.layers(self.viewer, "image") + work.layers(self.viewer, self._main_role)
            self.image_choice.select(next(iter(own), None))

    def _on_image_picked(self) -> None:
        self._take_up_chosen()
        layers.bring_forward(self.viewer, self.current)

    def _take_up_chosen(self) -> None:
        layer = self.image_choice.layer
        work = None if layer is None else self._work_of(layer)
        if layer is not None and work is None:
            links.link(layer, work := self._kind(), "image")
        self.take_up(work)

    def _work_of(self, layer: Any) -> _Work | None:
        return self._kind.of(layer, "image") or self._kind.of(layer, self._main_role)
