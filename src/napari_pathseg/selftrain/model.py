"""A trained model, and applying it to any image."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core import container, tiling
from napari_pathseg.core.region import Region
from napari_pathseg.core.settings import ImageSettings, keywords_from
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
from napari_pathseg.selftrain.marks import Marks
from napari_pathseg.selftrain.members import KernelRidge, NaiveBayes, WeightedNeighbours
from napari_pathseg.selftrain.result import SelfTrainResult
from napari_pathseg.selftrain.samples import POOL_SIZE, Samples
from napari_pathseg.selftrain.settings import SelfTrainSettings
from napari_pathseg.selftrain.suggestions import Candidates, suggest

MODEL_KIND = "selftrain-model"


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
    def predict(self, image: Any, *, region: Any = None, **options: Any) -> SelfTrainResult:
        """Segment another image, or a stack plane by plane.

        The image is resampled to the model's pixel size. It must have the model's channels.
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
        return self.segment(bank, Marks.joined([], len(opened.shape)), [], base=self)

    def segment(
        self, bank: FeatureBank, marks: Marks, tiles: Sequence[Tile], base: "SelfTrainModel | None"
    ) -> SelfTrainResult:
        """The result on a bank's image. Suggestions come from `tiles`, or else from the centre."""
        view = bank.view
        stride = 2 ** self.embedding.levels[0]
        grid = view.grid.every(stride)
        posterior = Tiled(
            functools.partial(self._posterior, bank),
            grid.shape,
            np.float32,
            view.image.stack,
            (len(self.classes),),
            side=math.ceil(min(view.tile_side, tiling.TILE) / stride),
            step="Segmenting",
            is_costly=view.image.is_slide,
        )
        if not view.is_lazy:
            posterior = Tiled.of(posterior.compute(), depth=1)
        source = Source.of(view.image)
        # Only the pools are kept, so that a result does not hold on to the features.
        advise = functools.partial(self._suggestions, view, marks, list(map(bank.pool, tiles)))
        return SelfTrainResult(
            self, source, marks, view.region, view.step, grid, posterior, advise, base
        )

    def _suggestions(
        self, view: View, marks: Marks, pools: list[tuple[Array, dict[int, Array]]]
    ) -> Array:
        if not pools:
            bank = FeatureBank(view, self.palette, finest=self.embedding.levels[0] == 0)
            pools = [bank.pool(bank.central_tile())]
        most = math.ceil(POOL_SIZE / len(pools))
        places = np.vstack([own[:most] for own, _ in pools])
        points = np.hstack([self.embedding.of_features(own)[:, :most] for _, own in pools])
        free = ~marks.cover(places)
        marked, _ = self.embedding.of_samples(self.samples)
        return suggest(self.committee, Candidates(places[free], points[:, free]), marked)

    def _posterior(self, bank: FeatureBank, plane: Plane, window: Window) -> Array:
        finest, deepest = self.embedding.levels[0], self.embedding.levels[-1]
        rows, columns = (slice(side.start << finest, side.stop << finest) for side in window)
        pyramid, corner = bank.cached(plane) or make_patch(
            bank.view, self.palette, plane, (rows, columns), deepest, finest == 0
        )
        rows, columns = (
            slice(side.start - (start >> finest), side.stop - (start >> finest))
            for side, start in zip(window, corner, strict=True)
        )
        points = self.embedding.of_pyramid(pyramid, (rows, columns))
        posterior = self.committee.posterior(points.reshape(len(points), -1))
        return np.moveaxis(posterior.reshape(-1, *points.shape[1:]), 0, -1)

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
        )
