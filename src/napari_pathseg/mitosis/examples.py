"""The user's reviews, or fields and points, made ready to train on."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.listing import list_files
from napari_pathseg.mitosis.excerpt import fine_step, square_around
from napari_pathseg.mitosis.fields import Field
from napari_pathseg.mitosis.labels import marks_on, pair_with_labels
from napari_pathseg.mitosis.result import MitosisResult, places, result_from_tree
from napari_pathseg.mitosis.review import REJECTED, UNREVIEWED
from napari_pathseg.mitosis.settings import MITOSIS_KIND, MitosisTrainingSettings
from napari_pathseg.mitosis.suitability import require_usable

SAVED_SUFFIX = ".mitosis.pathseg"
# In fine pixels: 6 GB, or 125 mm².
_MOST_PIXELS = 2 * 10**9
_AROUND_A_DECISION = 192
# An unreviewed cell with this score may be a mitosis, and so teaches nothing.
_DOUBTFUL = 0.05


def read_fields(images: Any, points: Any, settings: MitosisTrainingSettings) -> list[Field]:
    """All are read at the start, so that a bad one stops the run before it has begun."""
    sources = list(images) if isinstance(images, list | tuple) else [images]
    reviews = _reviews(sources) if points is None else []
    if reviews:
        fields = [each for at, review in enumerate(reviews) for each in _decided(review, str(at))]
        if not any(len(field.mitoses) for field in fields):
            raise InputError("No mitosis has been accepted or added. Review some cells first.")
        return fields
    fields = _labelled(pair_with_labels(sources, points), settings)
    if not any(len(field.mitoses) for field in fields):
        raise InputError("The labels hold no mitosis. Check that they are these fields' points.")
    return fields


def _reviews(sources: list[Any]) -> list[MitosisResult]:
    """Of results, their files, and folders that hold any."""
    found = [each for each in sources if isinstance(each, MitosisResult)]
    for path in (
        Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike)
    ):
        if path.name.endswith(".pathseg") or any(path.glob(f"*{SAVED_SUFFIX}")):
            files = list_files([path], (SAVED_SUFFIX,))
            found += [container.read(file, {MITOSIS_KIND: result_from_tree}) for file in files]
    return found


def _decided(result: MitosisResult, case: str) -> Iterator[Field]:
    """A small field around each decision."""
    table, image = result.within(None).table, result.source.image
    is_open, is_rejected = table["status"] == UNREVIEWED, table["status"] == REJECTED
    decided = places(table[~is_open])
    if not len(decided):
        return
    if image is None:
        raise InputError(f"The image {result.source.path} is missing or has changed. Put it back.")
    marks = {
        "mitoses": places(table[~is_open & ~is_rejected]),
        "lookalikes": places(table[is_rejected]),
        "ignored": places(table[is_open & (table["score"] > _DOUBTFUL)]),
    }
    step = fine_step(image)
    for done, centre in enumerate(decided):
        report("Reading", done / len(decided))
        near = {
            name: each[np.abs(each - centre).max(axis=1, initial=0) < step * _AROUND_A_DECISION / 2]
            for name, each in marks.items()
        }
        yield Field.of(image, case, square_around(centre, _AROUND_A_DECISION, step), **near)


def _labelled(pairs: list[tuple[Any, Any]], settings: MitosisTrainingSettings) -> list[Field]:
    fields, pixels = [], 0.0
    for number, (source, labels) in enumerate(pairs):
        report("Reading", number / len(pairs))
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        name = path.name if path else getattr(source, "name", f"Field {number + 1}")
        try:
            image = as_image(source, pixel_size_um=settings.pixel_size_um)
            require_usable(image)
            if (pixels := pixels + np.prod(image.size) / fine_step(image) ** 2) > _MOST_PIXELS:
                raise InputError("With it, the fields pass the limit of 125 mm². Give fewer.")
            marks = marks_on(image, labels, None if settings.order == "unknown" else settings.order)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        # As in H03_00Aa, a name's first part is taken for the slide.
        fields.append(Field.of(image, name.split("_")[0], None, **marks))
    return fields
