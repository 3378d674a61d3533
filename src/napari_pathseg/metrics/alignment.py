"""Bringing the operands onto one grid, in world coordinates."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import require_sane_size
from napari_pathseg.core.placement import Placement, transformed
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.io.annotations import Annotations
from napari_pathseg.metrics.blocks import Block, blocks
from napari_pathseg.metrics.operands import Operand, Operands, operand

#: Borders, centrelines and curves need every pixel in memory.
MOST_PIXELS_IN_MEMORY = 2**31


@dataclass(frozen=True, eq=False)
class Virtual:
    """An array whose blocks are made when they are read."""

    read: Callable[[Block], Array]
    shape: tuple[int, ...]
    dtype: Any

    def __getitem__(self, block: Block) -> Array:
        return self.read(block)


def in_memory(array: AnyArray) -> Array:
    if isinstance(array, np.ndarray):
        return array
    if math.prod(array.shape) > MOST_PIXELS_IN_MEMORY:
        raise InputError(
            f"An array of shape {array.shape} is too large for this score; the limit is "
            f"{MOST_PIXELS_IN_MEMORY:,} pixels. Ask for counting metrics only, or crop it."
        )
    whole = np.empty(array.shape, array.dtype)
    for block in blocks(array.shape, "Reading"):
        whole[block] = array[block]
    return whole


@dataclass(frozen=True)
class Frame:
    """The grid that scores are taken on: the truth's, or the prediction's if the truth has none."""

    shape: tuple[int, ...]
    placement: Placement | None
    spacing: tuple[float, ...]
    #: Of distances: ``"px"``, ``"µm"``, or ``"spacing"`` where the caller gave that.
    unit: str
    is_slide: bool
    #: Outlines alone do not say how large the image is, nor so how much of it is background.
    is_bounded: bool = True

    @classmethod
    def of(
        cls, prediction: Operand, truth: Operand, mask: Operand | None, spacing: Any = None
    ) -> "Frame":
        rasters = [each for each in (truth, prediction, mask) if each and each.array is not None]
        owner = [*rasters, truth][0]
        arrays: list[AnyArray] = [
            each.array for each in rasters if each is not mask or each is owner
        ]
        shape = tuple(arrays[0].shape) if arrays else _extent(prediction, truth)
        if not math.prod(shape):
            raise InputError(f"The labels have shape {shape}, so there is nothing to score.")
        pixel_size_um = owner.pixel_size_um
        if pixel_size_um is None and arrays[-1:] and tuple(arrays[-1].shape) == shape:
            pixel_size_um = prediction.pixel_size_um
        lazy = not any(isinstance(array, np.ndarray) for array in arrays)
        return cls(
            shape,
            owner.placement,
            *measure(spacing, len(shape), owner.placement, pixel_size_um, owner.dropped_axes),
            lazy and math.prod(shape) > tiling.ONE_PIECE,
            is_bounded=bool(arrays),
        )

    def place(self, source: Any, name: str, depth: int = 0) -> AnyArray:
        """An operand as an array on this grid. Outlines without values are numbered one by one."""
        given = operand(source, name)
        if given.points is not None:
            raise InputError(f"The {name} is points. Compare points with evaluate_detections.")
        matrix = self._matrix_to(given, name)
        if given.annotations is not None:
            return self._filled(given.annotations, matrix, name)
        array: AnyArray = given.array
        if matrix is not None:
            return _resampled(array, matrix, self.shape, name)
        if tuple(array.shape[: len(array.shape) - depth]) != self.shape:
            hint = " If it is a colour picture, read it with ps.read_mask." * (array.shape[-1] == 3)
            raise InputError(
                f"The {name} has shape {tuple(array.shape)} but the labels that it is compared "
                f"with have shape {self.shape}. They must be the same.{hint}"
            )
        return array

    def place_all(self, given: Operands) -> tuple[AnyArray, AnyArray, AnyArray | None]:
        """The prediction, the truth and the mask on this grid."""
        prediction, truth = (
            self.place(given.prediction, "prediction"),
            self.place(given.truth, "truth"),
        )
        return prediction, truth, given.mask and self.place(given.mask, "mask")

    def _matrix_to(self, given: Operand, name: str) -> Array | None:
        """From this grid to the operand's coordinates, or ``None`` if they are the same."""
        if self.placement is None or given.placement is None:
            return None
        if given.placement.ndim != self.placement.ndim:
            raise InputError(
                f"The {name} has {given.placement.ndim} axes but the labels have shape "
                f"{self.shape}. They must have as many."
            )
        matrix = self.placement.into(given.placement)
        return None if np.allclose(matrix, np.eye(len(matrix)), atol=1e-7) else matrix

    def _filled(
        self,
        annotations: Annotations,
        matrix: Array | None,
        name: str,
    ) -> Virtual:
        if len(self.shape) != 2:
            raise InputError(f"The {name} is outlines in a plane, but the labels are {self.shape}.")
        if not annotations.has_values:
            annotations = annotations.numbered()
        if matrix is not None:
            annotations = annotations.moved(np.linalg.inv(matrix))
        if annotations.items and not annotations.areas:
            raise InputError(f"The {name} has only points or lines, which enclose no pixels.")
        grid = shapely.box(-0.5, -0.5, *np.subtract(self.shape, 0.5))
        outside = ~shapely.intersects(grid, [item.geometry for item in annotations.areas])
        # They could be neither found nor missed. A mask, though, may well reach further.
        if outside.any() and (name != "mask" or outside.all()):
            raise InputError(
                f"{outside.sum()} of the {len(outside)} outlines of the {name} lie outside the "
                f"labels, which have shape {self.shape}. Check that the two have the same scale."
            )
        return Virtual(
            lambda block: annotations.fill((block[0], block[1])), self.shape, annotations.dtype
        )


