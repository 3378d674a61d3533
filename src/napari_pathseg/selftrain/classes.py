"""The names and colours of the classes."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from napari_pathseg.core.errors import InputError

ClassNames: TypeAlias = Sequence[str] | Mapping[int, str] | None

# Mostly Okabe and Ito's colour-blind-safe set, led by those that stand out on pink and purple.
_COLOURS = (
    *("#f0e442", "#00b4ff", "#009e73", "#d55e00", "#0050b2", "#e69f00"),
    *("#cc79a7", "#8cff8c", "#7f3fbf", "#999999"),
)


@dataclass(frozen=True)
class LabelClass:
    """One class. An `ignored` one is segmented like any other, but left out of area totals."""

    value: int
    name: str
    colour: str
    ignored: bool = False

    @classmethod
    def default(cls, value: int) -> "LabelClass":
        return cls(value, f"Class {value}", _COLOURS[(value - 1) % len(_COLOURS)])


def describe_classes(
    values: Sequence[int], names: ClassNames, ignore: int | Iterable[int] | None
) -> tuple[LabelClass, ...]:
    """The classes for the marked `values`. One named "ignore" is ignored."""
    if isinstance(names, str):
        raise InputError(f"class_names must be a list or a dict, not the one text {names!r}.")
    if names is not None and not isinstance(names, Mapping):
        if len(names) == len(values):
            names = dict(zip(values, names, strict=True))
        elif len(names) >= max(values):
            names = dict(enumerate(names, 1))
        else:
            raise InputError(
                f"class_names has {len(names)} names, but the marks have the {len(values)} classes "
                f"{list(values)}. Give a name for each, or a dict from value to name."
            )
    if isinstance(ignore, numbers.Integral | int):
        ignore = [int(ignore)]
    ignored = set(ignore or ())
    if not ignored <= set(values):
        raise InputError(f"ignore={sorted(ignored)} is not among the classes, {list(values)}.")
    classes = []
    for default in map(LabelClass.default, values):
        name = str((names or {}).get(default.value, default.name))
        is_ignored = default.value in ignored or name.strip().lower() == "ignore"
        classes.append(LabelClass(default.value, name, default.colour, is_ignored))
    return tuple(classes)
