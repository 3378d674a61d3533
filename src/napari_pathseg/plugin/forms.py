"""magicgui controls built from settings and from the viewer's layers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from magicgui.types import FileDialogMode
from magicgui.widgets import (
    CheckBox,
    ComboBox,
    FileEdit,
    FloatSlider,
    FloatSpinBox,
    PushButton,
    Select,
)
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, Qt

from napari_pathseg.core.settings import Settings, Spec, specs

_Settings = TypeVar("_Settings", bound=Settings)
_OTHER = -2
# Setting one of these unsets the other.
_ALTERNATIVES = ("resolution_um", "downsample")


class SettingsForm(Generic[_Settings]):
    """One control for each field of a settings class."""

    changed = Signal()

    def __init__(self, settings: type[_Settings]) -> None:
        self._settings = settings
        self.controls: dict[str, Any] = {spec.name: _control(spec) for spec in specs(settings)}
        if self.controls.keys() >= set(_ALTERNATIVES):
            for own, other in (_ALTERNATIVES, _ALTERNATIVES[::-1]):
                self.controls[own].changed.connect(functools.partial(_unset, self.controls[other]))
        for control in self.controls.values():
            control.changed.connect(self._on_change)

    def section(self, *, advanced: bool, but: str = "") -> list[Any]:
        """The controls in view or those folded away, an algorithm's own first."""
        chosen = [s for s in specs(self._settings) if s.advanced == advanced and s.name != but]
        chosen.sort(key=lambda spec: spec.name not in self._settings.__annotations__)
        return [self.controls[spec.name] for spec in chosen]

    def keywords(self) -> dict[str, Any]:
        """The values that differ from their defaults."""
        values = {}
        for spec in specs(self._settings):
            value = self.controls[spec.name].value
            if spec.unset and value == _unset_value(spec):
                value = None
            elif spec.limits:
                value = spec.kind(max(value, spec.limits[0]))
            if value != spec.default:
                values[spec.name] = value
        return values

    def show(self, keywords: dict[str, Any]) -> None:
        """Set every control, without announcing a change."""
        with self.changed.blocked():
            for spec in specs(self._settings):
                value = keywords.get(spec.name, spec.default)
                self.controls[spec.name].value = _unset_value(spec) if value is None else value

    def _on_change(self) -> None:
        self.changed.emit()


def _unset(box: Any, other_value: float) -> None:
    if other_value:
        box.value = 0


def _unset_value(spec: Spec) -> float:
    """A spin box shows its special text at its minimum, so "unset" sits just below the range."""
    low = spec.limits[0] if spec.limits else 0
    return 0 if low > 0 else low - 1


class _WheelGuard(QObject):
    """Scrolling the form must not change the values that pass under the pointer."""

    def eventFilter(self, box: Any, event: Any) -> bool:  # noqa: N802
        if event.type() == QEvent.Type.Wheel and not box.hasFocus():
            event.ignore()
            return True
        return False


def _control(spec: Spec) -> Any:
    common: dict[str, Any] = {"name": spec.name, "label": spec.label, "tooltip": spec.description}
    if spec.choices:
        return ComboBox(choices=spec.choices, value=spec.default, **common)
    if spec.limits is None:
        return CheckBox(value=spec.default, **common)
    low, high = spec.limits
    is_fine = spec.kind is float and low < 1
    box: Any = FloatSpinBox(
        min=_unset_value(spec) if spec.unset else low,
        max=high,
        step=0.05 if is_fine else 1,
        **common,
    )
    box.native.setDecimals(4 if is_fine else int(spec.kind is float))
    box.native.setSpecialValueText(spec.unset)
    box.native.setSuffix(f" {spec.unit}".rstrip())
    box.native.setKeyboardTracking(False)
    box.native.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    box.native.installEventFilter(_WheelGuard(box.native))
    box.value = _unset_value(spec) if spec.default is None else spec.default
    return box


