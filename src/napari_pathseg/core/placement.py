"""Where a layer lies in napari's world. A layer is known by its attributes, not its class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.types import Array


def layer_kind(value: object) -> str | None:
    """``"Image"``, ``"Labels"`` and so on for a napari layer; ``None`` for anything else."""
    if not hasattr(value, "data_to_world"):
        return None
    # __class__, not type(): plugins are handed layers behind a proxy.
    names = [base.__name__ for base in value.__class__.__mro__]
    kinds = ("Image", "Labels", "Points", "Shapes")
    return next((kind for kind in kinds if kind in names), names[0])


@dataclass(frozen=True)
class Placement:
    """A layer's whole transform and its units, as plain lists named like napari's keywords."""

    scale: Sequence[float]
    translate: Sequence[float]
    rotate: Sequence[Sequence[float]]
    shear: Sequence[Sequence[float]]
    affine: Sequence[Sequence[float]]
    units: Sequence[str]
    axis_labels: Sequence[str]

    @classmethod
    def of(cls, layer: Any) -> "Placement":
        shear = np.asarray(layer.shear, float)
        if shear.ndim == 1:
            entries, shear = shear, np.eye(layer.ndim)
            shear[np.triu_indices(layer.ndim, 1)] = entries
        return cls(
            np.asarray(layer.scale, float).tolist(),
            np.asarray(layer.translate, float).tolist(),
            np.asarray(layer.rotate, float).tolist(),
            shear.tolist(),
            np.asarray(layer.affine.affine_matrix, float).tolist(),
            [str(unit) for unit in layer.units],
            list(layer.axis_labels),
        )

    @classmethod
    def plain(cls, ndim: int, pixel_size_um: float | None = None) -> "Placement":
        """At the origin, in micrometres if the pixel size is known and else in pixels."""
        stack = ndim - 2
        return cls(
            [1.0] * stack + [pixel_size_um or 1.0] * 2,
            [0.0] * ndim,
            np.eye(ndim).tolist(),
            np.eye(ndim).tolist(),
            np.eye(ndim + 1).tolist(),
            ["pixel"] * stack + ["micrometer" if pixel_size_um else "pixel"] * 2,
            [str(axis) for axis in range(-ndim, 0)],
        )

    @property
    def ndim(self) -> int:
        return len(self.scale)

    def of_axes(self, axes: Sequence[int]) -> "Placement":
        """The placement of these axes alone."""
        axes = [axis % self.ndim for axis in axes]
        square, homogeneous = np.ix_(axes, axes), np.ix_([*axes, -1], [*axes, -1])
        return Placement(
            [self.scale[axis] for axis in axes],
            [self.translate[axis] for axis in axes],
            np.array(self.rotate)[square].tolist(),
            np.array(self.shear)[square].tolist(),
            np.array(self.affine)[homogeneous].tolist(),
            [self.units[axis] for axis in axes],
            [self.axis_labels[axis] for axis in axes],
        )

    def on(self, grid: Grid) -> "Placement":
        """The placement of an array that is sampled on `grid`."""
        offset = self._linear()[:, -2:] @ grid.origin
        scale = [*self.scale[:-2], *(side * grid.step for side in self.scale[-2:])]
        moved = {"scale": scale, "translate": (self.translate + offset).tolist()}
        return Placement(**vars(self) | moved)

    def matrix(self) -> Array:
        """The homogeneous matrix from data to world coordinates, with lengths in micrometres."""
        physical = np.eye(self.ndim + 1)
        physical[:-1, :-1], physical[:-1, -1] = self._linear(), self.translate
        factors = [_micrometres(unit) or 1.0 for unit in self.units]
        return np.asarray(np.diag([*factors, 1.0]) @ self.affine @ physical)

    def into(self, other: "Placement") -> Array:
        """The homogeneous matrix from these data coordinates to those of `other`."""
        return np.linalg.solve(other.matrix(), self.matrix())

    @property
    def pixel_size_um(self) -> float | None:
        """``None`` unless rows and columns have units of length: a bare scale is no calibration."""
        if not all(_micrometres(unit) for unit in self.units[-2:]):
            return None
        return float(f"{math.sqrt(abs(np.linalg.det(self.matrix()[-3:-1, -3:-1]))):.12g}")

    def _linear(self) -> Array:
        return np.asarray(np.array(self.rotate) @ self.shear @ np.diag(self.scale))


def transformed(points: Array, matrix: Array) -> Array:
    """Apply a homogeneous matrix to N x D points."""
    return np.asarray(points @ matrix[:-1, :-1].T + matrix[:-1, -1])


def _micrometres(unit: str) -> float | None:
    if unit == "pixel":
        return None
    import pint

    one = pint.get_application_registry().Quantity(1.0, unit)
    return float(one.to("micrometer").magnitude) if one.check("[length]") else None
