"""Making photographs from any camera look alike: one scale, no shading, one contrast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.types import Array, Window

#: The field of view is brought to a diameter in this range, in pixels.
DIAMETERS = (832, 1280)
# A picture with no rim may be a small crop, whose vessels are already large.
_MOST_CROP_ZOOM = 1.55
_MOST_ZOOM = 4
_BACKGROUND_SHRINK = 8
_BACKGROUND_SIGMA = 3.0
# Contrast below this is compression noise, and stretching it would invent vessels.
_LEAST_CONTRAST = 0.004
_STRONGEST = 4.7
_LIMIT = 8


@dataclass(frozen=True)
class Framing:
    """The box around a field of view, and its size at the working scale."""

    window: Window
    size: tuple[int, int]

    @classmethod
    def of(cls, field: Array, zoom: float) -> "Framing":
        left, top, columns, rows = cv2.boundingRect(field.view(np.uint8))
        window = slice(top, top + rows), slice(left, left + columns)
        return cls(window, (max(round(rows * zoom), 1), max(round(columns * zoom), 1)))

    @property
    def shrinks(self) -> bool:
        return bool(self.size[0] < self.window[0].stop - self.window[0].start)

    def cut(self, values: Array, enlarging: int = cv2.INTER_CUBIC) -> Array:
        """Image-sized `values` at the working scale."""
        return resized(values[self.window], self.size, enlarging)

    def cut_mask(self, mask: Array) -> Array:
        part = mask[self.window].view(np.uint8)
        return cv2.resize(part, self.size[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)

    def put_back(self, values: Array, field: Array, whole: Array) -> None:
        """Write working-scale `values` into the image-sized `whole`, and 0 outside the field."""
        inside = field[self.window]
        # Enlarged linearly, the thinnest vessels would fade below the threshold.
        part = resized(values, inside.shape, cv2.INTER_CUBIC)
        np.multiply(np.clip(part, 0, 1, out=part), inside, out=whole[self.window])


def resized(values: Array, size: Sequence[int], enlarging: int) -> Array:
    """Resize without aliasing."""
    # OpenCV averages whole factors many times faster than fractional ones.
    while min(values.shape[0] / size[0], values.shape[1] / size[1]) >= 2:
        half = values.shape[1] // 2, values.shape[0] // 2
        values = cv2.resize(values, half, interpolation=cv2.INTER_LINEAR)
    kind = enlarging if size[0] > values.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(values, size[::-1], interpolation=kind)


def working_zoom(field: Array) -> float:
    """Working pixels to one pixel of the image."""
    # A figure may hold several eyes.
    parts, _ = cv2.findContours(field.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    left, top, columns, rows = max(map(cv2.boundingRect, parts), key=lambda box: max(box[2:]))
    diameter = max(rows, columns)
    filled = np.count_nonzero(field[top : top + rows, left : left + columns])
    has_rim = filled < 0.99 * rows * columns
    zoom = float(np.clip(diameter, *DIAMETERS)) / diameter
    # Much enlarged, vessels are blurred and get drawn too wide, unless they are enlarged further.
    zoom *= float(np.clip(zoom / 1.6, 1, 1.15))
    return min(zoom, _MOST_ZOOM if has_rim else _MOST_CROP_ZOOM)


def flattened(picture: Array, field: Array) -> Array:
    """Each channel's departure from its background, in units of the green channel's contrast.

    Returns float32 rows x columns x 3, which is 0 outside the field. A grey picture gives three
    equal channels.
    """
    values: Array = picture.astype(np.float32)
    if values.ndim == 2:
        values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
    outside = ~field
    _zero(values, outside)
    background = _background(values, field)
    green = np.abs(background[..., 1:2])
    # Shadow dims vessels and background alike. The offset keeps deep shadow from turning to noise.
    gain = 1 / (green + 0.25 * green.mean() + 1e-12)
    size = field.shape[::-1]
    values -= cv2.resize(background, size)
    stride = max(math.isqrt(field.size) // 200, 1)
    some = values[::stride, ::stride, 1]
    some = (some * cv2.resize(gain, some.shape[::-1]))[field[::stride, ::stride]]
    usual, strong = np.quantile(np.abs(some), [0.8, 0.98]) if some.size else (0, 0)
    # On a very smooth ground, going by the usual contrast would drive the vessels off the scale.
    gain /= float(max(usual, strong / _STRONGEST, _LEAST_CONTRAST))
    values *= cv2.resize(np.repeat(gain, 3, axis=2), size)
    _zero(values, outside)
    return np.clip(values, -_LIMIT, _LIMIT, out=values)


def _zero(values: Array, where: Array) -> None:
    cv2.subtract(values, values, dst=values, mask=where.view(np.uint8))


def _background(values: Array, field: Array) -> Array:
    """A small copy of the local mean inside the field, which the surround does not darken."""
    size = tuple(math.ceil(side / _BACKGROUND_SHRINK) for side in field.shape)
    total, weight = (
        cv2.GaussianBlur(resized(each, size, cv2.INTER_LINEAR), (0, 0), _BACKGROUND_SIGMA)
        for each in (values, field.astype(np.float32))
    )
    return np.asarray(total / np.maximum(weight, 1e-6)[..., np.newaxis])


def has_bright_lines(flat: Array, field: Array) -> bool:
    """Whether the lines in one flattened channel are mostly bright, as in an angiogram."""
    # Wide enough to blur away the bright reflex along a dark vessel's middle.
    smooth = cv2.GaussianBlur(flat, (0, 0), 4.5)[::2, ::2]
    curvature, along = hessian_eigenvalues(np.ascontiguousarray(smooth))
    # Spots curve both ways, and count for nothing.
    lines = np.sign(curvature) * (np.abs(curvature) - np.abs(along)) ** 3
    # The rim is a line too.
    inner = cv2.erode(field[::2, ::2].astype("u1"), np.ones((15, 15), "u1"), borderValue=(0,))
    lines *= inner
    # In doubt they are dark, as in most pictures.
    return bool(lines.sum() < -0.05 * np.abs(lines).sum())


def hessian_eigenvalues(smooth: Array) -> tuple[Array, Array]:
    """The curvature across and along each line. Across a dark line it is positive."""
    xx, yy, xy = (
        cv2.Sobel(smooth, cv2.CV_32F, *order, ksize=3, scale=0.25)
        for order in ((2, 0), (0, 2), (1, 1))
    )
    mean = (xx + yy) / 2
    spread = np.copysign(cv2.magnitude((xx - yy) / 2, xy), mean)
    return mean + spread, mean - spread


@dataclass(frozen=True, eq=False)
class Prepared:
    """A picture at the working scale, flattened, with its vessels dark."""

    framing: Framing
    values: Array
    field: Array

    @classmethod
    def of(cls, picture: Array, field: Array, zoom: float, bright: bool | None) -> "Prepared":
        """`bright` says whether the vessels are. Unset, it is inferred."""
        framing = Framing.of(field, zoom)
        inside = framing.cut_mask(field)
        values = flattened(framing.cut(picture), inside)
        if bright is None:
            bright = not _is_red(picture) and has_bright_lines(values[..., 1].copy(), inside)
        return cls(framing, -values if bright else values, inside)


def _is_red(picture: Array) -> bool:
    """As a colour photograph of the retina is, and a tinted angiogram is not."""
    some = picture[::8, ::8]
    return picture.ndim == 3 and bool(some[..., 0].mean() > 1.15 * some[..., 1].mean())
