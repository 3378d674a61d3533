"""Scoring folders of predictions, for one method or several."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.metrics.comparison import Comparison
from napari_pathseg.metrics.file_pairs import Files, case_of, files_by_name, image_name
from napari_pathseg.metrics.kinds import EVALUATORS, require_keywords
from napari_pathseg.metrics.naming import Naming, class_values
from napari_pathseg.metrics.operands import Operands
from napari_pathseg.metrics.pairing import pair
from napari_pathseg.metrics.report import Report, thumbnail
from napari_pathseg.metrics.results import MappedScores, Scores, SegmentationScores
from napari_pathseg.metrics.settings import PixelSettings


class _Item(NamedTuple):
    """The files of one image, for one method."""

    prediction: Path
    truth: Path
    mask: Path | None
    probability: Path | None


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
    require_keywords(kind, options | ({} if probability is None else {"probability": probability}))
    options = {"radius": None} | options if kind == "points" else options
    methods = _by_method(predictions)
    maps = {} if probability is None else _by_method(probability, like=methods)
    truths = files_by_name(truth)
    predicted = {method: _named(files, truths) for method, files in methods.items()}
    names = [name for name in truths if all(name in own for own in predicted.values())]
    if not names:
        examples = [next(iter(own.values())).name for own in (*predicted.values(), truths)]
        raise InputError(f"No names pair up, such as {' and '.join(examples)}. Rename the files.")
    paired = set(names)
    unpaired = [
        file
        for own in (truths, *predicted.values())
        for name, file in own.items()
        if name not in paired
    ]
    masks = _required(mask, names, truths, "mask")
    pictures = {} if images is None else _named(images, truths, photographs=True)
    rows, overlays, notes, units = [], {}, {}, set()
    for method, files in predicted.items():
        own_maps = _required(maps.get(method), names, truths, "probability map")
        items = [_Item(files[n], truths[n], masks.get(n), own_maps.get(n)) for n in names]
        scored = _pixels(items, **options) if kind == "pixels" else _others(items, kind, options)
        for done, (name, scores) in enumerate(zip(names, scored, strict=True)):
            report(f"Scoring {method}", done / len(names))
            shown = image_name(truths[name])
            where = {"method": method, "image": shown, "case": case_of(shown, case_pattern)}
            table = scores.summary.reset_index()
            rows.append(pd.concat([pd.DataFrame(where, table.index), table], axis=1))
            if isinstance(scores, MappedScores):
                with _blaming(pictures.get(name, truths[name])):
                    overlays[method, shown] = thumbnail(scores.errors, pictures.get(name))
            if isinstance(scores, SegmentationScores):
                notes[method] = str(scores.pairing)
            units.add(getattr(scores, "unit", ""))
    if len(units) > 1:
        raise InputError("Only some of the files have a pixel size. Give one spacing for all.")
    settings = {key: value for key, value in scores.settings.items() if key != "spacing"}
    table = pd.concat(rows, ignore_index=True)
    return Report(table, tuple(unpaired), kind, units.pop(), settings | options, notes, overlays)


def _by_method(files: Any, like: Mapping[str, Files] | None = None) -> Mapping[str, Files]:
    if not isinstance(files, Mapping):
        is_path = isinstance(files, str | os.PathLike) and Path(files).is_dir()
        name = next(iter(like)) if like else Path(files).resolve().name if is_path else "prediction"
        files = {name: files}
    if not files or (like and files.keys() != like.keys()):
        raise InputError("Give files for each method: predictions, and probability maps if any.")
    return dict(files)


def _named(
    files: Files, truths: Mapping[str, Path], *, photographs: bool = False
) -> dict[str, Path]:
    """One file that was named outright goes with a single truth, whatever the two are called."""
    found = files_by_name(files, photographs=photographs)
    is_one_file = isinstance(files, str | os.PathLike) and Path(files).is_file()
    if is_one_file and len(truths) == 1:
        return dict(zip(truths, found.values(), strict=False))
    return found


def _required(
    files: Files | None, names: list[str], truths: Mapping[str, Path], what: str
) -> dict[str, Path]:
    found = {} if files is None else _named(files, truths)
    if files is not None and (
        missing := [truths[name].name for name in names if name not in found]
    ):
        raise InputError(f"There is no {what} for {', '.join(missing[:5])}. Check the names.")
    return found


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    """A bad file stops the run: a mean without it would mislead."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _others(items: list[_Item], kind: str, options: dict[str, Any]) -> Iterator[Scores]:
    for item in items:
        with _blaming(item.prediction):
            scores = EVALUATORS[kind](item.prediction, item.truth, mask=item.mask, **options)
        yield scores


def _pixels(
    items: list[_Item],
    *,
    spacing: Any = None,
    metrics: Any = None,
    classes: Any = None,
    ignore: Any = None,
    **options: Any,
) -> Iterator[Scores]:
    """Pair the values once, over all images, so that a class means the same in each."""
    settings = PixelSettings(**options)

    def opened(step: str) -> Iterator[tuple[_Item, Operands]]:
        """Read afresh for each pass, so that memory holds one image at a time."""
        for done, item in enumerate(items):
            report(step, done / len(items))
            with _blaming(item.prediction):
                given = Operands.of(*item[:3])
            yield item, given

    naming = Naming.of(given[:2] for _, given in opened("Reading"))
    ignored, counted = class_values(ignore, "ignore", naming), []
    for item, given in opened("Counting"):
        with _blaming(item.prediction):
            counted.append(Comparison.of(given, spacing, ignored, naming).overlaps)
    pairing = pair(counted, classes, ignored, naming)
    for (item, given), overlaps in zip(opened("Scoring"), counted, strict=True):
        with _blaming(item.prediction):
            comparison = Comparison.of(given, spacing, ignored, naming, overlaps)
            scores = comparison.score(pairing, item.probability, metrics, settings)
        yield scores
