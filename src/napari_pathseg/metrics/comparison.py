"""Two segmentations on one grid, and computing the scores that are asked of them."""

import difflib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.metrics.alignment import Frame, Virtual, in_memory
from napari_pathseg.metrics.blocks import Block, Lookup, Overlaps
from napari_pathseg.metrics.borders import border_scores, cldice
from napari_pathseg.metrics.error_map import drawn, error_codes
from napari_pathseg.metrics.formulas import overlap_scores
from napari_pathseg.metrics.naming import Naming
from napari_pathseg.metrics.operands import Operands, operand, squeezed
from napari_pathseg.metrics.pairing import Pairing
from napari_pathseg.metrics.ranking import ranking_scores, require_probabilities
from napari_pathseg.metrics.results import SegmentationScores
from napari_pathseg.metrics.settings import (
    ALIASES,
    BORDERS,
    CENTRELINE,
    COUNTS,
    OVERLAP,
    RANKING,
    PixelSettings,
)

_UNSCORED = 255
_OF_BACKGROUND = ["tn", "specificity", "fpr", "accuracy", "mcc", "kappa"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two segmentations on one grid, counted once."""

    frame: Frame
    prediction: AnyArray
    truth: AnyArray
    mask: AnyArray | None
    ignore: list[int]
    overlaps: Overlaps
    origins: dict[str, str]

    @classmethod
    def of(
        cls,
        given: Operands,
        spacing: Any,
        ignore: list[int],
        naming: Naming,
        overlaps: Overlaps | None = None,
    ) -> "Comparison":
        """Give `overlaps` if they have been counted before."""
        frame = Frame.of(*given, spacing)
        numbered = Operands(
            naming.applied(given.prediction), naming.applied(given.truth), given.mask
        )
        prediction, truth, mask = frame.place_all(numbered)
        overlaps = overlaps or Overlaps.count(prediction, truth, mask).without(ignore)
        return cls(frame, prediction, truth, mask, ignore, overlaps, given.origins)

    def score(
        self,
        pairing: Pairing,
        probability: Any,
        metrics: Sequence[str] | None,
        settings: PixelSettings,
    ) -> SegmentationScores:
        columns = _columns(metrics, probability is not None, self.frame.is_slide)
        asked = {ALIASES.get(column, column) for column in columns}
        order = sorted({0, *pairing.prediction.values(), *pairing.truth.values(), *pairing.classes})
        confusion = _confusion(self.overlaps, pairing, order)
        rows = {own: _counted(confusion, own) for own in pairing.classes}
        in_classes = self._in_classes(pairing, order)
        if asked - {*COUNTS, *OVERLAP} or not self.frame.is_slide:
            in_classes = [in_memory(side) for side in in_classes]
        predicted, true = in_classes
        maps = {} if probability is None else self._probabilities(probability, pairing)
        curves = {}
        for done, (own, row) in enumerate(rows.items() if asked - {*COUNTS, *OVERLAP} else ()):
            report("Measuring", done / len(rows))
            is_predicted, is_true = (side == order.index(own) for side in in_classes)
            if asked & {*BORDERS}:
                row |= border_scores(is_predicted, is_true, self.frame.spacing, settings.tolerance)
            if asked & {*CENTRELINE}:
                row["cldice"] = cldice(is_predicted, is_true)
            if own in maps and asked & {*RANKING}:
                values = maps[own][is_true], maps[own][~is_true & (true != _UNSCORED)]
                scores, curves[own] = ranking_scores(*values, settings.specificity)
                row |= scores
        background = order.index(0)

        def errors(block: Block) -> Array:
            one, other = predicted[block], true[block]
            scored = other != _UNSCORED
            return error_codes(
                scored & (one != background), scored & (other != background), one == other
            )

        table = pd.DataFrame.from_dict(rows, "index").rename_axis("class")
        micro = overlap_scores(*(int(table[count].sum()) for count in COUNTS))
        means = pd.DataFrame(
            [table.drop(columns=[*COUNTS]).mean().to_dict(), micro], ["macro", "micro"]
        )
        if not self.frame.is_bounded:
            table[_OF_BACKGROUND] = means[_OF_BACKGROUND] = np.nan
        return SegmentationScores(
            table=_chosen(table, columns),
            means=_chosen(means, columns),
            confusion=confusion,
            curves=_stacked(curves),
            pairing=pairing,
            unit=self.frame.unit,
            errors=drawn(errors, self.frame, later=True),
            settings=asdict(settings) | {"spacing": self.frame.spacing, "ignore": self.ignore},
            sources=self.origins,
            placement=self.frame.placement,
        )

    def _in_classes(self, pairing: Pairing, order: list[int]) -> list[AnyArray]:
        """Both sides as places in `order`, with unscored pixels marked on both."""
        tables = [
            Lookup(list(side), np.searchsorted(order, list(side.values())), _UNSCORED, np.uint8)
            for side in (pairing.prediction, pairing.truth)
        ]

        def true(block: Block) -> Array:
            places = tables[1](self.truth[block])
            if self.mask is not None:
                places |= (np.asarray(self.mask[block]) == 0) * np.uint8(_UNSCORED)
            return places

        def predicted(block: Block) -> Array:
            places = tables[0](self.prediction[block])
            if self.mask is not None or self.ignore:
                places |= (true(block) == _UNSCORED) * np.uint8(_UNSCORED)
            return places

        return [Virtual(read, self.frame.shape, np.uint8) for read in (predicted, true)]

    def _probabilities(self, source: Any, pairing: Pairing) -> dict[int, Array]:
        """The probability map of each class."""
        given = operand(source, "probability")
        if getattr(given.array, "shape", ())[:-1] != self.frame.shape:
            given = squeezed(given)
        several = given.array is not None and len(given.array.shape) == len(self.frame.shape) + 1
        values = in_memory(self.frame.place(given, "probability", depth=int(several)))
        require_probabilities(values)
        values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        if not several:
            owners = [own for own in pairing.classes if own]
            if len(owners) != 1:
                raise InputError(
                    f"One probability map cannot serve the classes {owners}. Give one for each on "
                    "a last axis, or choose the class, as in classes=[2]."
                )
            return {owners[0]: values}
        count = values.shape[-1]
        # The channels follow the predicted values, even if one of them never wins a pixel.
        first = int(0 not in pairing.prediction)
        for channels in (
            sorted(pairing.prediction),
            range(first, first + count),
            range(1, count + 1),
        ):
            if len(channels) == count and {*pairing.prediction} <= {*channels}:
                owner = np.array([pairing.prediction.get(value, value) for value in channels])
                return {own: values[..., owner == own].sum(axis=-1) for own in pairing.classes}
        raise InputError(
            f"There are {count} probability maps for the values {sorted(pairing.prediction)}."
        )


def _columns(metrics: Sequence[str] | None, has_probability: bool, is_slide: bool) -> list[str]:
    if metrics is None:
        return [*OVERLAP, *BORDERS * (not is_slide), *RANKING * has_probability, *COUNTS]
    columns = list(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
    known = [*OVERLAP, *BORDERS, *CENTRELINE, *RANKING, *COUNTS, *ALIASES]
    for column in columns:
        if column not in known:
            close = difflib.get_close_matches(str(column).lower(), known) or known
            raise InputError(f"There is no metric {column!r}. Did you mean {' or '.join(close)}?")
        if column in RANKING and not has_probability:
            raise InputError(f"{column} needs a probability map. Pass one as probability=.")
    if not columns:
        raise InputError("No metric is chosen. Choose at least one.")
    return columns


def _chosen(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    named = table.reindex(columns=[ALIASES.get(column, column) for column in columns])
    return named.set_axis(columns, axis=1)


def _confusion(overlaps: Overlaps, pairing: Pairing, order: list[int]) -> pd.DataFrame:
    rows, columns = (
        np.searchsorted(order, [side[value] for value in values.tolist()])
        for side, values in [
            (pairing.truth, overlaps.truth),
            (pairing.prediction, overlaps.prediction),
        ]
    )
    counts = np.zeros((len(order), len(order)), np.int64)
    np.add.at(counts, (rows, columns), overlaps.pixels)
    table = pd.DataFrame(counts, pd.Index(order, name="truth"), pd.Index(order, name="prediction"))
    unused = not (table.loc[0].any() or table[0].any() or 0 in pairing.classes)
    return table.drop(index=0, columns=0) if unused else table


def _counted(confusion: pd.DataFrame, own: int) -> dict[str, float]:
    tp = int(confusion.loc[own, own])
    fp, fn = int(confusion[own].sum()) - tp, int(confusion.loc[own].sum()) - tp
    return overlap_scores(tp, fp, fn, int(confusion.to_numpy().sum()) - tp - fp - fn)


def _stacked(curves: dict[int, pd.DataFrame]) -> pd.DataFrame:
    if not curves:
        return pd.DataFrame()
    return pd.concat(curves, names=["class"]).reset_index("class").reset_index(drop=True)
