"""The names and colours of the classes."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.palette import colour_of

ClassNames: TypeAlias = Sequence[str] | Mapping[int, str] | None


@dataclass(frozen=True)
class LabelClass:
    """One class. An `ignored` one is segmented like any other, but left out of area totals."""

    value: int
    name: str
    colour: str
    ignored: bool = False

    @classmethod
    def default(cls, value: int) -> "LabelClass":
        return cls(value, f"Class {value}", colour_of(value))


def describe_classes(
    values: Sequence[int],
    names: ClassNames,
    ignore: int | Iterable[int] | None,
    known: Iterable[LabelClass] = (),
) -> tuple[LabelClass, ...]:
    """The classes for the marked `values`. One named "ignore" is ignored.

    Those that are `known` keep what `names` and `ignore` do not change.
    """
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
    if not ignored <= {*values, *(names or ())}:
        raise InputError(f"ignore={sorted(ignored)} is not among the classes, {list(values)}.")
    before = {each.value: each for each in known}
    classes = []
    for old in (before.get(value, LabelClass.default(value)) for value in values):
        name = str((names or {}).get(old.value, old.name))
        chosen = old.ignored if ignore is None else old.value in ignored
        classes.append(
            LabelClass(old.value, name, old.colour, chosen or name.strip().lower() == "ignore")
        )
    return tuple(classes)
