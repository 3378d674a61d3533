"""The state of mitosis detection on one image."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_pathseg.core.placement import Placement
from napari_pathseg.core.types import Array
from napari_pathseg.io.inputs import as_image
from napari_pathseg.mitosis.result import MitosisResult, places
from napari_pathseg.mitosis.review import ACCEPTED, ADDED, REJECTED, Review
from napari_pathseg.mitosis.settings import COUNTING
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.tissue import ScopedWork


@dataclass(eq=False)
class Work(ScopedWork):
    """The last result, with its review. Its layers are those that link to it."""

    result: MitosisResult | None = None
    #: The result that the layers show.
    drawn: MitosisResult | None = None
    #: The console's way to get the result, before any threshold or review.
    call: Call | None = None
    #: What the user said of this image alone: its pixel size, and whether to insist.
    own_settings: dict[str, Any] = field(default_factory=dict)
    saved_review: Review | None = None
    #: While it is set, changes to the layers are the widget's own.
    is_being_drawn: bool = False

    def placement(self, viewer: Any) -> Placement:
        assert self.result
        return self.placement_of(viewer, self.result.source, self.result.settings.channel_axis)

    def is_stale(self, viewer: Any) -> bool:
        """Whether a run would now use another pixel size than the result did."""
        layer = self.layer(viewer, "image")
        now = self.own_settings.get("pixel_size_um") or (layer and as_image(layer).pixel_size_um)
        used = self.result and self.result.tissue.pixel_size_um
        return bool(now and used and not math.isclose(now, used, rel_tol=1e-3))

    @property
    def is_unsaved(self) -> bool:
        review = self.result and self.result.review
        return review is not self.saved_review and bool(review or self.saved_review)

    def take_edits(self, viewer: Any) -> None:
        """A point deleted from the layer is rejected, and one added to it is accepted."""
        layer, drawn = self.layer(viewer, "mitoses"), self.drawn
        if layer is None or drawn is None or self.result is None:
            return
        now = np.asarray(layer.data)
        if np.array_equal(now, drawn.points):
            return
        # Whatever comes of it, the layer is drawn anew.
        self.drawn = None
        new, gone = _not_in(now, drawn.points), _not_in(drawn.points, now)
        self.result = self.result.reviewed(accepted=new, rejected=gone)

    def follow_region(self, viewer: Any) -> None:
        assert self.result
        if (placement := self.placement(viewer)) != self.result.source.placement:
            source = dataclasses.replace(self.result.source, placement=placement)
            self.result = dataclasses.replace(self.result, source=source)
        if self.layers(viewer, "image"):
            mask = self.shared_tissue(viewer).mask(viewer) if self.skips_glass else None
        else:
            tumour = self.result.tissue.tumour
            mask = tumour.tissue if tumour else None
        self.result = self.result.within(self.shapes(viewer), tissue=mask)

    def script(self, viewer: Any) -> str:
        """The console's steps from the result of `call` to this one."""
        assert self.result
        table = self.result.table
        counting = {name: getattr(self.result.settings, name) for name in COUNTING}
        tumour, image = self.result.tissue.tumour, self.layer(viewer, "image")
        mask = image is not None and tumour and tumour.tissue
        edited = {"tissue": self.tissue_code(viewer, mask, image)} if mask else {}
        steps = [
            Call("result.with_settings", **counting),
            Call("result.within", self.shapes(viewer), **edited),
        ]
        decisions = {
            name: places(table[table["status"].isin(statuses)]).round(2).tolist()
            for name, statuses in (("accepted", [ACCEPTED, ADDED]), ("rejected", [REJECTED]))
        }
        steps.append(Call("result.without_review().reviewed", **decisions))
        return "\n".join([*(f"result = {step}" for step in steps), "print(result)"])


def _not_in(points: Array, others: Array) -> list[Array]:
    known = set(map(tuple, others.tolist()))
    return [point for point in points.tolist() if tuple(point) not in known]
