"""Which value of the prediction means which value of the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.metrics.blocks import Overlaps
from napari_pathseg.metrics.naming import Naming, class_values

MOST_CLASSES = 254
#: As the target of a value: every true value but 0.
ANY = "any"
# Up to this many non-zero values are taken for classes, and more perhaps for objects.
FEW = 4
#: The values that a mask's foreground is saved as.
WHITES = {1, 255, 65_535}


class PairingError(InputError):
    """The values cannot be paired without being told how."""

    def __init__(
        self, message: str, overlaps: Overlaps, names: Mapping[int, str] | None = None
    ) -> None:
        self.predicted: list[int] = np.unique(overlaps.prediction).tolist()
        self.true: list[int] = np.unique(overlaps.truth).tolist()
        self.names = dict(names or {})
        self.finding = (
            f"The prediction has the values {_listed(self.predicted)} and the truth has "
            f"{_listed([self.names.get(value, value) for value in self.true])}."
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
    #: The names of outlines, or the colours of a picture, that values stand for.
    names: dict[int, str]

    def __repr__(self) -> str:
        def values(side: dict[int, int], own: int) -> str:
            return _listed([value for value, target in side.items() if target == own])

        named = [f"{name!r} is {value}" for value, name in self.names.items()]

        paired = [
            f"class {own}: predicted {values(self.prediction, own)}, true {values(self.truth, own)}"
            for own in self.classes
        ]
        return "; ".join(paired + named)


def pair(
    counted: Sequence[Overlaps], classes: Any, ignore: Sequence[int], naming: Naming
) -> Pairing:
    """Apply ``classes`` and ``ignore``, and settle the rest only where there is one reading.

    `counted` has the overlaps of each image of a set, with no ignored pixels left.
    """
    overlaps = Overlaps.pooled(counted)
    prediction = _starting_classes([each.prediction for each in counted])
    truth = _starting_classes([each.truth for each in counted])
    if not _is_mask(prediction):
        # Pixels are never excused by the prediction: its ignored values claim no class.
        prediction = {value: 0 if value in ignore else own for value, own in prediction.items()}
    wanted: list[int] = []
    if isinstance(classes, Mapping):
        prediction |= _mapped(classes, prediction, truth, overlaps, naming)
        merge = ANY in classes.values() or _is_mask_against_objects(prediction, truth, overlaps)
    elif isinstance(classes, str):
        if classes not in ("same", "foreground"):
            raise InputError(f"classes={classes!r} is unknown. Use 'same' or 'foreground'.")
        merge = classes == "foreground"
    elif classes is not None:
        wanted, merge = class_values(classes, "classes", naming), False
    else:
        _require_labels(overlaps)
        merge = not any(naming.renumbered) and _is_mask_against_objects(prediction, truth, overlaps)
        if not merge and (cure := _doubt(prediction, truth, counted, naming, ignore)):
            raise PairingError(cure, overlaps, naming.names)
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
    return Pairing(prediction, truth, scored, naming.names)


def _starting_classes(images: Sequence[Array]) -> dict[int, int]:
    """Each value is its own class, unless the images are masks, some of 0/1 and some of 0/255."""
    found = [set(np.unique(values).tolist()) for values in images]
    values = sorted(set().union(*found))
    are_masks = all(len(own - {0}) <= 1 and own - {0} <= WHITES for own in found)
    are_mixed = are_masks and len(WHITES.intersection(values)) > 1
    return {value: int(value != 0) if are_mixed else value for value in values}


def _mapped(
    classes: Mapping[Any, Any],
    prediction: dict[int, int],
    truth: dict[int, int],
    overlaps: Overlaps,
    naming: Naming,
) -> dict[int, int]:
    targets = [1 if target == ANY else target for target in classes.values()]
    sides = (class_values(side, "classes", naming) for side in (classes, targets))
    mapped = dict(zip(*sides, strict=True))
    # A value that is left out keeps its number only if no other value has been given that class.
    free = set() if ANY in classes.values() else {*truth.values()} - {*mapped.values()}
    if unpaired := [
        v for v, own in prediction.items() if own and v not in mapped and own not in free
    ]:
        cure = f"classes does not say what {_listed(unpaired)} means. Pair background with 0."
        raise PairingError(cure, overlaps, naming.names)
    # Class 1 stands for a mask's white, and for all of many objects.
    has_foreground = _is_mask(truth) or len(truth) > FEW or ANY in classes.values()
    possible = {0, int(has_foreground), *truth, *naming.values.values()}
    unknown = sorted({target for value, target in mapped.items() if target != value} - possible)
    if unknown and _non_zero(truth):
        raise PairingError(
            f"classes pairs a value with {_listed(unknown)}.", overlaps, naming.names
        )
    return {value: mapped[value] for value in prediction.keys() & mapped.keys()}


def _require_labels(overlaps: Overlaps) -> None:
    """In a photograph or a soft map, most values never last for two pixels in a row."""
    for name, values in (("prediction", overlaps.prediction), ("truth", overlaps.truth)):
        group = np.unique(values, return_inverse=True)[1]
        lengths = np.bincount(group, overlaps.pixels) / np.bincount(group, overlaps.stretches)
        other = overlaps.truth if name == "prediction" else overlaps.prediction
        if len(lengths) > max(16, 2 * len(np.unique(other))) and np.median(lengths) < 1.5:
            raise InputError(
                f"The {name} has {len(lengths)} values that change from pixel to pixel, so it is "
                "an image and not labels. Threshold it, and give a probability map separately."
            )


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
        if len(_non_zero(other)) > FEW and 0 in other.values():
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


def _doubt(
    prediction: dict[int, int],
    truth: dict[int, int],
    counted: Sequence[Overlaps],
    naming: Naming,
    ignore: Sequence[int],
) -> str:
    """Equal values are the same class, unless there are signs that they are not. Then, the cure."""
    predicted, true = set(prediction.values()), set(truth.values())
    if 0 in ignore:
        predicted.discard(0)
    only_predicted, only_true = predicted - true - {0}, true - predicted - {0}
    if not predicted - {0} or (_is_mask(prediction) and _is_mask(truth)):
        return ""
    if any(naming.renumbered) and not all(naming.renumbered) and len(naming.values) > 1:
        name = max(naming.values)
        example: dict[Any, Any] = (
            {max(predicted): name} if naming.renumbered[1] else {name: max(true)}
        )
        return f"Say which is which of {list(naming.values)}, as in classes={example}."
    if 0 in true and 0 not in predicted and len(predicted) > 1:
        example = {min(predicted): 0, max(predicted): max(true)}
        return (
            f"Say what each predicted value means, as in classes={example}, or pass ignore=0 if 0 "
            "is unlabelled."
        )
    if only_predicted and only_true:
        example = {
            naming.names.get(v, v): naming.names.get(t, t)
            for v, t in zip(only_predicted, only_true, strict=False)
        }
        return (
            f"Say what each predicted value means, as in classes={example}, or pass classes='same'."
        )
    if 0 in predicted and 0 not in true and len(true) > 1 and only_true:
        example = {0: min(true), max(predicted): max(true)}
        return f"Say what each predicted value means, as in classes={example}."
    if not naming.values and sum(map(_is_renumbered, counted)) > len(counted) / 4:
        return (
            "They look like the same objects or classes, numbered differently. Compare them as "
            "objects, pair them one by one, or pass classes='foreground' or classes='same'."
        )
    return ""


def _is_renumbered(overlaps: Overlaps) -> bool:
    """Whether most of one image's true values are mostly covered by some other value."""
    values, group = np.unique(overlaps.truth, return_inverse=True)
    count = int(np.count_nonzero(values))
    # Few classes can be confused by a poor prediction, so they must match closely.
    if count < 3 or (count <= FEW and overlaps.pixels.sum() < 100):
        return False
    share = 0.6 if count > FEW else 0.85
    mostly = overlaps.pixels > share * np.bincount(group, overlaps.pixels)[group]
    other = (overlaps.prediction != overlaps.truth) & (overlaps.prediction != 0)
    return len(np.unique(overlaps.prediction[mostly & other])) > count / 2


def _listed(values: Sequence[int | str]) -> str:
    shown = ", ".join(map(str, values if len(values) < 8 else [*values[:4], "…", values[-1]]))
    return shown or "none"
