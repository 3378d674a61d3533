"""The part of an image to stay in."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.shapes import layer_outlines, pixels_inside, polygon, repaired
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.core.types import Array, Window

_FORMS = (
    "Give a box as (top, left, bottom, right) or as two slices, polygons as N x 2 arrays of "
    "(row, column), Shapely geometries, annotations, or a Shapes layer."
)
# In samples: what interpolating at a region's edge needs from outside it.
MARGIN = 2


class Picture(Protocol):
    """An image, or what a saved result remembers of one."""

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def placement(self) -> Placement | None: ...


@dataclass(frozen=True)
class Region:
    """A box of whole pixels and, optionally, an outline and the tissue inside it."""

    top: int
    left: int
    bottom: int
    right: int
    #: A Shapely geometry in (row, column) coordinates, as well-known text.
    outline: str | None = None
    tissue: TissueMask | None = None

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Region":
        if tissue := tree.get("tissue"):
            tree = tree | {"tissue": TissueMask(tissue["mask"], Grid(**tissue["grid"]))}
        return cls(**tree)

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
    def corners(self) -> Array:
        return np.array([(self.top, self.left), (self.bottom, self.right)])

    @property
    def is_box(self) -> bool:
        return not (self.outline or self.tissue)

    def is_all_of(self, image: Picture) -> bool:
        """Whether neither its box nor an outline leaves anything out."""
        return not self.outline and self.window == Grid(image.size).window

    @functools.cached_property
    def geometry(self) -> Any:
        """The box and the outline, as a Shapely geometry."""
        import shapely

        box = shapely.box(*np.array([self.top, self.left, self.bottom, self.right]) - 0.5)
        return shapely.from_wkt(self.outline) & box if self.outline else box

    def narrowed(self, other: "Region") -> "Region":
        """The part that is also in the box and the outline of `other`."""
        shared = self.geometry & other.geometry
        if not shared.area:
            raise InputError("The part to work on lies outside the region. Move one of them.")
        outline = shared.wkt if self.outline or other.outline else None
        first = max(self.top, other.top), max(self.left, other.left)
        last = min(self.bottom, other.bottom), min(self.right, other.right)
        return Region(*first, *last, outline, self.tissue)

    def extent(self, grid: Grid) -> Window | None:
        """The window of `grid` that holds all of it, with a margin. ``None`` if it is not near."""
        import shapely

        frame = grid.to_pixels(np.array([(-MARGIN, -MARGIN), np.add(grid.shape, MARGIN - 1)]))
        part = self.geometry & shapely.box(*frame.flat)
        corners = None if part.is_empty else np.reshape(part.bounds, (2, 2))
        if self.tissue and corners is not None:
            corners = self.tissue.narrowed(corners)
        if corners is None:
            return None
        first, last = grid.to_indices(corners)
        top, left = np.maximum(np.floor(first) - MARGIN, 0).astype(int).tolist()
        bottom, right = np.minimum(np.ceil(last) + MARGIN + 1, grid.shape).astype(int).tolist()
        return (slice(top, bottom), slice(left, right)) if top < bottom and left < right else None

    def touches(self, grid: Grid) -> bool:
        return self.extent(grid) is not None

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
        inside = self._in_box_and_tissue(rows, columns)
        if self.outline:
            import shapely

            inside &= shapely.intersects_xy(shapely.from_wkt(self.outline), rows, columns)
        return inside

    def mask(self, grid: Grid) -> Array:
        """Which samples of `grid` are inside."""
        inside = self._in_box_and_tissue(*grid.coordinates())
        if self.outline:
            import shapely

            inside &= pixels_inside(
                shapely.transform(self._with_edge, grid.to_indices), grid.window
            )
        return inside

    @functools.cached_property
    def _with_edge(self) -> Any:
        """A pixel on the outline counts as inside."""
        return self.geometry.buffer(1e-6, join_style="mitre")

    def _in_box_and_tissue(self, rows: Array, columns: Array) -> Array:
        inside = ((rows >= self.top - 0.5) & (rows <= self.bottom - 0.5)) & (
            (columns >= self.left - 0.5) & (columns <= self.right - 0.5)
        )
        return np.asarray(inside & self.tissue.contains(rows, columns) if self.tissue else inside)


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
