"""Points in CSV files, and in the JSON file of the MIDOG challenge."""

import csv
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array
from napari_pathseg.io.geojson import Annotation, in_pixels

CSV_SUFFIX = ".csv"
ORDERS = ("x,y", "row,column")
MITOSIS, NOT_MITOSIS = "Mitosis", "Not mitosis"
_MOST_BYTES = 256 * 2**20
_AXES = (("y", "x"), ("row", "column"), ("row", "col"), ("axis-0", "axis-1"))
_CLASS_TITLES = ("class", "kind", "classification", "category", "label")
_IMAGE_TITLES = ("image", "file", "filename", "file_name")
_FEWEST_LISTED_PIXELS = 3
# A row of cells can start with # too, as a title or as a spreadsheet's #N/A.
_COMMENT = re.compile(r'sep=|# |#(?![,;\t]|.*[,;\t][ "-]*\d)')


class WhichOrder(InputError):  # noqa: N818
    """The file does not say which of its columns is x."""


class WhichImage(InputError):  # noqa: N818
    """The file labels several `images`."""

    images: list[str]


def read_csv_points(file: Path, order: str | None, image: str | None) -> tuple[Annotation, ...]:
    if order not in (None, *ORDERS):
        raise InputError(f"order={order!r} is unknown. Use one of {ORDERS}.")
    rows = _rows(file)
    # ICPR keeps its rejected look-alikes in a file of their own.
    endings = {"_not_mitosis": NOT_MITOSIS, "_mitosis": MITOSIS}
    kind = next((kind for end, kind in endings.items() if file.stem.lower().endswith(end)), "")
    if rows and not rows[0][0].lstrip("+-.")[:1].isdigit():
        return _titled(file, rows, image, kind)
    points = _bare(file, rows, order, is_icpr=bool(kind))
    return tuple(Annotation(point, kind) for point in shapely.points(points))


def _rows(file: Path) -> list[list[str]]:
    """Without empty rows, and without the empty cells with which spreadsheets pad short ones."""
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file.name} is larger than the limit of 256 MiB. Split it.")
    try:
        with file.open(encoding="utf-8-sig") as stream:
            lines = [line for line in stream if line.strip() and not _COMMENT.match(line)]
        # A comma may be the decimal mark, so the others go first.
        delimiter = next((each for each in ";\t" if lines and each in lines[0].strip()), ",")
        cells = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except (UnicodeError, csv.Error, OSError) as error:
        raise InputError(
            f"{file.name} could not be read as CSV in UTF-8 ({error}). Save it as “CSV UTF-8”."
        ) from error
    # A quote that is never closed takes all the later rows into its cell.
    if cells and cells[-1][-1].count("\n") and not lines[-1].rstrip().endswith('"'):
        raise InputError(f"{file.name} has a quotation mark that is never closed. Remove it.")
    rows = [row for each in cells if (row := _trimmed(each))]
    _require_plain_numbers(file, {cell for row in rows for cell in row}, delimiter)
    return rows


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _require_plain_numbers(file: Path, cells: set[str], delimiter: str) -> None:
    """1.250 may be 1250, unless the file shows elsewhere that this is its decimal mark."""
    grouped = {cell for cell in cells if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell)}
    others = (re.fullmatch(r"-?\d+([.,])\d+", cell) for cell in cells - grouped)
    decimal_marks = {"."} if delimiter == "," else {found[1] for found in others if found}
    if unclear := sorted(cell for cell in grouped if cell[-4] not in decimal_marks):
        raise InputError(
            f"In {file.name}, {unclear[0]} could be a decimal or have a thousands separator. Save "
            "it with commas between the cells and no thousands separators."
        )


def _titled(
    file: Path, rows: list[list[str]], image: str | None, kind: str
) -> tuple[Annotation, ...]:
    titles = [title.casefold() for title in rows[0]]
    axes = next((pair for pair in _AXES if set(pair) <= set(titles)), None)
    if axes is None or "axis-2" in titles:
        raise InputError(
            f"{file.name} starts with {', '.join(rows[0][:6])}. Its first row must name the "
            "columns x and y, or row and column, in pixels."
        )
    if repeated := [axis for axis in axes if titles.count(axis) > 1]:
        raise InputError(f"{file.name} has several columns named {repeated[0]}. Keep one.")
    if long := [row for row in rows if len(row) > len(titles)]:
        raise InputError(
            f"{file.name} has a row with more cells than titles: {', '.join(long[0][:8])}. If "
            "commas are its decimal marks, separate the cells with semicolons."
        )
    records = [dict(zip(titles, row, strict=False)) for row in rows[1:]]
    if column := next((title for title in _IMAGE_TITLES if title in titles), None):
        chosen = _chosen(file, [record.get(column, "") for record in records], image)
        records = [record for record in records if record.get(column, "") == chosen]
    column = next((title for title in _CLASS_TITLES if title in titles), None)
    points = [_numbers(file, [record.get(axis, "") for axis in axes]) for record in records]
    kinds = [record.get(column, "") if column else kind for record in records]
    names = [record.get("status", "") for record in records]
    return tuple(map(Annotation, shapely.points(np.reshape(points, (-1, 2))), kinds, names))


