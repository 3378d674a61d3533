"""A labelled picture to train on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.excerpt import Excerpt, fine_step
from napari_pathseg.mitosis.normalisation import ToneCurve
from napari_pathseg.mitosis.scales import FINE_UM

_LARGEST_PATCH_MM2 = 0.005


def _no_points() -> Array:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Field:
    """8-bit RGB at the fine pixel size. Points are N x 2, in its own pixels."""

    picture: Array
    #: Fields of one case are left out together, and a large case does not drown the others.
    case: str
    mitoses: Array = field(default_factory=_no_points)
    lookalikes: Array = field(default_factory=_no_points)
    #: Cells that count neither way.
    ignored: Array = field(default_factory=_no_points)
    #: Whether all its mitoses are marked, or nearly. If not, its negatives are trusted less.
    is_complete: bool = True

    @classmethod
    def of(cls, image: Image, case: str, grid: Grid | None = None, **points: Array) -> "Field":
        """All of an image, or the part on a `grid` of fine pixels. `points` are in the image's."""
        grid = grid or Grid.covering(Grid(image.size).window, fine_step(image))
        own: dict[str, Any] = {name: grid.to_indices(each) for name, each in points.items()}
        return cls(np.ascontiguousarray(Excerpt.under(image, grid).on(grid)), case, **own)

    def normalised(self, curve: ToneCurve | None = None) -> "Field":
        """As detection would see it: by its own curve, or that of the image that it is part of."""
        curve = curve or ToneCurve.of(Image((self.picture,), "YXS", FINE_UM))
        return replace(self, picture=curve(self.picture))

    @property
    def area_mm2(self) -> float:
        return float(np.prod(self.picture.shape[:2]) * (FINE_UM / 1000) ** 2)

    @property
    def is_whole(self) -> bool:
        """Whether it shows tissue as it comes, and is no patch cut around one cell."""
        return self.is_complete and not self.is_patch

    @property
    def is_patch(self) -> bool:
        return self.area_mm2 <= _LARGEST_PATCH_MM2

    @property
    def coarse(self) -> Array:
        return cv2.resize(self.picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    @property
    def spared(self) -> Array:
        """The points that must not serve as negatives."""
        return np.vstack([self.mitoses, self.ignored])


def all_normalised(fields: Sequence[Field]) -> list[Field]:
    """Each as detection would see it. The patches of one case share a curve."""
    patches = defaultdict(list)
    for each in fields:
        if each.is_patch:
            patches[each.case].append(each.picture)
    curves = {case: ToneCurve.of_patches(own) for case, own in patches.items()}
    return [each.normalised(curves[each.case] if each.is_patch else None) for each in fields]


def to_fine(coarse_points: Array) -> Array:
    return np.asarray(2 * coarse_points + 0.5)


def distances(points: Array, others: Array) -> Array:
    """From each point to the nearest of `others`; infinite if there is none."""
    return np.asarray(KDTree(others).query(points)[0])
