"""The overlay picture that every command writes."""

from collections.abc import Callable, Mapping
from pathlib import Path

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.core.types import Array, Plane
from napari_pathseg.core.view import View
from napari_pathseg.io.exports import write_overlay

_OVERLAY_PIXELS = 2048 * 2048


def write_preview(
    path: Path,
    image: Image,
    region: Region,
    labels_on: Callable[[Grid, Plane], Array],
    colours: Mapping[int, str],
) -> None:
    """The overlay of a region, shrunk to fit a screen. Of a stack, the middle plane."""
    grid = Grid.fitting(region.window, _OVERLAY_PIXELS)
    plane = tuple(length // 2 for length in image.stack)
    picture = View(image, region, grid.step, image.intensity).read(plane, grid.window)
    write_overlay(path, picture, labels_on(grid, plane), colours)
