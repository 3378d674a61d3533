"""Where on its image a piece of work runs, and the tissue mask that all work on a slide shares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.glass import is_whole_slide
from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.plugin import camera, links
from napari_pathseg.plugin.colours import label_colours
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.script import Call


@dataclass(eq=False)
class SharedTissue(links.Work):
    """The mask of one slide: its layer or, without one, the mask that was found."""

    found: TissueMask | None = None

    def mask(self, viewer: Any) -> TissueMask | None:
        for layer, link in links.linked(viewer.layers, self):
            if link.role == "tissue" and link.grid:
                return TissueMask(np.asarray(layer.data) != 0, link.grid)
        return self.found


def tissue_spec(mask: TissueMask, name: str) -> LayerSpec:
    colours = label_colours({}, "#2be05a")
    style = {"colormap": colours, "opacity": 0.3, "visible": False}
    data = mask.mask.astype(np.uint8)
    return LayerSpec("tissue", "labels", f"{name} tissue", data, mask.grid, style)


def region_spec(region: Region | None, shape: tuple[int, ...], name: str) -> LayerSpec:
    """Without a region, a layer to draw one in. A stack's lies on its first plane."""
    lead = [(0, 0), (len(shape) - 2, 0)]
    polygons = [np.pad(each, lead) for each in region.polygons()] if region else []
    style = {"ndim": len(shape), "shape_type": "polygon", "face_color": "transparent"}
    style |= {"edge_color": "#1e9bff", "edge_width": max(shape[-2:]) / 400}
    return LayerSpec("region", "shapes", f"{name} region", polygons, style=style)


class ScopedWork(links.Work):
    """Work on the whole image, on the shapes with the role "region", or on the view."""

    is_in_view = False
    skips_glass = True

    def shapes(self, viewer: Any) -> Any:
        """The region's layer, once something is drawn in it."""
        layer = self.layer(viewer, "region")
        return layer if layer is not None and len(layer.data) else None

    def box_in_view(self, viewer: Any) -> tuple[int, ...] | None:
        if not self.is_in_view:
            return None
        image = self.layer(viewer, "image")
        corners = camera.in_view(viewer, image).clip(0, image.level_shapes[0][-2:])
        if not np.ptp(corners, axis=0).all():
            raise InputError(f"{image.name!r} is out of view. Pan to it, or choose another region.")
        return tuple(map(int, corners.flat))

    def region(self, viewer: Any) -> Any:
        """For the keyword ``region``."""
        return self.box_in_view(viewer) or self.shapes(viewer)

    def shared_tissue(self, viewer: Any) -> SharedTissue:
        """Of any of its channels, since each widget may take another one for the image."""
        sources = self.sources(viewer)
        found = (SharedTissue.of(layer, "image") for layer in sources)
        shared = next(filter(None, found), None) or SharedTissue()
        for layer in sources:
            if SharedTissue.of(layer, "image") is None:
                links.link(layer, shared, "image")
        return shared

    def tissue(self, viewer: Any, image: Image) -> TissueMask | bool:
        """For the keyword ``tissue``."""
        if not is_whole_slide(image):
            return True
        return self.skips_glass and (self.shared_tissue(viewer).mask(viewer) or True)

    def tissue_code(self, viewer: Any, used: TissueMask | bool, image: Any) -> Any:
        """The console's way to get the mask that was `used`, given its way to get the `image`."""
        if isinstance(used, bool):
            return used
        layer = self.shared_tissue(viewer).layer(viewer, "tissue")
        return Call("ps.find_tissue", image) if layer is None else layer

    def where(self, viewer: Any, image: Image, code: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The keywords ``region`` and ``tissue``: for a worker thread, and for the console."""
        region, tissue = self.region(viewer), self.tissue(viewer, image)
        written = {} if region is None else {"region": region}
        if tissue is not True:
            written["tissue"] = self.tissue_code(viewer, tissue, code)
        return {"region": Region.of(region, image), "tissue": tissue}, written
