"""One order of undo for all the layers of strokes on a slide."""

import weakref
from typing import Any


class History:
    """Panning can hand the brush another layer, whose last stroke is not the user's last."""

    def __init__(self) -> None:
        self._done: list[weakref.ref[Any]] = []
        self._undone: list[weakref.ref[Any]] = []
        self._painted: set[Any] = set()

    def watch(self, layer: Any) -> None:
        layer.events.paint.connect(self._on_paint)
        for key in ("Control", "Command"):
            layer.bind_key(f"{key}-Z", self.undo, overwrite=True)
            layer.bind_key(f"{key}-Shift-Z", self.redo, overwrite=True)

    def was_painted(self, layer: Any) -> bool:
        """If so, even an empty layer has strokes to redo."""
        return layer.unique_id in self._painted

    def undo(self, active: Any) -> None:
        _last_of(self._done, self._undone, active).undo()

    def redo(self, active: Any) -> None:
        _last_of(self._undone, self._done, active).redo()

    def _on_paint(self, event: Any) -> None:
        self._painted.add(event.source.unique_id)
        self._done.append(weakref.ref(event.source))
        self._undone.clear()


def _last_of(source: list[Any], target: list[Any], otherwise: Any) -> Any:
    if not source:
        return otherwise
    target.append(source.pop())
    return target[-1]() or otherwise
