"""Running the cascade on one tile."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from napari_pathseg.core import tiling
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.core.types import Array, Window
from napari_pathseg.mitosis.blue_ratio import find_nuclei, nuclear_threshold
from napari_pathseg.mitosis.excerpt import Excerpt, as_rgb, fine_step
from napari_pathseg.mitosis.model import MitosisModel
from napari_pathseg.mitosis.normalisation import ToneCurve
from napari_pathseg.mitosis.peaks import find_peaks
from napari_pathseg.mitosis.scales import STRIDE
from napari_pathseg.mitosis.staining import cell_colours, is_stained, tissue_cells

# In cells: further than stage 1 sees, and than closing the tissue reaches.
_HALO = 8
# Of a tile. One field of a microscope's camera fits in it, but on a slide memory matters more.
_PIXELS_PER_CELL, _PIXELS_PER_CELL_ON_SLIDE = 12, 16


@dataclass(frozen=True)
class Scanned:
    """What was found in the cells of one tile."""

    tissue: Array
    #: Stage 1's probability, from 0 to 255.
    first_stage: Array
    #: N x 3 colours of the tissue.
    colours: Array
    #: For each candidate: row, column, stage 1's probability and the cascade's.
    candidates: Array

    @classmethod
    def glass(cls, shape: tuple[int, ...]) -> "Scanned":
        nothing = np.zeros(shape, np.uint8)
        return cls(nothing > 0, nothing, np.empty((0, 3), np.uint8), np.empty((0, 4)))


@dataclass(frozen=True, eq=False)
class Scanner:
    """The cells are laid from the image's corner, so neither tiles nor a region move a point."""

    image: Image
    region: Region
    model: MitosisModel
    #: As in the settings.
    candidates: str
    #: The finest detail to read, in the image's pixels.
    detail: float
    curve: ToneCurve

    @functools.cached_property
    def coarse(self) -> Grid:
        return Grid.covering(Grid(self.image.size).window, 2 * fine_step(self.image))

    @functools.cached_property
    def cells(self) -> Grid:
        rows, columns = (math.ceil(side / STRIDE) for side in self.coarse.shape)
        step = self.coarse.step * STRIDE
        return Grid((rows, columns), ((step - 1) / 2, (step - 1) / 2), step)

    @functools.cached_property
    def window(self) -> Window:
        """The cells under the region."""
        return self.cells.support(Grid(self.image.size).crop(self.region.window))

    def tiles(self) -> list[Window]:
        """The parts of `window` in the region, scattered so that the first are a fair sample."""
        cells = self.cells.crop(self.window)
        side = tiling.TILE // (
            _PIXELS_PER_CELL_ON_SLIDE if self.image.is_slide else _PIXELS_PER_CELL
        )
        extents = [
            (self.region.extent(cells.crop(at)), at) for at in tiling.windows(cells.shape, side)
        ]
        found = [_in_quarters(extent, tile, side) for extent, tile in extents if extent]
        return [found[at] for at in np.random.default_rng(0).permutation(len(found))]

    def scan(self, tile: Window) -> Scanned:
        own = tiling.shifted(tile, self.window)
        outer, inner = tiling.with_halo(own, _HALO, self.cells.shape)
        cells = self.cells.crop(outer)
        rows, columns = (
            slice(side.start * STRIDE, min(side.stop * STRIDE, length))
            for side, length in zip(outer, self.coarse.shape, strict=True)
        )
        grid = self.coarse.crop((rows, columns))
        excerpt = Excerpt.under(self.image, grid, self.detail)
        coarse = excerpt.on(grid)
        colours = cell_colours(coarse)
        tissue = tissue_cells(colours)
        if self.region.tissue:
            # The centres of the last cells may lie past the image's edge.
            centres = map(np.minimum, cells.coordinates(), np.subtract(self.image.size, 1))
            tissue &= self.region.tissue.contains(*centres)
        if not tissue[inner].any():
            return Scanned.glass(cells.crop(inner).shape)

        predictor = self.model.predictor
        outputs = predictor.find(self.curve(coarse))
        at_cells, points, first = self._candidates(coarse, outputs)
        points = grid.to_pixels(points).clip(0, np.subtract(self.image.size, 1))
        is_own = np.zeros_like(tissue)
        is_own[inner] = tissue[inner]
        is_kept = is_own[tuple(at_cells.T)] & self.region.contains(*points.T)
        points, first = points[is_kept], first[is_kept]
        patches = self.curve(excerpt.patches(points, grid.step / 2))
        logits = predictor.judge(patches, None if self.candidates == "blue_ratio" else first)
        return Scanned(
            tissue[inner],
            np.rint(255 * expit(outputs[0][inner]) * tissue[inner]).astype(np.uint8),
            colours[is_own & is_stained(colours)],
            np.column_stack([points, expit(first), predictor.probability(logits)]),
        )

    def _candidates(self, coarse: Array, outputs: Array) -> tuple[Array, Array, Array]:
        """Their cells, their places in coarse pixels, and stage 1's logits."""
        found = []
        if self.candidates != "blue_ratio":
            found.append(find_peaks(outputs, self.model.predictor.least_logit))
        if self.candidates != "network":
            nuclei, _ = find_nuclei(coarse, self._nuclear_threshold)
            nearby = cv2.dilate(outputs[0], np.ones((3, 3), np.uint8))
            found.append((nuclei // STRIDE, nuclei, nearby[tuple(nuclei.T // STRIDE)]))
        cells, points, logits = map(np.concatenate, zip(*found, strict=True))
        return cells, points, logits

    @functools.cached_property
    def _nuclear_threshold(self) -> float:
        sample = as_rgb(self.image, self.image.sample)
        stained = sample[is_stained(sample)]
        return nuclear_threshold(stained if len(stained) else sample)


def _in_quarters(extent: Window, tile: Window, side: int) -> Window:
    """A part of a tile, rounded outwards. Each new size costs memory that torch does not return."""
    quarter = math.ceil(side / 4)
    rows, columns = (
        slice(
            whole.start + part.start // quarter * quarter,
            min(whole.start + math.ceil(part.stop / quarter) * quarter, whole.stop),
        )
        for part, whole in zip(extent, tile, strict=True)
    )
    return rows, columns
