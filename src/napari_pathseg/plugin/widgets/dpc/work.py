"""The state of superpixel clustering on one image."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_pathseg.core.placement import Placement
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.plugin.script import Call
from napari_pathseg.plugin.tissue import ScopedWork


@dataclass(eq=False)
class Work(ScopedWork):
    """The last result, with the centres now chosen. Its layers are those that link to it."""

    result: DpcResult | None = None
    #: The console's way to get the result, before any choice of centres.
    call: Call | None = None
    #: The settings that differ from their defaults.
    options: dict[str, Any] = field(default_factory=dict)

    def placement(self, viewer: Any) -> Placement:
        assert self.result
        return self.placement_of(viewer, self.result.source, self.result.settings.channel_axis)

    @property
    def has_picks(self) -> bool:
        """Whether the centres are other than those of highest gamma."""
        assert self.result
        peaks = self.result.peaks
        return not np.array_equal(peaks.centres, peaks.ranking[: len(peaks.centres)])

    def script(self) -> str:
        """The console's steps from the result of `call` to this one."""
        assert self.result
        step = f"with_clusters({self.result.settings.n_clusters})"
        if self.has_picks:
            step = f"with_centres({self.result.peaks.centres.tolist()})"
        return f"result = result.{step}\nps.show(result, viewer)"
