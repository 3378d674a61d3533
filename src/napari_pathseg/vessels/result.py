"""What vessel segmentation returns."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.io.source import Source
from napari_pathseg.vessels.corrections import applied, updated
from napari_pathseg.vessels.settings import VESSELS_KIND, VesselSettings

if TYPE_CHECKING:
    from napari_pathseg.vessels.measurements import VesselMeasurements

VESSEL_COLOUR = "#00e5ff"


@dataclass(frozen=True, eq=False, repr=False)
class VesselResult:
    """One image's vessels. The arrays have the image's shape, without its colour axis."""

    source: Source
    settings: VesselSettings
    #: Of a vessel, as float32, and 0 outside the field of view.
    probability: Array
    #: The field of view.
    fov: Array
    #: The fingerprint of the model, or ``None`` for the Hessian method.
    model: str | None
    #: Whether the user gave or corrected the field of view.
    fov_is_given: bool = False
    #: What was changed by hand, if anything.
    corrections: Array | None = None

    def __repr__(self) -> str:
        density = self.mask[self.fov].mean() if self.fov.any() else 0
        return (
            f"VesselResult(shape={self.fov.shape}, method={self.settings.method!r}, "
            f"threshold={self.settings.threshold:g}, density={density:.3f})"
        )

    @functools.cached_property
    def mask(self) -> Array:
        """True on the vessels: the probability at the threshold, with any corrections."""
        return applied(self.corrections, self._automatic)

    @property
    def labels(self) -> Array:
        """`mask` as 0 and 1."""
        return self.mask.view(np.uint8)

    @property
    def fov_origin(self) -> str:
        """``"found"``, ``"given"``, or ``"whole picture"`` if there was none to find."""
        return "given" if self.fov_is_given else "whole picture" if self.fov.all() else "found"

    @functools.cached_property
    def _automatic(self) -> Array:
        return np.asarray((self.probability >= self.settings.threshold) & self.fov)

    def with_threshold(self, threshold: float) -> "VesselResult":
        """The same result at another threshold, without running anything again."""
        settings = dataclasses.replace(self.settings, threshold=threshold)
        return dataclasses.replace(self, settings=settings)

    def with_mask(self, mask: Any, *, is_undo: bool = False) -> "VesselResult":
        """The same result with a mask corrected by hand. The corrections outlast the threshold."""
        wanted = self._same_shape(mask, "mask")
        if np.array_equal(wanted, self.mask):
            return self
        marks = updated(self.corrections, self._automatic, wanted, is_undo=is_undo)
        return dataclasses.replace(self, corrections=marks)

    def with_fov(self, fov: Any) -> "VesselResult":
        """The same result within a corrected field of view."""
        field = self._same_shape(fov, "field of view")
        if np.array_equal(field, self.fov):
            return self
        return dataclasses.replace(self, fov=field, fov_is_given=True)

    def with_pixel_size(self, pixel_size_um: float | None) -> "VesselResult":
        """The same result, to be measured with another pixel size."""
        size = VesselSettings(pixel_size_um=pixel_size_um).pixel_size_um
        return dataclasses.replace(
            self, source=dataclasses.replace(self.source, pixel_size_um=size)
        )

    def _same_shape(self, values: Any, name: str) -> Array:
        if np.shape(values) != self.fov.shape:
            raise InputError(f"The {name} has shape {np.shape(values)}, not {self.fov.shape}.")
        return np.asarray(np.asarray(values) != 0)

    def measure(self, *plane: int) -> "VesselMeasurements":
        """`measure_vessels` of the mask inside the field of view. A stack needs its `plane`."""
        from napari_pathseg.vessels.measurements import measure_vessels

        size = self.source.pixel_size_um
        return measure_vessels(self.mask[plane], fov=self.fov[plane], pixel_size_um=size)

    def export(self, path: PathLike) -> None:
        """Write the segments as ``*.csv``, outlines as ``*.geojson`` or `mask` as ``*.ome.tif``."""
        from napari_pathseg.io.segmentations import export
        from napari_pathseg.vessels.tables import Tables

        # 255, so that the mask is visible in any viewer.
        mask, classes = Tiled.of(self.labels * 255), {255: ("Vessel", VESSEL_COLOUR)}
        grid = Grid(self.source.size)
        export(path, lambda: Tables.of(self).segments, lambda _: mask, grid, self.source, classes)

    def save(self, path: PathLike) -> None:
        """Save for `load` or napari's File > Open. Name the file ``*.vessels.pathseg``.

        It links to the image's file, or holds the pixels if there is none.
        """
        arrays = {name: getattr(self, name) for name in ("probability", "fov", "corrections")}
        tree = {
            "source": self.source.to_tree(Path(path).expanduser()),
            "settings": self.settings,
            "model": self.model,
            "fov_is_given": self.fov_is_given,
            **{name: None if each is None else Tiled.of(each) for name, each in arrays.items()},
        }
        container.write(path, VESSELS_KIND, tree)


def result_from_tree(tree: dict[str, Any], file: Path) -> VesselResult:
    tree["source"] = Source.from_tree(tree["source"], file)
    tree["settings"] = VesselSettings(**tree["settings"])
    return VesselResult(**tree)
