"""The user's reviews, or fields and points, made ready to train on."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.io.files import IMAGE_SUFFIXES
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.listing import list_files
from napari_pathseg.mitosis.excerpt import fine_step, square_around
from napari_pathseg.mitosis.fields import Field
from napari_pathseg.mitosis.labels import marks_on
from napari_pathseg.mitosis.normalisation import ToneCurve
from napari_pathseg.mitosis.pairing import pair_with_labels
from napari_pathseg.mitosis.result import MitosisResult, places, result_from_tree
from napari_pathseg.mitosis.review import REJECTED, UNREVIEWED
from napari_pathseg.mitosis.settings import MITOSIS_KIND, SAVED_SUFFIX, MitosisTrainingSettings
from napari_pathseg.mitosis.suitability import require_usable

# All the fields stay in memory, and these make 6 GB. Stage 1 takes each in one piece.
_MOST_MM2, _LARGEST_FIELD_MM2 = 125, 10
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
    """Of results, their files, and folders or globs of those. Empty if the sources are fields."""
    found = [each for each in sources if isinstance(each, MitosisResult)]
    paths = [each for each in sources if isinstance(each, str | os.PathLike)]
    files = list_files(paths, (SAVED_SUFFIX, *IMAGE_SUFFIXES), (".overlay.png",))
    saved = [file for file in files if file.suffix == ".pathseg"]
    if (found or saved) and (len(saved) < len(files) or len(found) + len(paths) < len(sources)):
        raise InputError(
            f'There are both reviews and images. For the reviews, give "*{SAVED_SUFFIX}" alone. '
            "For the images, say where their points are."
        )
    return found + [container.read(file, {MITOSIS_KIND: result_from_tree}) for file in saved]


def _decided(result: MitosisResult, case: str) -> Iterator[Field]:
    """A small field around each decision."""
    table, image = result.unclipped_table, result.source.image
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
    step, curve = fine_step(image), ToneCurve.of(image)
    for done, centre in enumerate(decided):
        report("Reading", done / len(decided))
        near = {
            name: each[np.abs(each - centre).max(axis=1, initial=0) < step * _AROUND_A_DECISION / 2]
            for name, each in marks.items()
        }
        yield Field.of(
            image, case, square_around(centre, _AROUND_A_DECISION, step), **near
        ).normalised(curve)


def _labelled(pairs: list[tuple[Any, Any]], settings: MitosisTrainingSettings) -> list[Field]:
    fields, total = [], 0.0
    for number, (source, labels) in enumerate(pairs):
        report("Reading", number / len(pairs))
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        name = path.name if path else getattr(source, "name", f"Field {number + 1}")
        try:
            image = as_image(source, pixel_size_um=settings.pixel_size_um)
            area = math.prod(image.size) * (require_usable(image) / 1000) ** 2
            if area > _LARGEST_FIELD_MM2 or (total := total + area) > _MOST_MM2:
                raise InputError(
                    f"The limits are {_LARGEST_FIELD_MM2} mm² a field and {_MOST_MM2} mm² in all. "
                    "Give smaller or fewer fields, or review the slide and train on that."
                )
            marks = marks_on(image, labels, None if settings.order == "unknown" else settings.order)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        # As in H03_00Aa, a name's first part is taken for the slide.
        fields.append(Field.of(image, name.split("_")[0], None, **marks).normalised())
    return fields
