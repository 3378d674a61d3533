"""The state of vessel segmentation on one image."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.placement import Placement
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
    #: Whether the brush made the changes that are still to be taken in, as opposed to undo.
    was_brushed: bool = False
    #: The fingerprint of the model that made a reopened result, until it is run again.
    saved_model: str | None = None

    def placement(self, viewer: Any) -> Placement:
        assert self.result
        return self.placement_of(viewer, self.result.source, self.result.settings.channel_axis)

    def take_edits(self, viewer: Any) -> None:
        """Bring what was painted in the mask and the field of view into the result."""
        if self.result and (mask := self._painted(viewer, "mask")) is not None:
            self.result = self.result.with_mask(mask, is_undo=not self.was_brushed)
        if self.result and (field := self._painted(viewer, "fov")) is not None:
            self.result = self.result.with_fov(field)
        self.was_brushed = False

    def replace_result(self, new: VesselResult, started_from: VesselResult | None) -> None:
        """Take a new run's result, keeping all corrections, even those made while it ran."""
        old = self.result
        if old and old.fov.shape == new.fov.shape:
            new = dataclasses.replace(new, corrections=old.corrections)
            if started_from and old.fov is not started_from.fov:
                new = new.with_fov(old.fov)
        self.result, self.saved_model = new, None

    def adjusted(self, viewer: Any, threshold: float) -> VesselResult:
        """The result at `threshold`, with the pixel size and the place that its image has now."""
        assert self.result
        result, source = self.result, self.result.source
        if threshold != result.settings.threshold:
            result = result.with_threshold(threshold)
        size, placement = source.pixel_size_um, source.placement
        if layer := self.layer(viewer, "image"):
            image = as_image(layer, channel_axis=result.settings.channel_axis)
            size, placement = image.pixel_size_um, image.placement
        size = self.pixel_size_um or size
        if (size, placement) != (source.pixel_size_um, source.placement):
            source = dataclasses.replace(source, pixel_size_um=size, placement=placement)
            result = dataclasses.replace(result, source=source)
        return result

    def script(self, viewer: Any) -> str:
        """The console's steps from the result of `call` to this one."""
        assert self.result
        result = self.result
        steps = [f"with_threshold({result.settings.threshold:g})"]
        if size := result.source.pixel_size_um:
            steps.append(f"with_pixel_size({size!r})")
        for role, is_edited in (
            ("fov", result.fov_is_given),
            ("mask", result.corrections is not None),
        ):
            if is_edited and (layer := self.layer(viewer, role)):
                steps.append(f"with_{role}(viewer.layers[{layer.name!r}].data)")
        plane = ", ".join("0" * (result.fov.ndim - 2))
        lines = [f"result = result.{step}" for step in steps]
        return "\n".join([*lines, f"print(result.measure({plane}))"])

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
