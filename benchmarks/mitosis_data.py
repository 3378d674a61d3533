"""The public mitosis data, and the part of it that the bundled model never trains on."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import napari_pathseg as ps
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.fields import Field

PATCH_UM = 0.25
_KINDS = {"mitoses": "mitosis", "lookalikes": "lookalike", "ignored": "ignore"}
_CENTRE = np.array([[63.5, 63.5]])


def labelled_images(data: Path, split: str) -> Iterator[tuple[ps.Image, str, dict[str, Array]]]:
    """Each field of a split, with its slide's name and its points of each kind."""
    folder = data / "mitosis"
    fields, points = (pd.read_csv(folder / name) for name in ("fields.csv", "points.csv"))
    for row in fields[fields["split"] == split].itertuples():
        own = points[points["image"] == row.image]
        marks = {
            name: own.loc[own["kind"] == kind, ["y", "x"]].to_numpy(float)
            for name, kind in _KINDS.items()
        }
        image = ps.as_image(folder / "fields" / row.image, pixel_size_um=row.pixel_size_um)
        yield image, row.case, marks


def whole_fields(data: Path, split: str) -> list[Field]:
    return [Field.of(image, case, **marks) for image, case, marks in labelled_images(data, split)]


def other_labs(data: Path, *, held_out: bool) -> list[Field]:
    """Tiles of several organs with hardly a mitosis. Every fourth is held out."""
    files = sorted((data / "mitosis" / "other_labs").glob("*.jpg"))
    chosen = [file for number, file in enumerate(files) if (number % 4 == 1) == held_out]
    return [Field(ps.read_image(file).levels[0], file.stem) for file in chosen]


def patches(data: Path, *, held_out: bool) -> list[Field]:
    """One cell each. Every twelfth case of AMi-Br is held out."""
    folder = data / "mitosis"
    table = pd.read_csv(folder / "patches.csv")
    # AtNorM-MD names no cases, but its files are in the order of its slides.
    batches = "AtNorM " + (table["file"].str.extract(r"(\d+)\.")[0].astype(int) // 50).astype(str)
    table["case"] = table["case"].fillna(batches)
    cases = sorted(set(table.loc[table["file"].str.startswith("AMi-Br"), "case"]))
    found = []
    for row in table[table["case"].isin(cases[::12]) == held_out].itertuples():
        picture = ps.read_image(folder / "patches" / row.file).levels[0]
        # A patch from an image's edge was padded with black, and its cell is not in the middle.
        if min(edge.mean() for edge in (*picture[[0, -1]], picture[:, 0], picture[:, -1])) > 12:
            field = Field(picture, row.case, is_complete=row.file.startswith("ICPR14"))
            kind = "mitoses" if row.kind == "mitosis" else "lookalikes"
            found.append(dataclasses.replace(field, **{kind: _CENTRE}))
    return found
