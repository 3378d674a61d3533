"""What clustering an image's superpixels returns."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.palette import colour_of
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, Array, PathLike
from napari_pathseg.dpc.counting import count_for_image
from napari_pathseg.dpc.enlarging import full_size, sampled
from napari_pathseg.dpc.graph import DensityPeaks
from napari_pathseg.dpc.mosaic import Mosaic
from napari_pathseg.dpc.settings import DPC_KIND, MOST_CLUSTERS, DpcSettings
from napari_pathseg.dpc.specks import without_specks
from napari_pathseg.io.source import Source

if TYPE_CHECKING:
    import pandas as pd

_MOST_SCRIBBLED = 12


@dataclass(frozen=True, eq=False, repr=False)
class DpcResult:
    """One image's superpixels and regions. Each output is computed when it is first asked for.

    Outputs have the image's full size and are 0 outside the region and on skipped glass. They are
    NumPy arrays, or Dask arrays for a slide.
    """

    source: Source
    settings: DpcSettings
    region: Region
    #: The working pixels, on which `mosaic` lies.
    grid: Grid
    mosaic: Mosaic
    #: The decision graph. Its point i is superpixel i + 1, and its cluster i is label i + 1.
    peaks: DensityPeaks
    #: The image's type of value, and its channels' names if it has any.
    dtype: str
    channels: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"DpcResult(shape={self.source.shape}, superpixels={len(self.mosaic.areas)}, "
            f"clusters={self.n_clusters})"
        )

    @property
    def n_clusters(self) -> int:
        return len(self.peaks.centres)

    @functools.cached_property
    def superpixels(self) -> AnyArray:
        """The superpixel of each pixel, from 1."""
        return self._output(np.arange(len(self.mosaic.areas) + 1, dtype=np.int32))

    @functools.cached_property
    def labels(self) -> AnyArray:
        """The cluster of each pixel, from 1."""
        return self._output(self.label_lookup)

    @property
    def levels(self) -> list[AnyArray]:
        """`labels` as a pyramid, finest first."""
        return self.source.levels(self.labels_on)

    @functools.cached_property
    def means(self) -> AnyArray:
        """The denoised picture: each connected part of a region in its mean colour."""
        return self._output(self.mean_lookup)

    @functools.cached_property
    def regions(self) -> "pd.DataFrame":
        """Area, mean colour and shape, indexed by label."""
        from napari_pathseg.dpc.regions import region_table

        size = self.source.pixel_size_um
        return region_table(self.mosaic, self.clusters, self.grid, self.channels, size)

    @functools.cached_property
    def clusters(self) -> Array:
        """``peaks.labels``, once the specks are merged."""
        if not self.settings.merge_specks:
            return self.peaks.labels
        return without_specks(self.mosaic, self.peaks.labels, self.peaks.centres)

    @property
    def label_lookup(self) -> Array:
        """`labels` for each value of `superpixels`."""
        return np.asarray(np.r_[0, self.clusters + 1], np.uint8)

    @property
    def mean_lookup(self) -> Array:
        """`means` for each value of `superpixels`."""
        parts = self.mosaic.parts(self.clusters)
        means = np.pad(self.mosaic.averaged(self.mosaic.means, parts)[parts], [(1, 0), (0, 0)])
        means = means if np.dtype(self.dtype).kind == "f" else np.rint(means)
        return np.asarray(means if means.shape[1] > 1 else means[:, 0], self.dtype)

    def superpixels_on(self, grid: Grid) -> Tiled:
        return sampled(self.mosaic.labels, self.grid, self.region, grid)

    def labels_on(self, grid: Grid) -> Tiled:
        return self.superpixels_on(grid).mapped(self.label_lookup.take)

    def with_clusters(self, n_clusters: int | None) -> "DpcResult":
        """The same superpixels in another number of clusters. ``None`` chooses it.

        Superpixels that look the same are never parted, so a flat picture has one at any number.
        """
        settings = dataclasses.replace(self.settings, n_clusters=n_clusters)
        if n_clusters and n_clusters > len(self.mosaic.areas):
            raise InputError(
                f"n_clusters={n_clusters} is more than the number of superpixels, which is "
                f"{len(self.mosaic.areas)}. Ask for fewer clusters."
            )
        count = min(n_clusters or count_for_image(self.peaks), len(self.peaks.ranking))
        peaks = self.peaks.with_clusters(count)
        return dataclasses.replace(self, settings=settings, peaks=peaks)

    def with_centres(self, centres: Any) -> "DpcResult":
        """The same superpixels around other centres, given as points of `peaks`."""
        peaks = self.peaks.with_centres(centres)
        if len(peaks.centres) > MOST_CLUSTERS:
            raise InputError(f"There can be {MOST_CLUSTERS} centres at most. Choose fewer.")
        settings = dataclasses.replace(self.settings, n_clusters=len(peaks.centres))
        return dataclasses.replace(self, settings=settings, peaks=peaks)

    def scribbles(self, labels: int | Sequence[int] | None = None) -> AnyArray:
        """The surest superpixels of these labels, or of all, as marks for `self_train`."""
        return self._output(self.scribble_lookup(labels))

    def scribble_lookup(self, labels: int | Sequence[int] | None = None) -> Array:
        """`scribbles` for each value of `superpixels`."""
        known = range(1, self.n_clusters + 1)
        clusters, (own, other) = self.clusters, self.mosaic.edges.T
        on_border = np.bincount(own, clusters[own] != clusters[other], len(clusters)) > 0
        in_doubt = self.peaks.halo | self.mosaic.is_sliver | (clusters != self.peaks.labels)
        surest_first = np.lexsort((-self.peaks.rho, on_border, in_doubt))
        lookup = np.zeros(len(clusters) + 1, np.uint8)
        for label in known if labels is None else np.ravel(labels).tolist():
            if label not in known:
                raise InputError(f"There is no label {label!r}. They are 1 to {self.n_clusters}.")
            members = surest_first[clusters[surest_first] == label - 1]
            # Spread over the surer half, so that they show how the cluster varies.
            sure = members[: (len(members) + 1) // 2]
            lookup[sure[:: (len(sure) - 1) // _MOST_SCRIBBLED + 1] + 1] = label
        return lookup

    def export(self, path: PathLike) -> None:
        """Write `regions` as ``*.csv``, outlines as ``*.geojson`` or `labels` as ``*.ome.tif``."""
        from napari_pathseg.io.segmentations import export

        classes = {label: (f"Cluster {label}", colour_of(label)) for label in self.regions.index}
        export(path, self.regions.reset_index, self.labels_on, self.grid, self.source, classes)

    def save(self, path: PathLike) -> None:
        """Save for `load` or napari's File > Open. Name the file ``*.dpc.pathseg``.

        It links to the image's file, or holds the pixels if there is none.
        """
        tree = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        tree["source"] = self.source.to_tree(Path(path).expanduser())
        tree["mosaic"] = dataclasses.replace(self.mosaic, labels=self.mosaic.tiled)
        container.write(path, DPC_KIND, tree)

    def _output(self, lookup: Array) -> AnyArray:
        return full_size(self.mosaic.labels, self.grid, self.region, self.source, lookup)


def result_from_tree(tree: dict[str, Any], file: Path) -> DpcResult:
    tree["source"] = Source.from_tree(tree["source"], file)
    tree["region"] = Region.from_tree(tree["region"])
    kinds = {"settings": DpcSettings, "mosaic": Mosaic, "grid": Grid, "peaks": DensityPeaks}
    return DpcResult(**tree | {name: kind(**tree[name]) for name, kind in kinds.items()})
