"""The part of an image to stay in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.shapes import layer_outlines, polygon, repaired
from napari_pathseg.core.types import Array, Window

_FORMS = (
    "Give a box as (top, left, bottom, right) or as two slices, polygons as N x 2 arrays of "
    "(row, column), Shapely geometries, annotations, or a Shapes layer."
)


class Picture(Protocol):
    """An image, or what a saved result remembers of one."""

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def placement(self) -> Placement | None: ...


@dataclass(frozen=True)
class Region:
    """A box of whole pixels, and optionally an outline inside it."""

    top: int
    left: int
    bottom: int
    right: int
    #: A Shapely geometry in (row, column) coordinates, as well-known text.
    outline: str | None = None

    @classmethod
    def of(cls, region: Any, image: Picture) -> "Region":
        """Interpret the ``region`` keyword, clipped to the image. ``None`` is all of it."""
        rows, columns = image.size
        if region is None:
            return cls(0, 0, rows, columns)
        try:
            top, left, bottom, right, outline = _parse(region, image)
        except InputError:
            raise
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise InputError(f"The region is not understood. {_FORMS}") from error
        found = cls(max(top, 0), max(left, 0), min(bottom, rows), min(right, columns), outline)
        if found.top >= found.bottom or found.left >= found.right:
            raise InputError(
                f"The region {(top, left, bottom, right)} holds no pixel of the image, which has "
                f"shape {image.size}. {_FORMS}"
            )
        return found

    @property
    def window(self) -> Window:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def geometry(self) -> Any:
        """As a Shapely geometry."""
        import shapely

        box = shapely.box(*np.array([self.top, self.left, self.bottom, self.right]) - 0.5)
        return shapely.from_wkt(self.outline) & box if self.outline else box

    def touches(self, grid: Grid) -> bool:
        """Whether any of it lies under `grid`."""
        import shapely

        corners = grid.to_pixels(np.array([(0, 0), grid.shape]) - 0.5)
        return bool(self.geometry.intersects(shapely.box(*corners.flat)))

    def polygons(self) -> list[Array]:
        """Outlines, N x 2, whose union is the region."""
        import shapely

        whole = shapely.from_wkt(self.outline) if self.outline else self.geometry
        parts = [part for part in shapely.get_parts(whole) if part.area]
        if any(part.interiors for part in parts):
            parts = shapely.get_parts(shapely.constrained_delaunay_triangles(whole))
        return [shapely.get_coordinates(part)[:-1] for part in parts]

    def contains(self, rows: Array, columns: Array) -> Array:
        """Whether each full-resolution coordinate is inside. The two arguments broadcast."""
        inside = ((rows >= self.top - 0.5) & (rows <= self.bottom - 0.5)) & (
            (columns >= self.left - 0.5) & (columns <= self.right - 0.5)
        )
        if self.outline:
            import shapely

            inside &= shapely.intersects_xy(shapely.from_wkt(self.outline), rows, columns)
        return np.asarray(inside)

    def mask(self, grid: Grid) -> Array:
        """Which samples of `grid` are inside."""
        rows, columns = (
            start + grid.step * np.arange(length)
            for start, length in zip(grid.origin, grid.shape, strict=True)
        )
        return self.contains(rows[:, np.newaxis], columns)


def _parse(region: Any, image: Picture) -> tuple[int, int, int, int, str | None]:
    if isinstance(region, Region):
        return region.top, region.left, region.bottom, region.right, region.outline
    if layer_kind(region) == "Shapes":
        return _outlined(_layer_polygons(region, image))
    if hasattr(region, "areas"):
        return _outlined([item.geometry for item in region.areas])
    if hasattr(region, "geom_type"):
        return _outlined([region])
    if isinstance(region[0], slice):
        rows, columns = (range(n)[side] for side, n in zip(region, image.size, strict=True))
        return rows.start, columns.start, rows.stop, columns.stop, None
    if np.isscalar(region[0]):
        top, left, bottom, right = (round(edge) for edge in region)
        return top, left, bottom, right, None
    is_one_polygon = not hasattr(region[0], "geom_type") and np.ndim(region[0]) == 1
    return _outlined([region] if is_one_polygon else region)


def _outlined(parts: Sequence[Any]) -> tuple[int, int, int, int, str]:
    import shapely

    shapes = [repaired(part) if hasattr(part, "geom_type") else polygon(part) for part in parts]
    outline = shapely.union_all(shapes) if shapes else shapely.Polygon()
    if not outline.area:
        raise InputError("The region encloses no area. Draw a rectangle, ellipse or polygon.")
    top, left, bottom, right = outline.bounds
    last = math.floor(bottom) + 1, math.floor(right) + 1
    return math.ceil(top), math.ceil(left), *last, outline.wkt


def _layer_polygons(layer: Any, image: Picture) -> list[Array]:
    own = Placement.of(layer).of_axes([-2, -1])
    matrix = own.into(image.placement.of_axes([-2, -1]) if image.placement else own)
    return list(layer_outlines(layer.data, layer.shape_type, matrix).values())
