"""The controls that say which predicted value is which true one."""

from collections.abc import Mapping, Sequence
from typing import Any

from magicgui.widgets import ComboBox, Container, LineEdit

from napari_pathseg.metrics.naming import typed_class
from napari_pathseg.metrics.pairing import ANY, Pairing

_MOST_LISTED = 12
_BY_VALUE = "by value"
_MODES = [
    ("automatic", None),
    ("equal values", "same"),
    ("all non-zero as one", "foreground"),
    ("as chosen below", _BY_VALUE),
]


class PairingForm:
    """A mode, a drop-down for each predicted value, and a true value to leave unscored."""

    def __init__(self) -> None:
        self.mode: Any = ComboBox(
            label="Pairing", choices=_MODES, value=None, tooltip="How to pair the values."
        )
        self.unscored: Any = LineEdit(
            label="Unscored", tooltip="True values or names to leave out, with commas between."
        )
        self.unscored.native.setPlaceholderText("nothing")
        self.values: dict[int, Any] = {}
        self.rows: Any = Container()
        self.rows.margins = (0, 0, 0, 0)

    def reset(self) -> None:
        """The choices were about other layers, or another kind of comparison."""
        self.mode.value = None
        self.show([], [], {}, None)

    def keywords(self) -> dict[str, Any]:
        classes = self.mode.value
        if classes == _BY_VALUE:
            classes = {
                v: box.value for v, box in self.values.items() if box.value is not None
            } or None
        words = [word.strip() for word in self.unscored.value.split(",") if word.strip()]
        ignore = [typed_class(word) for word in words]
        chosen = {"classes": classes, "ignore": ignore or None}
        return {name: value for name, value in chosen.items() if value is not None}

    def show(
        self,
        predicted: Sequence[int],
        true: Sequence[int],
        names: Mapping[int, str],
        used: Pairing | None,
    ) -> None:
        """Offer these values. Without a pairing that was `used`, each one has to be chosen."""
        listed = [(names.get(value, str(value)), value) for value in true[:_MOST_LISTED]]
        if self.mode.value == _BY_VALUE and list(self.values) == list(predicted):
            return
        targets = [("choose…", None), ("background", 0), ("any non-zero value", ANY)]
        targets += [(f"true {text}", value) for text, value in listed if value]
        self.rows.clear()
        self.values = {}
        for value in predicted if len(predicted) <= _MOST_LISTED else ():
            box = ComboBox(
                label=f"Predicted {value} is", choices=targets, tooltip="Its true class."
            )
            box.value = used and _target(used, value, [target for _, target in targets])
            box.changed.connect(self._on_choice)
            self.values[value] = box
            self.rows.append(box)

    def _on_choice(self) -> None:
        self.mode.value = _BY_VALUE


def _target(pairing: Pairing, value: int, offered: list[Any]) -> Any:
    own = pairing.prediction[value]
    true = [each for each, target in pairing.truth.items() if target == own]
    target = own and (ANY if len(true) > 1 else next(iter(true), None))
    return target if target in offered else None
