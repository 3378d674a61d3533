"""Which stored values mean black and white."""

from dataclasses import dataclass

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import Array

_BIT_DEPTHS = (8, 10, 12, 14, 16)
# Resampled floats overshoot their nominal white a little.
_OVERSHOOT = 1.25


@dataclass(frozen=True)
class IntensityRange:
    """The stored values that become 0 and 1."""

    low: float
    high: float
    #: The values are an 8-bit picture in a wider type. Rounding them recovers it exactly.
    eight_bit: bool = False

    @classmethod
    def of(cls, values: Array) -> "IntensityRange":
        """Infer the range from an image's values, or from a fair sample of them."""
        if values.dtype == np.uint8:
            return cls(0, 255)
        require_finite(values)
        low, high = float(values.min()), float(values.max())
        if low < -0.25 * abs(high):
            return cls(low, max(high, low + 1e-12))
        probe = values.flat[:: values.size // 100_000 + 1].astype(np.float64)
        floating = values.dtype.kind in "fb"
        if floating and _OVERSHOOT < high < 16 and np.percentile(probe, 99.9) <= 1:
            return cls(0, 1)  # A few hot pixels do not make it a picture from 0 to 255.
        nominal = [1] * floating + [2**bits - 1 for bits in _BIT_DEPTHS]
        fitting = [white for white in nominal if high <= white * (_OVERSHOOT if floating else 1)]
        shifted = [255 << (bits - 8) for bits in _BIT_DEPTHS]
        # Faint values are all close to step 0 of a much higher white, which proves nothing.
        whites = [white for white in {*fitting, *shifted} if white / 16 < high <= white]
        error, white = min(((_rounding_error(probe, w), w) for w in whites), default=(1, 0))
        if error < 0.07:
            return cls(0, white, eight_bit=True)
        return cls(0, min(fitting, default=high))

    def scaled(self, values: Array) -> Array:
        """`values` as float32, from 0 to 1."""
        require_finite(values)
        scaled = values.astype(np.float32)
        if self.low:
            scaled -= self.low
        if self.eight_bit:
            scaled *= 255 / self.high
            np.rint(scaled, out=scaled)
        scaled /= 255 if self.eight_bit else self.high - self.low
        return scaled

    def as_bytes(self, values: Array) -> Array:
        """`values` as uint8."""
        if values.dtype == np.uint8:
            return values
        return np.asarray(np.rint(self.scaled(values) * 255).clip(0, 255).astype(np.uint8))


def _rounding_error(values: Array, white: float) -> float:
    """How far the values are from 256 equal steps up to `white`, in steps."""
    steps = values * (255 / white)
    return round(float(np.abs(steps - np.rint(steps)).max()), 4)


def require_finite(values: Array) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(
            "The image contains NaN or infinite values. Replace them first, for example with "
            "numpy.nan_to_num."
        )


def looks_like_alpha(values: Array) -> bool:
    """Whether the last of four channels is opacity: nearly all of it opaque or clear."""
    alpha = values[..., 3]
    opaque = alpha == alpha.max()
    return bool(
        alpha.max() > 0
        and opaque.mean() > 0.05
        and (opaque | (alpha == 0)).mean() > 0.9
        and alpha.max() * _OVERSHOOT >= values.max()
    )
