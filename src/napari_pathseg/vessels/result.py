"""What vessel segmentation returns."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, PathLike, Plane
from napari_pathseg.io.source import Source
from napari_pathseg.vessels.settings import VESSELS_KIND, VesselSettings

if TYPE_CHECKING:
    from napari_pathseg.vessels.measurements import VesselMeasurements

#: The values of `VesselResult.corrections`. 0 leaves a pixel to the threshold.
PAINTED, ERASED, BESIDE_ERASED = 1, 2, 3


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
        if self.corrections is None:
            return self._automatic
        return np.asarray(self._automatic & (self.corrections == 0) | (self.corrections == PAINTED))

    @property
    def labels(self) -> Array:
        """`mask` as 0 and 1."""
        return self.mask.view(np.uint8)

    @functools.cached_property
    def _automatic(self) -> Array:
        return np.asarray((self.probability >= self.settings.threshold) & self.fov)

    def with_threshold(self, threshold: float) -> "VesselResult":
        """The same result at another threshold, without running anything again."""
        settings = dataclasses.replace(self.settings, threshold=threshold)
        return dataclasses.replace(self, settings=settings)

    def with_mask(self, mask: Any) -> "VesselResult":
        """The same result with a mask corrected by hand. The corrections outlast the threshold."""
        wanted = np.asarray(mask) != 0
        if wanted.shape != self.mask.shape:
            raise InputError(f"The mask has shape {wanted.shape}, not {self.mask.shape}.")
        changed = np.flatnonzero(wanted != self.mask)
        if not len(changed):
            return self
        marks = np.zeros(wanted.shape, np.uint8)
        if self.corrections is not None:
            np.multiply(self.corrections, self.corrections != BESIDE_ERASED, out=marks)
        now, automatic = wanted.flat[changed], self._automatic.flat[changed]
        marks.flat[changed] = np.where(now, PAINTED, ERASED) * (now != automatic)
        # Otherwise a lower threshold would bring back an erased vessel's outline.
        reach = np.ones((max(wanted.shape[-2:]) // 400 * 2 + 3,) * 2, np.uint8)
        for plane in np.ndindex(wanted.shape[:-2]):
            near = cv2.dilate((marks[plane] == ERASED).view(np.uint8), reach).view(bool)
            marks[plane][near & ~wanted[plane] & (marks[plane] == 0)] = BESIDE_ERASED
        return dataclasses.replace(self, corrections=marks if marks.any() else None)

    def measure(self, plane: int | Plane = ()) -> "VesselMeasurements":
        """`measure_vessels` of the mask inside the field of view. A stack needs its `plane`."""
        from napari_pathseg.vessels.measurements import measure_vessels

        size = self.source.pixel_size_um
        return measure_vessels(self.mask[plane], fov=self.fov[plane], pixel_size_um=size)

    def save(self, path: PathLike) -> None:
        """Save for `load` or napari's File > Open. Name the file ``*.vessels.pathseg``.

        It links to the image's file, or holds the pixels if there is none.
        """
        arrays = {name: getattr(self, name) for name in ("probability", "fov", "corrections")}
        tree = {
            "source": self.source.to_tree(Path(path).expanduser()),
            "settings": self.settings,
            "model": self.model,
            **{name: None if each is None else Tiled.of(each) for name, each in arrays.items()},
        }
        container.write(path, VESSELS_KIND, tree)


def result_from_tree(tree: dict[str, Any], file: Path) -> VesselResult:
    tree["source"] = Source.from_tree(tree["source"], file)
    tree["settings"] = VesselSettings(**tree["settings"])
    return VesselResult(**tree)
