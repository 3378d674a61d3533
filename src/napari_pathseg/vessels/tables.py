"""A result's measurements as tables, with a column for each axis of a stack."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.vessels.result import VesselResult


@dataclass(frozen=True, eq=False)
class Tables:
    summary: pd.DataFrame
    segments: pd.DataFrame
    #: N x D coordinates for each row of `segments`. In a stack, the plane leads.
    centrelines: list[Array]

    @classmethod
    def of(cls, result: VesselResult) -> "Tables":
        planes = list(np.ndindex(result.fov.shape[:-2]))
        summaries, segments, lines = [], [], []
        for done, plane in enumerate(planes):
            report("Measuring", done / len(planes))
            measured = result.measure(*plane)
            summaries.append(_led_by(plane, measured.summary))
            segments.append(_led_by(plane, measured.segments.reset_index()))
            lines += [np.hstack([np.tile(plane, (len(x), 1)), x]) for x in measured.centrelines]
        summary, segment = (pd.concat(each, ignore_index=True) for each in (summaries, segments))
        return cls(summary, segment, lines)


def _led_by(plane: tuple[int, ...], table: Any) -> Any:
    names = ["plane"] if len(plane) == 1 else [f"axis_{axis}" for axis in range(len(plane))]
    return table.assign(**dict(zip(names, plane, strict=True)))[[*names, *table.columns]]
