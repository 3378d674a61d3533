"""The slide formats of particular scanners, through OpenSlide."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from napari_pathseg.core.files import decoding
from napari_pathseg.core.image import Image, require_sane_size
from napari_pathseg.core.tiling import TILE
from napari_pathseg.core.types import Array, Plane, Window
from napari_pathseg.io.calibration import from_pixel_sides
from napari_pathseg.io.levels import Level

SCANNER_SUFFIXES = (".ndpi", ".scn", ".mrxs", ".bif", ".dcm")


def read_scan(file: Path) -> Image:
    """Only the scanned part, as in QuPath, whose annotations count from its corner."""
    with decoding(file):
        slide = _opened(file)
        about = {key.removeprefix("openslide."): value for key, value in slide.properties.items()}
        corner = int(about.get("bounds-x", 0)), int(about.get("bounds-y", 0))
        size = np.array(slide.dimensions[::-1])
        scanned = np.array(
            [about.get("bounds-height", size[0]), about.get("bounds-width", size[1])]
        )
        shares = scanned.astype(int) / size
        background = f"#{about.get('background-color', 'ffffff')}"
        levels = []
        for number, (columns, rows) in enumerate(slide.level_dimensions):
            shape = max(round(rows * shares[0]), 1), max(round(columns * shares[1]), 1)
            require_sane_size(shape)
            reader = _LevelReader(file, number, corner, background)
            levels.append(Level(reader.read, (*shape, 3), np.dtype(np.uint8)).lazy((TILE, TILE)))
        sides = [float(about.get(f"mpp-{axis}", math.nan)) for axis in "xy"]
    return Image(tuple(levels), "YXS", from_pixel_sides(*sides), path=file)


@dataclass(frozen=True)
class _LevelReader:
    """Holds no handle, so that it can be sent to another process."""

    file: Path
    number: int
    corner: tuple[int, int]
    background: str

    def read(self, plane: Plane, window: Window) -> Array:
        rows, columns = window
        size = columns.stop - columns.start, rows.stop - rows.start
        with decoding(self.file):
            slide = _opened(self.file)
            try:
                step = slide.level_downsamples[self.number]
                x, y = np.rint(np.multiply((columns.start, rows.start), step) + self.corner)
                region = slide.read_region((int(x), int(y)), self.number, size)
            except Exception:
                # After one bad tile, a handle refuses all the good ones too.
                _handle.cache_clear()
                raise
        # What was never scanned is transparent, and would otherwise be black.
        picture = PIL.Image.new("RGB", size, self.background)
        picture.paste(region, mask=region)
        return np.asarray(picture)


def _opened(file: Path) -> Any:
    return _handle(file, file.stat().st_mtime_ns)


@functools.lru_cache(maxsize=4)
def _handle(file: Path, modified: int) -> Any:
    import openslide

    return openslide.OpenSlide(file)
