"""Measurements of a vessel mask, as a whole and segment by segment."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import ImageSettings
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.vessels.fractal import fractal_dimension
from napari_pathseg.vessels.masks import binary_mask
from napari_pathseg.vessels.settings import MEASUREMENTS_KIND

if TYPE_CHECKING:
    import pandas as pd

_ENDS = ("start_row", "start_column", "end_row", "end_column")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VesselMeasurements:
    """What `measure_vessels` returns. Columns end in ``_um`` for ``_px`` if `unit` is µm.

    Attributes
    ----------
    summary
        One row: ``density``, ``vessel_area_px2``, ``field_area_px2``, ``length_px``,
        ``calibre_px``, ``tortuosity``, ``branch_points``, ``segments``, ``fractal_dimension``.
    segments
        A row for each stretch between branch points or tips: ``length_px``, ``calibre_px``,
        ``tortuosity``, and always in pixels, ``start_row``, ``start_column``, ``end_row`` and
        ``end_column``.
    centrelines
        N x 2 (row, column) pixel coordinates for each row of `segments`.
    branch_points
        N x 2, likewise.
    """

    summary: "pd.DataFrame"
    segments: "pd.DataFrame"
    centrelines: tuple[Array, ...]
    branch_points: Array
    pixel_size_um: float | None

    @property
    def unit(self) -> str:
        """Of lengths and calibres: ``"µm"`` or ``"px"``."""
        return "µm" if self.pixel_size_um else "px"

    def __repr__(self) -> str:
        values = self.summary.iloc[0].to_string(float_format="{:.6g}".format)
        return f"{type(self).__name__}\n{values}"

    def save(self, path: PathLike) -> None:
        """Save for `load`."""
        # One array for all the lines, since each array is a member of the zip file.
        lines = {
            "points": np.concatenate([np.empty((0, 2)), *self.centrelines]),
            "counts": np.array([len(line) for line in self.centrelines], int),
        }
        container.write(path, MEASUREMENTS_KIND, vars(self) | {"centrelines": lines})


def from_tree(tree: dict[str, Any], file: Path) -> VesselMeasurements:
    """Rebuild what `VesselMeasurements.save` wrote."""
    lines = tree["centrelines"]
    tree["centrelines"] = tuple(np.split(lines["points"], np.cumsum(lines["counts"]))[:-1])
    return VesselMeasurements(**tree)


def measure_vessels(
    mask: Any, *, fov: Any = None, pixel_size_um: float | None = None
) -> VesselMeasurements:
    """Measure the density, length, calibre, tortuosity and branching of vessels.

    Parameters
    ----------
    mask
        The vessels, as any value but 0: a 2-D array, the path of a mask file, or a Labels layer.
    fov
        The field of view, in the same forms. Only vessels inside it count. Without it, density is
        a share of the whole picture, black surround included.
    pixel_size_um
        The width of one pixel. Overrides the layer's or file's own. If there is none, results are
        in pixels.

    Returns
    -------
    VesselMeasurements
        ``.summary`` for the picture and ``.segments`` for each segment.

    Notes
    -----
    Density and area count the mask as it is. For the rest, pinholes are filled, the mask is
    thinned, spurs are pruned, and the two forks of a crossing become one branch point. Length runs
    along the smoothed centreline, out to a vessel's tip. Calibre is the mean width at right angles
    to it, away from junctions. Tortuosity is arc over chord, and NaN for a closed loop. The summary
    weights both by length. The fractal dimension is from box counting on the skeleton.

    Examples
    --------
    >>> mask = np.zeros((40, 120), bool)
    >>> mask[18:23, 10:110] = True
    >>> result = measure_vessels(mask, pixel_size_um=5)
    >>> result.segments[["length_um", "calibre_um", "tortuosity"]].round(1).to_numpy()
    array([[500.,  25.,   1.]])
    """
    import pandas as pd

    pixel_size_um = ImageSettings(pixel_size_um=pixel_size_um).pixel_size_um
    vessels, field_area, own_size = _in_field(mask, fov)
    pixel_size_um = pixel_size_um or own_size
    scale, unit = (pixel_size_um, "um") if pixel_size_um else (1.0, "px")

    lines, calibres, branch_points, skeleton = _traced(vessels)
    lengths = np.array([np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines])
    ends = np.array([line[[0, -1]] for line in lines]).reshape(-1, 2, 2)
    chords = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    # Rounding could leave a straight line just under 1.
    tortuosities = np.maximum(lengths / np.where(chords > 0, chords, np.nan), 1)
    segments = {
        f"length_{unit}": lengths * scale,
        f"calibre_{unit}": calibres * scale,
        "tortuosity": tortuosities,
        **dict(zip(_ENDS, ends.reshape(-1, 4).T, strict=True)),
    }
    area = np.count_nonzero(vessels)
    summary = {
        "density": area / field_area,
        f"vessel_area_{unit}2": area * scale**2,
        f"field_area_{unit}2": field_area * scale**2,
        f"length_{unit}": lengths.sum() * scale,
        f"calibre_{unit}": _weighted_mean(calibres, lengths) * scale,
        "tortuosity": _weighted_mean(tortuosities, lengths),
        "branch_points": len(branch_points),
        "segments": len(lines),
        "fractal_dimension": fractal_dimension(skeleton),
    }
    return VesselMeasurements(
        summary=pd.DataFrame([summary]),
        segments=pd.DataFrame(segments).rename_axis("segment"),
        centrelines=tuple(lines),
        branch_points=branch_points,
        pixel_size_um=pixel_size_um,
    )


def _in_field(mask: Any, fov: Any) -> tuple[Array, int, float | None]:
    """The vessels inside the field of view, its area, and the pixel size that either gives."""
    vessels, pixel_size_um = binary_mask(mask, "mask")
    if fov is None:
        return vessels, vessels.size, pixel_size_um
    field, field_size_um = binary_mask(fov, "field of view")
    if field.shape != vessels.shape:
        raise InputError(
            f"The mask has shape {vessels.shape} and the field of view {field.shape}. "
            "Give the two for the same image, at the same size."
        )
    if not field.any():
        raise InputError("The field of view is empty. Mark the area to measure, or leave fov out.")
    return vessels & field, int(np.count_nonzero(field)), pixel_size_um or field_size_um


def _traced(vessels: Array) -> tuple[list[Array], Array, Array, Array]:
    """The centrelines, their calibres, the branch points and the skeleton's pixels."""
    rows, columns = (np.flatnonzero(vessels.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return [], np.empty(0), np.empty((0, 2)), np.empty((0, 2))
    # Imported here, so that opening a saved file does not wait for skan and numba.
    from napari_pathseg.vessels.centrelines import centrelines_and_calibres
    from napari_pathseg.vessels.graph import vessel_graph
    from napari_pathseg.vessels.skeleton import depth, thinned, without_pinholes

    # With a margin of exactly one pixel, the picture's own makes no difference.
    cropped = vessels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    solid = without_pinholes(np.pad(np.ascontiguousarray(cropped), 1))
    corner = np.array([rows[0], columns[0]]) - 1
    graph = vessel_graph(thinned(solid), depth(solid))
    lines, calibres = centrelines_and_calibres(graph.segments, solid)
    return [line + corner for line in lines], calibres, graph.branch_points + corner, graph.pixels


def _weighted_mean(values: Array, weights: Array) -> float:
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=weights[known])) if known.any() else math.nan
