"""One tone curve an image, which makes its cytoplasm and its nuclei as dark as they usually are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.image import Image
from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.excerpt import as_rgb
from napari_pathseg.mitosis.scales import FINE_UM, MATCH_UM
from napari_pathseg.mitosis.staining import DENSITY, from_density, is_clearly_stained

# The median and the 99th percentile of red, green and blue density, typical of the training slides.
_USUAL = np.array([[0.22, 0.8, 0.37], [0.88, 2.05, 0.99]])
# Tissue with no nuclei must not be darkened until it seems to have some.
_MOST_GAIN, _MOST_EXPONENT = 1.7, 1.5
# In less tissue than this, the darkest part may be a single cell, and the curve does less.
_ENOUGH_MM2, _ENOUGH_CELLS = 0.04, 6
_MOST_READ_WHOLE, _SAMPLES = 64_000_000, 70_000
_PATCH_UM, _MOST_PATCHES, _ENOUGH_PATCHES = 50, 400, 60


@dataclass(frozen=True, eq=False)
class ToneCurve:
    """`table` is 1 x 256 x 3."""

    table: Array

    @classmethod
    def of(cls, image: Image) -> "ToneCurve":
        """From all over the image, so that neither tiles nor a region change it."""
        return cls._fitted(*_tissue_sample(image))

    @classmethod
    def of_patches(cls, patches: Sequence[Array]) -> "ToneCurve":
        """From the rims of one slide's patches, each of which has a dark cell in its middle."""
        rims = []
        for patch in patches:
            rows, columns = np.indices(patch.shape[:2])
            away = np.hypot(rows - rows.mean(), columns - columns.mean()) * FINE_UM
            rims.append(patch[away > MATCH_UM][::9])
        pixels = np.concatenate(rims)
        # Patches from all over a slide say more about it than one piece of their area would.
        area_mm2 = _ENOUGH_MM2 * len(patches) / _ENOUGH_CELLS
        return cls._fitted(pixels[is_clearly_stained(pixels)], area_mm2)

    @classmethod
    def _fitted(cls, pixels: Array, area_mm2: float) -> "ToneCurve":
        own = np.quantile(DENSITY[pixels], [0.5, 0.99], axis=0) if len(pixels) else _USUAL
        own, trust = own.clip(0.02), min(area_mm2 / _ENOUGH_MM2, 1)
        gain = (_USUAL[1] / own[1]).clip(1 / _MOST_GAIN, _MOST_GAIN)
        exponent = np.log(_USUAL[1] / _USUAL[0]) / np.log(own[1] / own[0]).clip(1e-3)
        exponent = exponent.clip(1 / _MOST_EXPONENT, _MOST_EXPONENT)
        density = gain**trust * own[1] * (DENSITY[:, np.newaxis] / own[1]) ** exponent**trust
        return cls(from_density(density)[np.newaxis])

    def __call__(self, pictures: Array) -> Array:
        """One picture or several."""
        if not pictures.size:
            return pictures
        rows = pictures.reshape(-1, *pictures.shape[-2:])
        return np.asarray(cv2.LUT(rows, self.table)).reshape(pictures.shape)


def _tissue_sample(image: Image) -> tuple[Array, float]:
    """N x 3 pixels, and the mm² that they stand for."""
    assert image.pixel_size_um
    if math.prod(image.size) <= _MOST_READ_WHOLE:
        stride = math.ceil(math.sqrt(math.prod(image.size) / _SAMPLES))
        rows, columns = (slice(0, side, stride) for side in image.size)
        pixels = _stained(image, image.read((), (rows, columns)))
    else:
        stride = max(round(1 / image.pixel_size_um), 1)
        pixels = _from_patches(image, round(_PATCH_UM / image.pixel_size_um), stride)
    return pixels, len(pixels) * (stride * image.pixel_size_um / 1000) ** 2


def _from_patches(image: Image, side: int, stride: int) -> Array:
    """Scattered over a slide, until enough of them have met tissue."""
    last = np.maximum(np.subtract(image.size, side), 1)
    found: list[Array] = []
    enough = _ENOUGH_PATCHES * (side / stride) ** 2
    for top, left in np.random.default_rng(0).integers(last, size=(_MOST_PATCHES, 2)).tolist():
        report("Measuring the stain", len(found) / _MOST_PATCHES)
        patch = image.read((), (slice(top, top + side), slice(left, left + side)))
        found.append(_stained(image, patch[::stride, ::stride]))
        if sum(map(len, found)) >= enough:
            break
    return np.concatenate(found)


def _stained(image: Image, values: Array) -> Array:
    pixels = as_rgb(image, values).reshape(-1, 3)
    return np.asarray(pixels[is_clearly_stained(pixels)])
