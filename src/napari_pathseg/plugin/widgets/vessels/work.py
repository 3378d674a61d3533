"""The state of vessel segmentation on one image."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.io.inputs import as_image, unproxied
from napari_pathseg.plugin import links
from napari_pathseg.plugin.script import Call
from napari_pathseg.vessels.result import VesselResult
from napari_pathseg.vessels.tables import Tables


@dataclass(eq=False)
class Work(links.Work):
    """The last result, with its corrections. Its layers are those that link to it."""

    result: VesselResult | None = None
    tables: Tables | None = None
    #: The result whose measurements were last asked for, and whether they are still to come.
    measured: VesselResult | None = None
    is_measuring: bool = False
    #: The console's way to get the result, before any threshold or correction.
    call: Call | None = None
    #: The pixel size that the user typed for this image.
    pixel_size_um: float | None = None
    #: Whether the user has painted in the field of view, so that a run must keep it.
    field_is_edited: bool = False

    def take_edits(self, viewer: Any) -> None:
        """Bring what was painted in the mask and the field of view into the result."""
        if self.result is None:
            return
        mask, field = (self._painted(viewer, role) for role in ("mask", "fov"))
        if mask is not None:
            self.result = self.result.with_mask(mask)
        if field is not None and not np.array_equal(field, self.result.fov):
            self.result = dataclasses.replace(self.result, fov=field)
            self.field_is_edited = True

    def adjusted(self, viewer: Any, threshold: float) -> VesselResult:
        """The result at `threshold`, with the pixel size and the place that its image has now."""
        assert self.result
        result, source = self.result, self.result.source
        if threshold != result.settings.threshold:
            result = result.with_threshold(threshold)
        size, placement = self.pixel_size_um, source.placement
        if layer := self.layer(viewer, "image"):
            image = as_image(layer, channel_axis=result.settings.channel_axis)
            size, placement = size or image.pixel_size_um, image.placement
        if (size, placement) != (source.pixel_size_um, source.placement):
            source = dataclasses.replace(source, pixel_size_um=size, placement=placement)
            result = dataclasses.replace(result, source=source)
        return result

    def show_masks(self, viewer: Any) -> None:
        """Draw the result in place. New arrays would leave the layers' undo history stale."""
        assert self.result
        for role, wanted in (("mask", self.result.mask), ("fov", self.result.fov)):
            painted = self._painted(viewer, role)
            if painted is not None and not np.array_equal(painted, wanted):
                layer = self.layer(viewer, role)
                unproxied(layer.data)[...] = wanted
                layer.refresh()

    def _painted(self, viewer: Any, role: str) -> Any:
        layer = self.layer(viewer, role)
        if layer is None or self.result is None or layer.data.shape != self.result.fov.shape:
            return None
        return np.asarray(unproxied(layer.data)) != 0