class LayerChoice:
    """A drop-down, or a list to pick several from, over some of the viewer's layers."""

    #: The user chose something. Showing a new state does not emit it.
    chosen = Signal()

    def __init__(
        self, label: str, tooltip: str, *, empty: str = "", other: str = "", several: bool = False
    ) -> None:
        """`empty` names the choice of no layer, and `other` a second such choice."""
        self._several = several
        self._no_layer = [(text, at) for text, at in ((empty, -1), (other, _OTHER)) if text]
        self._layers: list[Any] = []
        self._choices: list[tuple[str, int]] = []
        # Items hold positions, not layers, so that Qt keeps no deleted layer alive.
        self.control: Any = (Select if several else ComboBox)(
            label=label, tooltip=tooltip, choices=lambda _: self._choices
        )
        self.control.changed.connect(self._on_change)
        if several:
            self.control.max_height = 72
        else:
            # Otherwise the longest layer name sets the width of the dock.
            box = self.control.native
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    @property
    def layers(self) -> list[Any]:
        positions = self.control.value if self._several else [self.control.value]
        return [self._layers[at] for at in positions if at is not None and at >= 0]

    @property
    def layer(self) -> Any:
        return next(iter(self.layers), None)

    @property
    def is_other(self) -> bool:
        return bool(self.control.value == _OTHER)

    def show(self, offered: Sequence[Any], chosen: Sequence[Any], is_other: bool = False) -> None:
        self._layers = list(offered)
        self._choices = self._no_layer + [(layer.name, at) for at, layer in enumerate(offered)]
        positions = [at for at, layer in enumerate(offered) if layer in chosen]
        positions += [_OTHER] * is_other
        with self.chosen.blocked():
            self.control.reset_choices()
            if self._several:
                self.control.value = positions
            elif self._choices:
                self.control.value = positions[0] if positions else self._choices[0][1]

    def select(self, layer: Any) -> None:
        """Choose a layer as the user would."""
        if layer in self._layers:
            self.control.value = self._layers.index(layer)

    def _on_change(self) -> None:
        self.chosen.emit()


class PathField:
    """A folder or, given a `pattern`, a file: typed, or chosen in a dialog."""

    def __init__(
        self, label: str, tooltip: str, pattern: str = "", *, is_new: bool = False, empty: str = ""
    ) -> None:
        mode = FileDialogMode.OPTIONAL_FILE if is_new else FileDialogMode.EXISTING_FILE
        self.control: Any = FileEdit(
            mode=mode if pattern else FileDialogMode.EXISTING_DIRECTORY,
            filter=pattern or None,
            label=label,
            tooltip=tooltip,
        )
        self.control.choose_btn.text = "…"
        self.control.line_edit.native.setPlaceholderText(empty)

    @property
    def text(self) -> str:
        """Not a path, since an empty one would be the current folder."""
        return str(self.control.line_edit.value).strip().strip('"')

    @text.setter
    def text(self, text: str) -> None:
        self.control.line_edit.value = text


def step_from(box: Any, automatic: Callable[[], int]) -> None:
    """Make a step up from "auto" start at the value that was chosen, if there is one."""
    spin = box.native
    step = type(spin).stepBy

    def step_by(steps: int) -> None:
        if spin.value() == spin.minimum() and automatic():
            spin.setValue(automatic() + steps)
        else:
            step(spin, steps)

    spin.stepBy = step_by


def slider_like(box: Any) -> Any:
    """A slider in hundredths, in place of a setting's spin box."""
    slider: Any = FloatSlider(value=box.value, min=box.min, max=box.max, step=0.01, label=box.label)
    slider.tooltip = box.tooltip
    slider.native.setToolTip(box.tooltip)  # For its number too.
    return slider


def button(text: str, tooltip: str, action: Callable[[], None]) -> Any:
    control = PushButton(text=text, tooltip=tooltip)
    control.native.clicked.connect(lambda: action())
    return control
