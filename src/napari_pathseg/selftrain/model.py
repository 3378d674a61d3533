"""A trained model, and applying it to any image."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core import container, tiling
from napari_pathseg.core.glass import on_tissue
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import MARGIN, Region
from napari_pathseg.core.settings import ImageSettings, keywords_from
from napari_pathseg.core.store import kept
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, PathLike, Plane, Window
from napari_pathseg.core.view import View
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.source import Source
from napari_pathseg.selftrain.bank import FeatureBank, Tile, make_patch
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.committee import Committee
from napari_pathseg.selftrain.embedding import Embedding
from napari_pathseg.selftrain.features import Palette
from napari_pathseg.selftrain.imaging import Imaging
from napari_pathseg.selftrain.looks import Look, widened
from napari_pathseg.selftrain.marks import Marks
from napari_pathseg.selftrain.members import KernelRidge, NaiveBayes, WeightedNeighbours
from napari_pathseg.selftrain.result import SelfTrainResult
from napari_pathseg.selftrain.samples import POOL_SIZE, Samples
from napari_pathseg.selftrain.settings import SelfTrainSettings
from napari_pathseg.selftrain.suggestions import Candidates, suggest

MODEL_KIND = "selftrain-model"
# The embedding has 32 values a pixel, so it is made a band of this many pixels at a time.
_BAND = 2**18
# A slide's probabilities are kept in so many steps, which makes its files a third of the size.
_STEPS = 1024


@dataclass(frozen=True, eq=False, repr=False)
class SelfTrainModel:
    """What self-training learnt. It holds the features of a few thousand pixels, but no picture.

    Attributes
    ----------
    classes
        Each class's value, name and colour.
    scale
        The scale it works at, in working pixels, whether inferred or given.
    rounds
        The rounds of self-training that ran before the labels settled.
    """

    classes: tuple[LabelClass, ...]
    settings: SelfTrainSettings
    scale: float
    rounds: int
    imaging: Imaging
    palette: Palette
    embedding: Embedding
    committee: Committee
    #: What it learnt from, so that further marks can add to it.
    samples: Samples
    looks: tuple[Look, ...]

    def __repr__(self) -> str:
        return (
            f"SelfTrainModel(classes={self.class_names}, scale={self.scale:g}, "
            f"channels={self.imaging.describe()!r}, pixel_size_um={self.pixel_size_um})"
        )

    @property
    def class_names(self) -> dict[int, str]:
        return {each.value: each.name for each in self.classes}

    @functools.cached_property
    def fingerprint(self) -> str:
        return container.fingerprint(self)

    @property
    def pixel_size_um(self) -> float | None:
        """The pixel size that images are resampled to, if the training image had one."""
        return self.imaging.resolution_um

    @keywords_from(ImageSettings)
    def predict(
        self, image: Any, *, region: Any = None, tissue: Any = True, **options: Any
    ) -> SelfTrainResult:
        """Segment another image, or a stack plane by plane.

        The image is resampled to the model's pixel size. It must have the model's channels.
        `region` and `tissue` are as in `self_train`.
        """
        settings = ImageSettings.from_keywords(options)
        opened = as_image(
            image,
            axes=self.imaging.stack_axes(image) if settings.channel_axis is None else None,
            channel_axis=settings.channel_axis,
            pixel_size_um=settings.pixel_size_um,
        )
        view = self.imaging.view(opened, Region.of(region, opened), settings)
        bank = FeatureBank(view, self.palette, finest=self.embedding.levels[0] == 0)
        marks, where = Marks.joined([], len(opened.shape)), on_tissue(view.region, tissue, opened)
        return self.segment(bank, marks, [], where, base=self)

    def segment(
        self,
        bank: FeatureBank,
        marks: Marks,
        tiles: Sequence[Tile],
        region: Region,
        base: "SelfTrainModel | None",
        within: Any = None,
    ) -> SelfTrainResult:
        """The result on a bank's image, whose `region` has its tissue. `tiles` give suggestions."""
        view = bank.view
        covered = widened(view, region, self.looks, marks)
        if within is not None:
            covered = covered.narrowed(Region.of(within, view.image))
        stride = 2 ** self.embedding.levels[0]
        grid = view.grid.every(stride)
        # Only the pools are kept, so that a result does not hold on to the features.
        pools = list(map(bank.pool, tiles))
        bank = bank.emptied() if view.is_lazy else bank
        posterior = Tiled(
            functools.partial(self._posterior_in, bank, grid, covered, is_rounded=view.is_lazy),
            grid.shape,
            np.float16 if view.is_lazy else np.float32,
            view.image.stack,
            (len(self.classes),),
            side=math.ceil(min(view.tile_side, tiling.TILE) / stride),
            step="Segmenting",
            is_costly=view.image.is_slide,
            is_wanted=lambda window: covered.touches(grid.crop(window)),
        )
        posterior = kept(posterior, MARGIN) if view.is_lazy else Tiled.of(posterior.compute(), 1)
        advise = functools.partial(self._suggestions, view, covered, marks, pools)
        source = Source.of(view.image)
        return SelfTrainResult(
            self, source, marks, region, covered, view.step, grid, posterior, advise, base
        )

    def _suggestions(
        self, view: View, covered: Region, marks: Marks, pools: list[tuple[Array, dict[int, Array]]]
    ) -> Array:
        if not any(covered.contains(*own[:, -2:].T).any() for own, _ in pools):
            bank = FeatureBank(view, self.palette, finest=self.embedding.levels[0] == 0)
            pools = [bank.pool(bank.central_tile(covered))]
        most = math.ceil(POOL_SIZE / len(pools))
        places = np.vstack([own[:most] for own, _ in pools])
        points = np.hstack([self.embedding.of_features(own)[:, :most] for _, own in pools])
        free = ~marks.cover(places)
        if covered != view.region:
            free &= covered.contains(*places[:, -2:].T)
        marked, _ = self.embedding.of_samples(self.samples)
        return suggest(self.committee, Candidates(places[free], points[:, free]), marked)

    def _posterior_in(
        self,
        bank: FeatureBank,
        grid: Grid,
        covered: Region,
        plane: Plane,
        window: Window,
        *,
        is_rounded: bool,
    ) -> Array:
        """Only as much of the window is computed as `covered` reaches into."""
        tile = grid.crop(window)
        values = np.moveaxis(np.zeros((len(self.classes), *tile.shape), np.float32), 0, -1)
        if extent := covered.extent(tile):
            self._fill(values[extent], bank, plane, tiling.shifted(extent, window))
        return (np.rint(values * _STEPS) / _STEPS).astype("f2") if is_rounded else values

    def _fill(self, values: Array, bank: FeatureBank, plane: Plane, window: Window) -> None:
        finest, deepest = self.embedding.levels[0], self.embedding.levels[-1]
        rows, columns = (slice(side.start << finest, side.stop << finest) for side in window)
        pyramid, corner = bank.cached(plane) or make_patch(
            bank.view, self.palette, plane, (rows, columns), deepest, finest == 0
        )
        rows, columns = (
            slice(side.start - (start >> finest), side.stop - (start >> finest))
            for side, start in zip(window, corner, strict=True)
        )
        height = max(_BAND // values.shape[1], 1)
        for top in range(0, len(values), height):
            band = slice(rows.start + top, min(rows.start + top + height, rows.stop))
            points = self.embedding.of_pyramid(pyramid, (band, columns))
            posterior = self.committee.posterior(points.reshape(len(points), -1))
            values[top : top + height] = np.moveaxis(
                posterior.reshape(-1, *points.shape[1:]), 0, -1
            )

    def save(self, path: PathLike) -> None:
        """Save the model alone, for `load`. Name it ``*.selftrain.pathseg``."""
        container.write(path, MODEL_KIND, self)

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "SelfTrainModel":
        committee, samples = tree["committee"], tree["samples"]
        # JSON's keys are text.
        labelled, unlabelled = (
            {int(level): features for level, features in samples[part].items()}
            for part in ("labelled", "unlabelled")
        )
        return cls(
            tuple(LabelClass(**each) for each in tree["classes"]),
            SelfTrainSettings(**tree["settings"]),
            tree["scale"],
            tree["rounds"],
            Imaging.from_tree(tree["imaging"]),
            Palette(**tree["palette"]),
            Embedding(**tree["embedding"]),
            Committee(
                KernelRidge(**committee["ridge"]),
                NaiveBayes(**committee["bayes"]),
                WeightedNeighbours(**committee["knn"]),
                committee["speaker"],
            ),
            Samples(labelled, unlabelled, samples["values"], samples["positions"]),
            tuple(Look(**each) for each in tree.get("looks", ())),
        )
