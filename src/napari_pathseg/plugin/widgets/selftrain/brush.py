"""On a slide, keeping the brush in a layer that covers the view in enough detail."""

import math
from typing import Any

import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.plugin import camera, layers, links
from napari_pathseg.plugin.widgets.selftrain import sheets, specs
from napari_pathseg.plugin.widgets.selftrain.request import Inputs
from napari_pathseg.plugin.widgets.selftrain.work import Work

_USUAL_SHARE = 1 / 60


class Brush:
    """It keeps its size on the screen, whatever the zoom and the layer."""

    def __init__(self, viewer: Any, inputs: Inputs) -> None:
        self._viewer, self._inputs = viewer, inputs
        #: The brush's width, as a share of the view's.
        self._share = _USUAL_SHARE
        #: The layer that was last handed out, by its id, and the size that its brush was given.
        self._given: tuple[Any, int] = None, 0

    def layer_for_view(self, work: Work, present: Any) -> Any:
        """One of the work's layers of strokes, or a new one. On a picture, the `present` one."""
        image, viewer = self._inputs.image(work), self._viewer
        own = [pair for pair in links.linked(viewer.layers, work) if pair[1].role == "strokes"]
        placed = [(layer, link.grid) for layer, link in own if link.grid]
        # A layer that the user made is theirs to size.
        if image.stack or math.prod(image.size) <= tiling.ONE_PIECE or len(placed) < len(own):
            return present
        in_view = camera.in_view(viewer, work.layer(viewer, "image"))
        view, finest = in_view.clip(*self._inputs.region(work).corners), self._inputs.step(work)
        if not np.ptp(view, axis=0).all():
            return present
        # The coarsest will do, and is the same one when the user comes back to erase.
        placed.sort(key=lambda pair: -pair[1].step)
        found = next((pair for pair in placed if sheets.serves(pair[1], view, finest)), None)
        assert image.placement
        layer, grid = found or self._close_up(
            work, sheets.around(view, image.size, finest), image.placement, placed[1:]
        )
        work.history.watch(layer)
        if present.unique_id == self._given[0]:
            self._share *= present.brush_size / self._given[1]
        layer.brush_size = max(round(self._share * np.ptp(in_view, axis=0).max() / grid.step), 1)
        self._given = layer.unique_id, layer.brush_size
        return layer

    def _close_up(
        self, work: Work, grid: Grid, placement: Placement, others: list[tuple[Any, Grid]]
    ) -> tuple[Any, Grid]:
        """An unused one is moved, so that looking around adds no layers."""
        for layer, own in others:
            if own.shape == grid.shape and not (
                work.history.was_painted(layer) or layer.data.any()
            ):
                layers.place(layer, placement.on(grid))
                links.link(layer, work, "strokes", grid)
                return layer, grid
        spec = specs.strokes_spec(f"{work.name(self._viewer)} close-up", grid, (), work.classes)
        return layers.add(self._viewer, spec, placement, work), grid
