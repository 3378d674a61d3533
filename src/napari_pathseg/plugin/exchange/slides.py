"""From a slide's file to layers."""

import dataclasses
import math
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement
from napari_pathseg.io.files import IMAGE_SUFFIXES, read_image
from napari_pathseg.io.inputs import PATH_KEY
from napari_pathseg.io.label_tiff import holds_labels
from napari_pathseg.plugin.exchange.dialogs import ask_and_add
from napari_pathseg.plugin.layers import LayerSpec, image_specs, name_of

_SHRINK = 4


def saved_layers(path: str) -> list[Any]:
    return slide_layers(read_image(path), name_of(path))


def slide_layers(image: Image, name: str) -> list[Any]:
    """As napari's layer data, in micrometres if the pixel size is known."""
    placement = Placement.plain(len(image.shape), image.pixel_size_um)
    specs = image_specs(_with_overview(image), name)
    if image.path and holds_labels(image.path):
        # In memory if they fit, so that they can be painted.
        labels = specs[0].data if image.is_slide else np.asarray(image.levels[0])
        specs = [LayerSpec("labels", "labels", name, labels)]
    found = [spec.layer_data(placement) for spec in specs]
    for _, keywords, _ in found:
        keywords["metadata"] = {PATH_KEY: str(image.path)}
    return found


def _with_overview(image: Image) -> Image:
    """Where the file's pyramid stops at a level too large to show, go on by skipping pixels."""
    levels, planes = list(image.levels), (slice(None),) * len(image.stack)
    last, step = levels[-1], 1
    while math.prod(image.level_size(-1)) > tiling.ONE_PIECE * step**2:
        step *= _SHRINK
        levels.append(last[(*planes, slice(None, None, step), slice(None, None, step))])
    if step > 1 and not image.stack:
        # It takes a pass over the whole level, which panning must not repeat.
        levels[-1] = np.asarray(levels[-1])
    return dataclasses.replace(image, levels=tuple(levels))


def ask_to_open_slide() -> None:
    """File > IO Utilities."""
    ask_and_add("Open a slide or TIFF", IMAGE_SUFFIXES, saved_layers)
