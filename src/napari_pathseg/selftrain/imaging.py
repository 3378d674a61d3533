"""The kind of image that a model learnt from, and bringing other images into line with it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.axes import stack_axes
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.intensity import IntensityRange
from napari_pathseg.core.region import Region
from napari_pathseg.core.settings import ImageSettings
from napari_pathseg.core.view import View, working_step
from napari_pathseg.io.inputs import bare_shape

_RGB_NAMES = ("red", "green", "blue")


@dataclass(frozen=True)
class Imaging:
    """Channels, pixel size and intensity range."""

    rgb: bool
    n_channels: int
    channel_names: tuple[str, ...]
    resolution_um: float | None
    #: The downsampling to use where no pixel size is known.
    step: float
    dtype: str
    intensity: IntensityRange
    #: The 99th percentile of the training image, from 0 to 1.
    brightness: float

    @classmethod
    def of(cls, image: Image, settings: ImageSettings) -> "Imaging":
        step = working_step(image, settings)
        return cls(
            image.is_rgb,
            image.n_channels,
            image.channel_names,
            image.pixel_size_um and image.pixel_size_um * step,
            step,
            str(image.levels[0].dtype),
            image.intensity,
            _brightness(image, image.intensity),
        )

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Imaging":
        return cls(intensity=IntensityRange(**tree.pop("intensity")), **tree)

    def describe(self) -> str:
        return _describe(self.rgb, self.n_channels, self.channel_names)

    def stack_axes(self, source: Any) -> str | None:
        """To a grey model, a bare array with more than two axes is a stack."""
        shape = bare_shape(source)
        # A short last axis is more likely channels, which the model must refuse.
        is_stack = len(shape) > 2 and shape[-1] > 4 and shape[-1] >= min(shape[0], 64)
        return stack_axes(len(shape)) if self.n_channels == 1 and is_stack else None

    def view(self, image: Image, region: Region, settings: ImageSettings) -> View:
        """See `image` as the training image was seen."""
        channels, step = self._channels_of(image), self.step_for(image, settings)
        return View(image, region, step, self._intensity_of(image), channels)

    def step_for(self, image: Image, settings: ImageSettings) -> float:
        return working_step(image, settings, resolution_um=self.resolution_um, step=self.step)

    def _channels_of(self, image: Image) -> tuple[int, ...] | None:
        wanted = _RGB_NAMES if self.rgb else [name.casefold() for name in self.channel_names]
        present = _RGB_NAMES if image.is_rgb else [name.casefold() for name in image.channel_names]
        if wanted and present and tuple(wanted) != tuple(present):
            if set(wanted) <= set(present) and len(set(wanted)) == len(wanted):
                return tuple(present.index(name) for name in wanted)
        elif image.n_channels == self.n_channels:
            return None
        raise InputError(
            f"The model needs {self.describe()}, but the image has "
            f"{_describe(image.is_rgb, image.n_channels, image.channel_names)}. Use an image with "
            "the same channels, rename its layers, or train on this one."
        )

    def _intensity_of(self, image: Image) -> IntensityRange:
        """A picture has its own white. Counts from one camera must keep one meaning."""
        own, learnt = image.intensity, self.intensity
        dtype, counts = str(image.levels[0].dtype), IntensityRange(learnt.low, learnt.high)
        if own == learnt or dtype == "uint8":
            return own
        are_pictures = own.eight_bit and learnt.eight_bit
        if dtype == self.dtype and not are_pictures and 0.01 < own.high / (learnt.high or 1) < 100:
            return counts

        def mismatch(candidate: IntensityRange) -> float:
            return abs(math.log(_brightness(image, candidate) / self.brightness))

        # It is another way to store a picture, or the same counts in another type or with an
        # outlier. Whichever reading looks more like the training image is the right one.
        return min(own, counts, key=mismatch)


def _brightness(image: Image, intensity: IntensityRange) -> float:
    return max(float(np.percentile(intensity.scaled(image.sample), 99)), 1e-9)


def _describe(rgb: bool, count: int, names: tuple[str, ...]) -> str:
    if rgb:
        return "RGB channels"
    if names:
        return f"the channels {', '.join(names)}"
    return "one grey channel" if count == 1 else f"{count} channels"
