"""What self-training returns."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from napari_pathseg.core import tiling
from napari_pathseg.core.grid import Grid, resample
from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, PathLike, Plane, Window
from napari_pathseg.io.source import Source
from napari_pathseg.selftrain.classes import LabelClass
from napari_pathseg.selftrain.marks import Marks
from napari_pathseg.selftrain.suggestions import uncertainty

if TYPE_CHECKING:
    import pandas as pd

    from napari_pathseg.selftrain.model import SelfTrainModel


@dataclass(frozen=True, eq=False, repr=False)
class SelfTrainResult:
    """One image's segmentation. Each output is computed when it is first asked for.

    Outputs have the image's full size and are 0 outside the region and on skipped glass. They are
    NumPy arrays, or Dask arrays for a slide, whose tiles are computed once and kept on disk.
    """

    model: "SelfTrainModel"
    source: Source
    marks: Marks
    #: What the model learnt in, with the tissue as it was given, and what was segmented.
    region: Region
    covered: Region
    #: Full-resolution pixels to one working pixel.
    step: float
    #: The class probabilities as the model computed them, on a grid as coarse as its scale allows.
    posterior_grid: Grid
    posterior: Tiled
    #: Works out `suggestions`, which a live update has no need of.
    advise: Callable[[], Array]
    #: The model that was applied to this image, and that the marks, if any, added to.
    base: "SelfTrainModel | None" = None
    #: Classes that the user has named and not yet marked.
    unused_classes: tuple[LabelClass, ...] = ()

    def __repr__(self) -> str:
        return (
            f"SelfTrainResult(shape={self.source.shape}, classes={self.model.class_names}, "
            f"scale={self.model.scale:g}, rounds={self.model.rounds})"
        )

    def __getstate__(self) -> dict[str, Any]:
        # A lazy output's graph refers back to the result, and a cluster cannot unpickle that.
        return {field.name: vars(self)[field.name] for field in dataclasses.fields(self)}

    @functools.cached_property
    def labels(self) -> AnyArray:
        """The class of each pixel, in the scribbles' own values. Marked pixels keep theirs."""
        return self.source.output(self.labels_on(self.full_grid))

    @property
    def levels(self) -> list[AnyArray]:
        """`labels` as a pyramid, finest first."""
        return self.source.levels(self.labels_on)

    @functools.cached_property
    def probabilities(self) -> AnyArray:
        """Rows x columns x classes, in the order of ``model.classes``."""
        return self.source.output(self.probabilities_on(self.full_grid))

    @functools.cached_property
    def uncertainty(self) -> AnyArray:
        """From 0, where one class is certain, to 1, where the best two are tied."""
        return self.source.output(self.uncertainty_on(self.full_grid))

    @functools.cached_property
    def suggestions(self) -> Array:
        """N x 2 (row, column) places to label next, best first. In a stack, the plane leads."""
        return self.advise()

    @property
    def areas(self) -> "pd.DataFrame":
        """Area and share of each class, indexed by value. Ignored classes have no share."""
        import pandas as pd

        classes = self.model.classes
        table = pd.DataFrame(
            {"name": [each.name for each in classes], "pixels": self._pixel_counts},
            index=pd.Index([each.value for each in classes], name="class"),
        )
        if self.source.pixel_size_um:
            table["area_um2"] = table["pixels"] * self.source.pixel_size_um**2
        counted = table["pixels"].mask(np.array([each.ignored for each in classes]))
        table["share"] = counted / (counted.sum() or 1)
        return table

    def with_classes(self, classes: Iterable[LabelClass]) -> "SelfTrainResult":
        """The same result with other names, colours or ignored classes, matched by value."""
        given = {each.value: each for each in classes}
        updated = tuple(given.pop(each.value, each) for each in self.model.classes)
        model = dataclasses.replace(self.model, classes=updated)
        result = dataclasses.replace(self, model=model, unused_classes=tuple(given.values()))
        # The outputs that are already computed still hold.
        vars(result).update(vars(self) | vars(result))
        return result

    def export(self, path: PathLike) -> None:
        """Write `areas` as ``*.csv``, outlines as ``*.geojson`` or `labels` as ``*.ome.tif``."""
        from napari_pathseg.io.segmentations import export

        classes = {each.value: (each.name, each.colour) for each in self.model.classes}
        grid = self.display_grid
        export(path, lambda: self.areas.reset_index(), self.labels_on, grid, self.source, classes)

    def save(self, path: PathLike) -> None:
        """Save marks, classes, model and result, for `load` or napari's File > Open.

        Name the file ``*.selftrain.pathseg``. It links to the image's file, or holds the pixels
        if there is none.
        """
        from napari_pathseg.selftrain.storage import save_results

        save_results(path, [self], several=False)

    @property
    def full_grid(self) -> Grid:
        return Grid((self.source.shape[-2], self.source.shape[-1]))

    @property
    def display_grid(self) -> Grid:
        """All of a picture or, of a larger image, what was segmented, at the model's resolution."""
        if math.prod(self.full_grid.shape) <= tiling.ONE_PIECE:
            return self.full_grid
        grid = Grid.covering(self.region.window, max(self.step, 1))
        return grid.crop(dataclasses.replace(self.covered, tissue=None).extent(grid) or grid.window)

    @functools.cached_property
    def pyramid(self) -> Pyramid:
        """The labels on `display_grid`, once it has been filled."""
        labels = self.labels_on(self.display_grid)
        return Pyramid(dataclasses.replace(labels, side=tiling.TILE, step="Segmenting"))

    def labels_on(self, grid: Grid) -> Tiled:
        return self._tiled(self._labels, grid, self._values.dtype)

    def probabilities_on(self, grid: Grid) -> Tiled:
        return self._tiled(self._probabilities, grid, np.float32, (len(self._values),))

    def uncertainty_on(self, grid: Grid) -> Tiled:
        return self._tiled(lambda *tile: uncertainty(self._probabilities(*tile)), grid, np.float32)

    @functools.cached_property
    def _pixel_counts(self) -> Array:
        grid, labels = self.full_grid, self.labels_on(self.full_grid)
        if labels.is_large and (self.source.is_slide or self.step > 1):
            # Visiting every pixel of a slide would undo the point of a coarser resolution.
            grid, labels = self.display_grid, self.pyramid.filled().levels[0]
        else:
            labels = Tiled.of(self.labels)
        counts = np.zeros(len(self._values), np.int64)
        for _, _, tile in dataclasses.replace(labels, step="Measuring").tiles():
            counts += [np.count_nonzero(tile == value) for value in self._values]
        return np.asarray(np.rint(counts * grid.step**2), np.int64)

    def _tiled(
        self,
        render: Callable[[Plane, Grid], Array],
        grid: Grid,
        dtype: DTypeLike,
        depth: tuple[int, ...] = (),
    ) -> Tiled:
        def read(plane: Plane, window: Window) -> Array:
            tile = grid.crop(window)
            inside = self.covered.mask(tile)
            if not inside.any():
                return np.zeros((*tile.shape, *depth), dtype)
            values = render(plane, tile)
            if not inside.all():
                values[~inside] = 0
            return values

        return Tiled(
            read,
            grid.shape,
            dtype,
            self.posterior.stack,
            depth,
            tiling.side_over(self.step, grid.step),
            "Drawing",
            is_wanted=lambda window: self.covered.touches(grid.crop(window)),
        )

    @functools.cached_property
    def _values(self) -> Array:
        values = [each.value for each in self.model.classes]
        return np.array(values, np.min_scalar_type(max(values)))

    def _interpolated(self, plane: Plane, tile: Grid) -> Iterator[Array]:
        """Each class's probability in turn."""
        needed = self.posterior_grid.support(tile)
        for own in np.moveaxis(self.posterior.read(plane, needed), -1, 0):
            yield resample(np.array(own, np.float32), self.posterior_grid.crop(needed), tile)

    def _marked(self, plane: Plane, tile: Grid) -> tuple[Array, Array, Array]:
        cells, values = self.marks.cells(plane, tile)
        known = np.isin(values, self._values)
        return cells[known, 0], cells[known, 1], values[known]

    def _labels(self, plane: Plane, tile: Grid) -> Array:
        winner, best = np.zeros(tile.shape, np.uint8), np.zeros(tile.shape, np.float32)
        for index, probability in enumerate(self._interpolated(plane, tile)):
            np.maximum(winner, (probability > best) * np.uint8(index), out=winner)
            np.maximum(best, probability, out=best)
        labels = self._values.take(winner)
        rows, columns, values = self._marked(plane, tile)
        labels[rows, columns] = values
        return labels

    def _probabilities(self, plane: Plane, tile: Grid) -> Array:
        probabilities = np.moveaxis(np.stack(list(self._interpolated(plane, tile))), 0, -1)
        if self.posterior.dtype != np.float32:
            # They were rounded.
            probabilities /= probabilities.sum(axis=-1, keepdims=True).clip(1e-6)
        rows, columns, values = self._marked(plane, tile)
        probabilities[rows, columns] = values[:, np.newaxis] == self._values
        return np.clip(probabilities, 0, 1, out=probabilities)


@dataclass(frozen=True, eq=False)
class SelfTrainResults(Sequence[SelfTrainResult]):
    """The results of several images that trained one model. Each output is a list."""

    results: tuple[SelfTrainResult, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: Any) -> Any:
        return self.results[index]

    @property
    def model(self) -> "SelfTrainModel":
        return self.results[0].model

    @property
    def base(self) -> "SelfTrainModel | None":
        return self.results[0].base

    @property
    def labels(self) -> list[AnyArray]:
        return [result.labels for result in self]

    @property
    def probabilities(self) -> list[AnyArray]:
        return [result.probabilities for result in self]

    @property
    def uncertainty(self) -> list[AnyArray]:
        return [result.uncertainty for result in self]

    @property
    def suggestions(self) -> list[Array]:
        return [result.suggestions for result in self]

    def save(self, path: PathLike) -> None:
        """Save the work on all the images in one file."""
        from napari_pathseg.selftrain.storage import save_results

        save_results(path, self, several=True)