def measure(
    spacing: Any,
    ndim: int,
    placement: Placement | None,
    pixel_size_um: float | None,
    dropped: int = 0,
) -> tuple[tuple[float, ...], str]:
    """The length of a step along each axis, and its unit."""
    if spacing is not None:
        steps = np.atleast_1d(spacing)
        steps = steps[-ndim:] if len(steps) <= ndim + dropped else steps
        if (
            steps.dtype.kind not in "uif"
            or steps.shape not in ((1,), (ndim,))
            or not (np.isfinite(steps) & (steps > 0)).all()
        ):
            raise InputError(f"spacing={spacing!r} must be one positive number, or {ndim} of them.")
        return tuple(np.broadcast_to(steps, ndim).astype(float).tolist()), "spacing"
    steps = np.ones(ndim)
    if placement:
        steps = np.linalg.norm(placement.matrix()[:-1, :-1], axis=0)
        if placement.pixel_size_um and "pixel" not in placement.units:
            return tuple(steps.round(12).tolist()), "µm"
        if placement.pixel_size_um:
            return (1.0,) * ndim, "px"
        # A scale without units is no calibration, but it does say how the axes compare.
        steps = (steps / steps[-2:].min()).round(12)
    if ndim > 2:
        pixel_size_um = None  # It says nothing of the distance between planes.
    return tuple((steps * (pixel_size_um or 1)).tolist()), "µm" if pixel_size_um else "px"


def _extent(prediction: Operand, truth: Operand) -> tuple[int, int]:
    """A grid that holds two sets of outlines."""
    corners = [np.zeros((1, 2))]
    for each in (prediction, truth):
        points = shapely.get_coordinates(each.annotations.shapes if each.annotations else [])
        if each.placement and truth.placement and len(points):
            points = transformed(points, each.placement.into(truth.placement))
        corners.append(points)
    rows, columns = (math.floor(side) + 1 for side in np.vstack(corners).max(axis=0))
    require_sane_size((rows, columns))
    return rows, columns


def _resampled(array: AnyArray, matrix: Array, shape: tuple[int, ...], name: str) -> Virtual:
    """The nearest pixel of `array` to each of the grid's, and 0 beyond it."""

    def source_of(block: Block) -> Block:
        ends = itertools.product(*((side.start, side.stop - 1) for side in block))
        corners = transformed(np.array(list(ends), float), matrix)
        low = np.clip(np.floor(corners.min(axis=0)), 0, array.shape)
        high = np.clip(np.ceil(corners.max(axis=0)) + 1, 0, array.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def read(block: Block) -> Array:
        source, size = source_of(block), [side.stop - side.start for side in block]
        values = np.asarray(array[source])
        if not values.size:
            return np.zeros(size, array.dtype)
        corner = transformed(np.array([side.start for side in block], float), matrix)
        # The nudge makes an exact tie round the same way in every block.
        offset = corner - [side.start for side in source] + 1e-6
        return np.asarray(
            ndimage.affine_transform(
                values, matrix[:-1, :-1], offset, size, order=0, mode="grid-constant"
            )
        )

    if any(side.start == side.stop for side in source_of(tuple(slice(0, n) for n in shape))):
        raise InputError(f"The {name} does not overlap the other layer. Check their transforms.")
    return Virtual(read, shape, array.dtype)
