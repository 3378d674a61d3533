"""Classes that come with names and no numbers: those of outlines, and the colours of a picture."""

import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.metrics.blocks import Lookup
from napari_pathseg.metrics.operands import Operand


@dataclass(frozen=True)
class Naming:
    """One numbering of the names, for both sides of every image of a set."""

    values: dict[str, int] = field(default_factory=dict)
    #: The names of the prediction and of the truth, where `values` replace their own numbers.
    renumbered: tuple[frozenset[str], frozenset[str]] = (frozenset(), frozenset())

    @classmethod
    def of(cls, pairs: Iterable[tuple[Operand, Operand]]) -> "Naming":
        names: tuple[set[str], set[str]] = (set(), set())
        stored: dict[str, int] = {}
        all_stored = True
        for pair in pairs:
            for found, side in zip(names, pair, strict=True):
                items = side.annotations.areas if side.annotations else ()
                found |= {
                    *side.colours,
                    *(i.class_name for i in items if i.class_name or i.value is None),
                }
                stored |= {
                    i.class_name: i.value for i in items if i.class_name and i.value is not None
                }
                all_stored &= not side.colours and all(item.value is not None for item in items)
        if all_stored and not all(names):
            return cls(stored)
        order = sorted(names[0] | names[1])
        return cls(
            {name: at for at, name in enumerate(order, 1)},
            (frozenset(names[0]), frozenset(names[1])),
        )

    @property
    def names(self) -> dict[int, str]:
        return {value: name for name, value in self.values.items() if name}

    def applied(self, side: Operand) -> Operand:
        if side.colours:
            numbers = [self.values[colour] for colour in side.colours]
            lookup = Lookup(range(1, len(numbers) + 1), numbers, 0, np.int32)
            return dataclasses.replace(side, array=lookup(np.asarray(side.array)), colours=())
        if side.annotations and any(self.renumbered):
            areas = side.annotations.areas
            if areas and all(item.class_name in self.values for item in areas):
                return dataclasses.replace(
                    side, annotations=side.annotations.numbered(list(self.values))
                )
        return side


def class_values(given: Any, keyword: str, naming: Naming | None = None) -> list[int]:
    """One value or several, any of which may be a name, as whole numbers."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    known = naming.values if naming else {}
    values = [
        known.get(each, each) for each in ([] if given is None else [given] if is_one else given)
    ]
    for value in values:
        if not isinstance(value, int | np.integer):
            names = f" or one of {[name for name in known if name]}" if any(known) else ""
            raise InputError(f"{keyword} has {value!r}, which is not a whole number{names}.")
    return [int(value) for value in values]


def typed_class(word: str) -> int | str:
    """A class as the user typed it: its value, or else its name."""
    return int(word) if re.fullmatch(r"-?\d+", word) else word
