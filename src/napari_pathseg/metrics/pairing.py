"""Which value of the prediction means which value of the truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.metrics.blocks import Overlaps

MOST_CLASSES = 254
#: As the target of a value: every true value but 0.
ANY = "any"
# Up to this many non-zero values are taken for classes, and more perhaps for objects.
_FEW = 4
#: The values that a mask's foreground is saved as.
WHITES = {1, 255, 65_535}


class PairingError(InputError):
    """The values cannot be paired without being told how."""

    def __init__(self, message: str, overlaps: Overlaps, names: Sequence[str] = ()) -> None:
        self.predicted: list[int] = np.unique(overlaps.prediction).tolist()
        self.true: list[int] = np.unique(overlaps.truth).tolist()
        self.names = tuple(names)
        self.finding = (
            f"The prediction has the values {_listed(self.predicted)} and the truth has "
            f"{_listed(self.true)}."
        )
        super().__init__(f"{self.finding} {message}")

    def __reduce__(self) -> Any:
        return InputError, self.args


@dataclass(frozen=True, repr=False)
class Pairing:
    """The class that each value stands for. Class 0 is the background."""

    prediction: dict[int, int]
    #: An ignored value is absent.
    truth: dict[int, int]
    #: The classes that get a row in the table.
    classes: tuple[int, ...]
    #: The names of the values from 1, where they number the classes of outlines.
    names: tuple[str, ...] = ()

    def __repr__(self) -> str:
        def values(side: dict[int, int], own: int) -> str:
            return _listed([value for value, target in side.items() if target == own])

        named = [f"outlines of {name!r} are {at}" for at, name in enumerate(self.names, 1) if name]

        paired = [
            f"class {own}: predicted {values(self.prediction, own)}, true {values(self.truth, own)}"
            for own in self.classes
        ]
        return "; ".join(paired + named)


def ignored_values(ignore: Any) -> list[int]:
    values = np.ravel(
        [] if ignore is None else list(ignore) if isinstance(ignore, Iterable) else ignore
    )
    if values.size and values.dtype.kind not in "bui":
        raise InputError(f"ignore={ignore!r} must be a whole number or a list of them.")
    return [int(value) for value in values]


def pair(
    overlaps: Overlaps,
    classes: Any,
    ignore: Sequence[int],
    names: Sequence[str] = (),
    *,
    both_named: bool = False,
) -> Pairing:
    """Apply ``classes`` and ``ignore``, and settle the rest only where there is one reading.

    `overlaps` has no ignored pixels left. `names` are those of the values from 1 of named
    outlines. If both sides are such, equal values have equal names.
    """
    predicted, true = np.unique(overlaps.prediction).tolist(), np.unique(overlaps.truth).tolist()
    # Pixels are never excused by the prediction: its ignored values claim no class.
    prediction = {value: 0 if value in ignore else value for value in predicted}
    truth = {value: value for value in true}
    wanted: list[int] = []
    if isinstance(classes, Mapping):
        prediction |= _mapped(classes, prediction, overlaps, names)
        merge = ANY in classes.values() or _is_mask_against_objects(prediction, truth, overlaps)
    elif isinstance(classes, str):
        if classes not in ("same", "foreground"):
            raise InputError(f"classes={classes!r} is unknown. Use 'same' or 'foreground'.")
        merge = classes == "foreground"
    elif classes is not None or both_named:
        wanted, merge = ignored_values(classes), False
    else:
        merge = _is_mask_against_objects(prediction, truth, overlaps)
        if not merge:
            _require_one_reading(prediction, truth, overlaps, names, ignore)
    if merge or (_is_mask(prediction) and _is_mask(truth) and classes != "same"):
        prediction, truth = ({v: int(c != 0) for v, c in s.items()} for s in (prediction, truth))
        wanted = [int(value in WHITES or value) for value in wanted]
    present = {*prediction.values(), *truth.values()}
    if len(present | {*wanted}) > MOST_CLASSES:
        raise PairingError(
            f"The limit is {MOST_CLASSES} classes. If they are objects, use evaluate_instances, "
            "or classes='foreground'.",
            overlaps,
        )
    scored = tuple(dict.fromkeys(wanted) or sorted(present - {0}) or [1])
    return Pairing(prediction, truth, scored, tuple(names))


def _mapped(
    classes: Mapping[Any, Any], prediction: dict[int, int], overlaps: Overlaps, names: Sequence[str]
) -> dict[int, int]:
    by_name = {ANY: 1} | {name: value for value, name in enumerate(names, 1)}
    mapped = {}
    for value, target in classes.items():
        target = by_name.get(target, target)
        if not isinstance(value, int | np.integer) or not isinstance(target, int | np.integer):
            raise InputError(
                f"classes cannot pair {value!r} with {target!r}. Pair each predicted value with "
                f"a true value or one of {list(by_name)}."
            )
        mapped[int(value)] = int(target)
    unpaired = [
        v for v, own in prediction.items() if v not in mapped and own and own not in overlaps.truth
    ]
    if unpaired:
        raise PairingError(f"classes does not say what {_listed(unpaired)} means.", overlaps, names)
    # Class 1 stands for a mask's white, whatever its value. An empty truth rules nothing out.
    possible = {0, 1, *overlaps.truth.tolist(), *by_name.values()}
    unknown = sorted({target for value, target in mapped.items() if target != value} - possible)
    if unknown and overlaps.truth.any():
        raise PairingError(f"classes pairs a value with {_listed(unknown)}.", overlaps, names)
    return {value: mapped[value] for value in prediction.keys() & mapped.keys()}


def _non_zero(side: dict[int, int]) -> set[int]:
    return set(side.values()) - {0}


def _is_mask(side: dict[int, int]) -> bool:
    return len(_non_zero(side)) <= 1 and _non_zero(side) <= WHITES


def _is_mask_against_objects(
    prediction: dict[int, int], truth: dict[int, int], overlaps: Overlaps
) -> bool:
    """Whether one side is a plain mask and the other numbers its objects."""
    for mask, other, in_mask, in_other in [
        (prediction, truth, overlaps.prediction, overlaps.truth),
        (truth, prediction, overlaps.truth, overlaps.prediction),
    ]:
        if not (_is_mask(mask) and _non_zero(mask) and len(_non_zero(other)) > 1):
            continue
        if len(_non_zero(other)) > _FEW and 0 in other.values():
            return True
        # With few values, a mask of class 1 beside further classes is just as likely.
        on = np.isin(in_mask, [value for value, own in mask.items() if own])
        further = np.isin(in_other, [value for value, own in other.items() if own not in (0, 1)])
        covered = overlaps.pixels[on & further].sum() / overlaps.pixels[further].sum()
        if 0 in other.values() and (covered > 0.25 or _non_zero(mask) != {1}):
            raise PairingError(
                "If the one side numbers its objects, pass classes='foreground', or pair a "
                f"predicted value with {ANY!r}. If they are classes, pass classes='same'.",
                overlaps,
            )
    return False


def _require_one_reading(
    prediction: dict[int, int],
    truth: dict[int, int],
    overlaps: Overlaps,
    names: Sequence[str],
    ignore: Sequence[int],
) -> None:
    """Equal values are the same class, unless there are signs that they are not."""
    predicted, true = set(prediction.values()), set(truth.values())
    if 0 in ignore:
        predicted.discard(0)
    if len(names) > 1 and predicted - {0}:
        cure = f"Say which is which of {list(names)}, as in classes={{1: {names[0]!r}}}."
    elif _is_mask(prediction) and _is_mask(truth):
        return
    elif 0 in true and 0 not in predicted and len(predicted) > 1:
        cure = (
            "Say what each predicted value means, as in classes={1: 0, 2: 1}, or pass ignore=0 "
            "if 0 is unlabelled."
        )
    elif predicted - true - {0} and true - predicted - {0}:
        cure = "Say what each predicted value means, as in classes={2: 1}, or pass classes='same'."
    elif (
        0 in predicted and 0 not in true and len(true) > 1 and true - predicted and predicted != {0}
    ):
        cure = "Say what each predicted value means, as in classes={0: 1, 1: 2}."
    elif min(len(predicted), len(true)) > _FEW + 1 and _is_renumbered(overlaps):
        cure = (
            "They look like objects, numbered differently. Use evaluate_instances, or pass "
            "classes='foreground' or classes='same'."
        )
    else:
        return
    raise PairingError(cure, overlaps, names)


def _is_renumbered(overlaps: Overlaps) -> bool:
    """Whether most true values are mostly covered by some other value."""
    values, group = np.unique(overlaps.truth, return_inverse=True)
    mostly = overlaps.pixels > 0.6 * np.bincount(group, overlaps.pixels)[group]
    other = (overlaps.prediction != overlaps.truth) & (overlaps.prediction != 0)
    return len(np.unique(overlaps.prediction[mostly & other])) > len(values) / 2


def _listed(values: Sequence[int]) -> str:
    shown = ", ".join(map(str, values if len(values) < 8 else [*values[:4], "…", values[-1]]))
    return shown or "none"
