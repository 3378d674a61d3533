"""Scoring folders of predictions, for one method or several."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from napari_pathseg.core.errors import Cancelled, InputError
from napari_pathseg.core.progress import report
from napari_pathseg.io.file_pairs import Files, case_of
from napari_pathseg.metrics.blocks import Overlaps
from napari_pathseg.metrics.comparison import Comparison
from napari_pathseg.metrics.file_sets import FileSet, Item
from napari_pathseg.metrics.kinds import EVALUATORS, require_keywords
from napari_pathseg.metrics.naming import Naming, class_values
from napari_pathseg.metrics.operands import Operands
from napari_pathseg.metrics.pairing import Pairing, pair
from napari_pathseg.metrics.report import Report, thumbnail
from napari_pathseg.metrics.results import MappedScores, Scores
from napari_pathseg.metrics.settings import PixelSettings

_Value = TypeVar("_Value")


class Scored(NamedTuple):
    """What a report needs of one item's scores."""

    table: pd.DataFrame
    unit: str
    settings: dict[str, Any]
    #: A JPEG of the errors, or empty.
    overlay: bytes

    @classmethod
    def of(cls, item: Item, score: Callable[[Item], Scores]) -> "Scored":
        scores = score(item)
        return cls(
            scores.summary.reset_index(),
            getattr(scores, "unit", ""),
            {key: value for key, value in scores.settings.items() if key != "spacing"},
            thumbnail(scores.errors, item.picture) if isinstance(scores, MappedScores) else b"",
        )


class Scoring:
    """How a set is worked through: afresh, and stopping at a bad file. The command does neither."""

    def __init__(self) -> None:
        self.problems: dict[Item, str] = {}

    def failed(self, item: Item, error: Exception) -> None:
        """Raise, or add to `problems` and so leave the image out."""
        if isinstance(error, InputError):
            raise InputError(f"{item.prediction}: {error}") from error
        raise error

    def scored(self, item: Item, how: dict[str, Any], score: Callable[[], Scored]) -> Scored:
        """`how` is all that decides the scores, besides the item's files."""
        return score()

    def each(
        self, step: str, items: list[Item], work: Callable[[Item], _Value]
    ) -> Iterator[tuple[Item, _Value]]:
        """The items that have no problem, with the value of `work`."""
        for done, item in enumerate(items):
            report(step, done / len(items))
            try:
                if item not in self.problems:
                    yield item, work(item)
            except Cancelled:
                raise
            except Exception as error:
                self.failed(item, error)
        self.usable(items)

    def usable(self, items: list[Item]) -> list[Item]:
        """Without the images that failed for any method, so that the methods stay comparable."""
        bad = {item.truth for item in self.problems}
        if usable := [item for item in items if item.truth not in bad]:
            return usable
        item, problem = next(iter(self.problems.items()))
        raise InputError(f"No image could be scored. {item.prediction}: {problem}")


def evaluate_folders(
    predictions: Files | Mapping[str, Files],
    truth: Files,
    *,
    kind: str = "pixels",
    mask: Files | None = None,
    probability: Files | Mapping[str, Files] | None = None,
    images: Files | None = None,
    case_pattern: str | None = None,
    **options: Any,
) -> Report:
    """Pair files by name, score each pair, and summarise.

    Parameters
    ----------
    predictions
        A folder, glob or list of files; or a dict from a method's name to its files. Methods are
        compared on the images that all of them have.
    kind
        ``"pixels"``, ``"objects"``, ``"points"`` or ``"clusters"``.
    mask, probability, images
        Files that pair by name in the same way. The images are only drawn under the errors.
    case_pattern
        A regular expression whose first group is the patient or slide in an image's name.
    options
        The keywords of that kind's function, such as ``metrics``, ``classes`` and ``ignore``.
    """
    files = FileSet.of(predictions, truth, mask, probability, images)
    return score_set(files, kind, case_pattern, options, Scoring())


def score_set(
    files: FileSet, kind: str, case_pattern: str | None, options: dict[str, Any], scoring: Scoring
) -> Report:
    has_maps = any(item.probability for item in files.items)
    require_keywords(kind, options | ({"probability": None} if has_maps else {}))
    options = {"radius": None} | options if kind == "points" else options
    cases = {item.image: case_of(item.image, case_pattern) for item in files.items}
    found: dict[Item, Scored] = {}
    pairings = {}
    for method, items in files.by_method.items():
        how = {"kind": kind, "settings": options}
        score: Callable[[Item], Scores] = functools.partial(_other_scores, kind, options)
        if kind == "pixels":
            pairing, score = _pixel_scorer(items, scoring, **options)
            pairings[method], how["pairing"] = str(pairing), asdict(pairing)
        work = functools.partial(_scored, scoring, how, score)
        found.update(scoring.each(f"Scoring {method}", items, work))
    found = {item: found[item] for item in scoring.usable(files.items)}
    if len({each.unit for each in found.values()}) > 1:
        raise InputError("Only some of the files have a pixel size. Give one spacing for all.")
    rows = []
    for item, scored in found.items():
        where = {"method": item.method, "image": item.image, "case": cases[item.image]}
        rows.append(pd.concat([pd.DataFrame(where, scored.table.index), scored.table], axis=1))
    return Report(
        pd.concat(rows, ignore_index=True),
        files.unpaired,
        kind,
        scored.unit,
        scored.settings | options,
        pairings,
        {(item.method, item.image): each.overlay for item, each in found.items() if each.overlay},
        {item.prediction: problem for item, problem in scoring.problems.items()},
    )


def _scored(
    scoring: Scoring, how: dict[str, Any], score: Callable[[Item], Scores], item: Item
) -> Scored:
    return scoring.scored(item, how, lambda: Scored.of(item, score))


def _other_scores(kind: str, options: dict[str, Any], item: Item) -> Scores:
    return EVALUATORS[kind](item.prediction, item.truth, mask=item.mask, **options)


def _pixel_scorer(
    items: list[Item],
    scoring: Scoring,
    *,
    spacing: Any = None,
    metrics: Any = None,
    classes: Any = None,
    ignore: Any = None,
    **options: Any,
) -> tuple[Pairing, Callable[[Item], Scores]]:
    """Pair the values once, over all images, so that a class means the same in each."""
    settings = PixelSettings(**options)

    def opened(item: Item) -> Operands:
        """Read afresh for each pass, so that memory holds one image at a time."""
        return Operands.of(item.prediction, item.truth, item.mask)

    def compared(item: Item, overlaps: Overlaps | None = None) -> Comparison:
        return Comparison.of(opened(item), spacing, ignored, naming, overlaps)

    def score(item: Item) -> Scores:
        return compared(item, counted[item]).score(pairing, item.probability, metrics, settings)

    naming = Naming.of(given[:2] for _, given in scoring.each("Reading", items, opened))
    ignored = class_values(ignore, "ignore", naming)
    counted = dict(scoring.each("Counting", items, lambda item: compared(item).overlaps))
    pairing = pair(list(counted.values()), classes, ignored, naming)
    return pairing, score