def _bare(file: Path, rows: list[list[str]], order: str | None, *, is_icpr: bool) -> Array:
    numbers = [_numbers(file, row) for row in rows]
    widths = {len(row) for row in numbers}
    if all(map(_lists_pixels, numbers)):
        points, order = [row.reshape(-1, 2).mean(axis=0) for row in numbers], "x,y"
    elif widths == {2} or (widths == {3} and all(0 <= row[2] <= 1 for row in numbers)):
        points = [row[:2] for row in numbers]
        order = "x,y" if is_icpr and widths == {3} else order
    else:
        raise InputError(
            f"{file.name} has no titles, and rows of {sorted(widths)[:4]} numbers that are neither "
            "points nor lists of pixels. Add a first row that names the columns x and y."
        )
    if order is None:
        raise WhichOrder(
            f"{file.name} does not say whether it holds x,y or row,column (as TUPAC's files do). "
            'Say which, with order="x,y" or order="row,column", or add those titles as a first row.'
        )
    return np.reshape(points, (-1, 2))[:, :: -1 if order == "x,y" else 1]


def _lists_pixels(row: Array) -> bool:
    """ICPR 2012 lists a cell's pixels on one line, most of them next to the one before."""
    if len(row) % 2 or len(row) < 2 * _FEWEST_LISTED_PIXELS:
        return False
    return bool((np.abs(np.diff(row.reshape(-1, 2), axis=0)).sum(axis=1) == 1).mean() >= 0.5)


def _numbers(file: Path, cells: list[str]) -> Array:
    try:
        return in_pixels([float(cell.replace(",", ".")) for cell in cells])
    except ValueError as error:
        raise InputError(
            f"{file.name} has a row that is not all numbers of pixels: {', '.join(cells[:6])} "
            f"({error}). Correct it."
        ) from error


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"images", "annotations", "categories"}


def midog_points(file: Path, content: Any, image: str | None) -> tuple[Annotation, ...]:
    """It looks like COCO, but a box is x1, y1, x2, y2."""
    kinds = {each["id"]: str(each["name"]) for each in content["categories"]}
    names = {each["id"]: str(each["file_name"]) for each in content["images"]}
    boxes = in_pixels([each["bbox"] for each in content["annotations"]]).reshape(-1, 2, 2)
    if "mitotic figure" not in kinds.values() or not (boxes[:, 1] > boxes[:, 0]).all():
        raise InputError(
            f"{file.name} is a COCO file, but not MIDOG's, whose boxes are x1, y1, x2, y2. Export "
            "the points as CSV or GeoJSON."
        )
    chosen = _chosen(file, [names[each["image_id"]] for each in content["annotations"]], image)
    return tuple(
        Annotation(shapely.Point(box.mean(axis=0)[::-1]), kinds[each["category_id"]])
        for each, box in zip(content["annotations"], boxes, strict=True)
        if names[each["image_id"]] == chosen
    )


def _stem(name: str) -> str:
    """macOS keeps accents apart from their letters."""
    return unicodedata.normalize("NFC", Path(name).stem).casefold()


def _chosen(file: Path, names: list[str], image: str | None) -> str | None:
    """The name that the file has for `image`, which may have been saved in another format since."""
    distinct = sorted(set(names))
    if not distinct or (image is None and len(distinct) == 1):
        return next(iter(distinct), None)
    if image is None:
        error = WhichImage(
            f"{file.name} labels {len(distinct)} images. Choose one, as in image={distinct[0]!r}."
        )
        error.images = distinct
        raise error
    alike = [name for name in distinct if _stem(name) == _stem(image)]
    if image not in alike and len(alike) != 1:
        raise InputError(
            f"{file.name} has no labels for {image!r}. Its images are named like {distinct[0]!r}."
        )
    return image if image in alike else alike[0]
