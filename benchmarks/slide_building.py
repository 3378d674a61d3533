"""A slide of any size, made of real H&E fields, with strokes."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pandas as pd
import tifffile

import napari_pathseg as ps
from napari_pathseg.core.types import Array

PIXEL_UM = 0.25
_TILE, _FIELDS, _LEVELS = 256, 12, (1, 4, 16)
# In tiles: the side of a field.
_BLOCK = 4


def is_tissue(rows: Array, columns: Array) -> Array:
    """Of places from 0 to 1: an oval with a hole, and a smaller piece. They cover 45%."""
    oval = np.hypot((rows - 0.45) / 0.4, (columns - 0.42) / 0.35)
    return ((oval < 1) & (oval > 0.15)) | (np.hypot(rows - 0.85, columns - 0.85) < 0.1)


def build(data: Path, path: Path, side: int) -> None:
    """A tiled JPEG pyramid. Equal tiles are encoded once, so it takes seconds."""
    table = pd.read_csv(data / "mitosis" / "fields.csv")
    names = table.loc[table["split"] == "train", "image"].iloc[::6][:_FIELDS]
    block = _TILE * _BLOCK
    fields = [
        ps.read_image(data / "mitosis" / "fields" / n).levels[0][:block, :block] for n in names
    ]
    glass = np.random.default_rng(0).normal(242, 1.5, (block, block, 3)).astype(np.uint8)
    blocks = math.ceil(side / block)
    places = (np.indices((blocks, blocks)) + 0.5) * block / side
    layout = is_tissue(*places) * np.random.default_rng(0).integers(
        1, len(fields) + 1, places[0].shape
    )
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        own = {"subifds": len(_LEVELS) - 1, "resolution": (1e4 / PIXEL_UM,) * 2}
        for factor in _LEVELS:
            length = math.ceil(side / factor)
            tiff.write(
                _tiles([glass, *fields], layout, factor, length),
                shape=(length, length, 3),
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                resolutionunit="centimeter",
                **own,
            )
            own = {"subfiletype": 1}


def _tiles(pictures: list[Array], layout: Array, factor: int, length: int) -> Iterator[bytes]:
    shrunk = [cv2.resize(p, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA) for p in pictures]
    block = len(shrunk[0])
    span, layout = max(_TILE // block, 1), np.pad(layout, (0, _TILE))

    @functools.cache
    def encoded(numbers: tuple[int, ...], top: int, left: int) -> bytes:
        whole = np.vstack(
            [np.hstack([shrunk[n] for n in row]) for row in np.reshape(numbers, (span, -1))]
        )
        tile = np.ascontiguousarray(whole[top : top + _TILE, left : left + _TILE])
        return imagecodecs.jpeg8_encode(tile, 75, subsampling="420")

    for top in range(0, length, _TILE):
        for left in range(0, length, _TILE):
            numbers = layout[top // block :, left // block :][:span, :span]
            yield encoded(tuple(numbers.flat), top % block, left % block)


def clicks(path: Path) -> dict[int, Array]:
    """Dark and pale tissue, in three parts of the slide."""
    level = ps.read_image(path).levels[0]
    found: dict[int, list[Array]] = {1: [], 2: []}
    for place in ((0.2, 0.4), (0.65, 0.3), (0.85, 0.85)):
        top, left = corner = (np.array(place) * len(level)).astype(int)
        green = cv2.blur(np.asarray(level[top : top + 512, left : left + 512, 1]), (25, 25))[
            ::32, ::32
        ]
        order = np.argsort(green, axis=None)
        for value, chosen in ((1, order[:6]), (2, order[-80:-74])):
            found[value].append(
                corner + 32 * np.column_stack(np.unravel_index(chosen, green.shape))
            )
    return {value: np.vstack(points) for value, points in found.items()}
