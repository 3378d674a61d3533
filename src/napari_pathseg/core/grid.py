"""Lattices of samples laid over an image, and interpolation from one to another."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.types import Array, Window


@dataclass(frozen=True)
class Grid:
    """Sample ``(i, j)`` sits at ``origin + step * (i, j)``, in full-resolution pixels.

    As in napari, whole coordinates are pixel centres.
    """

    shape: tuple[int, int]
    origin: tuple[float, float] = (0.0, 0.0)
    step: float = 1.0

    @classmethod
    def covering(cls, window: Window, step: float) -> "Grid":
        """Cells `step` pixels wide that start at the window's corner and cover it."""
        rows, columns = (math.ceil((side.stop - side.start) / step - 1e-6) for side in window)
        centre = (step - 1) / 2
        return cls((rows, columns), (window[0].start + centre, window[1].start + centre), step)

    @classmethod
    def fitting(cls, window: Window, pixels: int, step: float = 1.0) -> "Grid":
        """The `covering` grid, with `step` doubled until it has at most `pixels` samples."""
        while math.prod((grid := cls.covering(window, step)).shape) > pixels:
            step *= 2
        return grid

    @property
    def window(self) -> Window:
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    def crop(self, window: Window) -> "Grid":
        rows, columns = window
        return Grid(
            (rows.stop - rows.start, columns.stop - columns.start),
            (self.origin[0] + self.step * rows.start, self.origin[1] + self.step * columns.start),
            self.step,
        )

    def every(self, stride: int) -> "Grid":
        """Every `stride`-th sample, starting with the first."""
        rows, columns = (math.ceil(side / stride) for side in self.shape)
        return Grid((rows, columns), self.origin, self.step * stride)

    def to_pixels(self, indices: Array) -> Array:
        """Full-resolution coordinates of N x 2 sample indices."""
        return np.asarray(indices * self.step + self.origin)

    def coordinates(self) -> tuple[Array, Array]:
        """The rows and the columns of all the samples, shaped to broadcast."""
        rows, columns = (
            start + self.step * np.arange(length)
            for start, length in zip(self.origin, self.shape, strict=True)
        )
        return rows[:, np.newaxis], columns

    def to_indices(self, pixels: Array) -> Array:
        """Fractional sample indices of N x 2 full-resolution coordinates."""
        return np.asarray((pixels - self.origin) / self.step)

    def support(self, target: "Grid") -> Window:
        """The samples that interpolating `target` needs; at least one, even from outside."""
        corners = self.to_indices(target.to_pixels(np.array([(1, 1), target.shape]) - 1))
        last = np.array(self.shape) - 1
        top, left = np.clip(np.floor(corners[0]), 0, last).astype(int).tolist()
        bottom, right = np.clip(np.ceil(corners[1]), 0, last).astype(int).tolist()
        return slice(top, bottom + 1), slice(left, right + 1)


def resample(values: Array, source: Grid, target: Grid, *, mirror: bool = False) -> Array:
    """Interpolate a picture linearly. Past its edge, the edge continues, or it is mirrored."""
    if source == target:
        return values
    row, column = source.to_indices(np.array(target.origin))
    ratio = target.step / source.step
    return cv2.warpAffine(
        values,
        np.array([[ratio, 0, column], [0, ratio, row]]),
        target.shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT_101 if mirror else cv2.BORDER_REPLICATE,
    )
