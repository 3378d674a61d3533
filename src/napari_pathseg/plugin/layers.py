"""The layer adapter: putting results into the viewer, on top of their source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.placement import Placement, layer_kind
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray, PathLike
from napari_pathseg.io.inputs import unproxied
from napari_pathseg.plugin import links

#: The events that move a layer.
PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")
#: The brush size of a new Labels layer, which the user has therefore not chosen.
NAPARI_BRUSH = 10
_LOOK = ("name", "visible", "opacity")


@dataclass(frozen=True)
class LayerSpec:
    """A layer to be, ready to hand from a worker thread to the viewer."""

    role: str
    kind: str
    name: str
    #: A list of arrays is a pyramid.
    data: AnyArray
    #: Where the data's samples lie on the image. Points and shapes use its full-resolution pixels.
    grid: Grid = field(default=Grid((1, 1)))
    style: dict[str, Any] = field(default_factory=dict)

    def layer_data(self, placement: Placement, work: Any = None) -> tuple[Any, dict[str, Any], str]:
        """As a reader returns it, placed on an image that lies at `placement`."""
        keywords = {"name": self.name, **self.style, **_keywords(placement.on(self.grid))}
        if self.kind == "labels" and not isinstance(self.data, np.ndarray):
            keywords["cache"] = False  # Tiles that are still to come would stay blank.
        if work is not None:
            keywords["metadata"] = {links.KEY: (links.Link(work, self.role, self.grid),)}
        return self.data, keywords, self.kind


def _keywords(placement: Placement) -> dict[str, Any]:
    keywords: dict[str, Any] = {name: np.array(value) for name, value in vars(placement).items()}
    return keywords | {"units": tuple(placement.units), "axis_labels": tuple(placement.axis_labels)}


def add(viewer: Any, spec: LayerSpec, placement: Placement, work: Any = None) -> Any:
    return add_data(viewer, *spec.layer_data(placement, work))


def add_data(viewer: Any, data: Any, keywords: dict[str, Any], kind: str) -> Any:
    return getattr(viewer, f"add_{kind}")(data, **keywords)


def shown(levels: Sequence[Tiled]) -> AnyArray:
    """A layer's data: a lazy pyramid or, of one level, its pixels."""
    return [level.lazy() for level in levels] if levels[1:] else levels[0].compute()


def put(viewer: Any, spec: LayerSpec, placement: Placement, work: Any) -> Any:
    """Give the work's layer the data of `spec`, which may lie on another grid, or add it."""
    layer = work.layer(viewer, spec.role)
    if layer is None:
        return add(viewer, spec, placement, work)
    if layer.ndim != placement.ndim or _pyramid_shape(layer.data) != _pyramid_shape(spec.data):
        # napari cannot change these in a layer.
        index, look = viewer.layers.index(layer), {name: getattr(layer, name) for name in _LOOK}
        viewer.layers.remove(layer)
        layer = add(viewer, replace(spec, style=spec.style | look), placement, work)
        viewer.layers.move(len(viewer.layers) - 1, index)
        return layer
    layer.data = spec.data
    place(layer, placement.on(spec.grid))
    links.link(layer, work, spec.role, spec.grid)
    return layer


def _pyramid_shape(data: Any) -> list[tuple[int, ...]]:
    """Empty for data that is no pyramid."""
    return [tuple(level.shape) for level in data] if isinstance(unproxied(data), Sequence) else []


def place(layer: Any, placement: Placement) -> None:
    """Give a layer a whole transform, touching only what differs: each change redraws it."""
    current = _keywords(Placement.of(layer))
    for name, value in _keywords(placement).items():
        if not np.array_equal(current[name], value):
            setattr(layer, name, value)


def follow_image(viewer: Any, work: Any, placement: Placement) -> None:
    """Move the layers that the plugin placed to where their image now lies."""
    for layer, link in links.linked(viewer.layers, work):
        if link.grid and link.role not in ("image", "channel") and layer.ndim == placement.ndim:
            place(layer, placement.on(link.grid))


def name_of(path: PathLike) -> str:
    """What the layers of an image's file are called."""
    return Path(path).stem.removesuffix(".ome")


def image_specs(image: Image, name: str) -> list[LayerSpec]:
    """The layers that show an image: one, or one for each channel."""

    def pyramid(levels: Sequence[AnyArray]) -> AnyArray:
        return list(levels) if len(levels) > 1 else levels[0]

    if not image.axes.endswith("C"):
        return [
            LayerSpec("image", "image", name, pyramid(image.levels), style={"rgb": image.is_rgb})
        ]
    colours = ("blue", "green", "magenta", "yellow", "cyan", "red")
    return [
        LayerSpec(
            "channel" if index else "image",
            "image",
            image.channel_names[index] if image.channel_names else f"{name} [{index}]",
            pyramid([level[..., index] for level in image.levels]),
            style={"rgb": False, "colormap": colours[index % len(colours)], "blending": "additive"},
        )
        for index in range(image.n_channels)
    ]


def of_kind(viewer: Any, kind: str) -> list[Any]:
    return [layer for layer in viewer.layers if layer_kind(layer) == kind]


def input_images(viewer: Any) -> list[Any]:
    """The Image layers that are no result, from the bottom up. With no viewer there are none."""
    images = of_kind(viewer, "Image") if viewer else []
    return [layer for layer in images if not links.is_output(layer)]


def other_channels(viewer: Any, image: Any) -> list[Any]:
    """The other layers that napari split off the same picture, going by how it shows them."""
    grey = [
        layer
        for layer in of_kind(viewer, "Image")
        if not layer.rgb
        and layer.data.shape == image.data.shape
        and layer.source.path == image.source.path
    ]
    # The first channel is translucent and each further one is added to it.
    groups: list[list[Any]] = []
    for layer in grey:
        if layer.blending != "additive" or not groups:
            groups.append([])
        groups[-1].append(layer)
    return [layer for group in groups if image in group for layer in group if layer != image]


@contextmanager
def keeping_selection(viewer: Any) -> Iterator[None]:
    """A new layer takes the selection, and with it the brush, out of the user's hand."""
    selected = list(viewer.layers.selection)
    modes = [layer.mode for layer in selected]
    yield
    if selected != list(viewer.layers.selection):
        viewer.layers.selection.clear()
        for layer, mode in zip(selected, modes, strict=True):
            if layer in viewer.layers:
                viewer.layers.selection.add(viewer.layers[viewer.layers.index(layer)])
                layer.mode = mode


def bring_forward(viewer: Any, work: Any) -> None:
    """If another image covers this work's, move the work's layers to the top."""
    stack = viewer.layers
    own = [layer for layer, _ in links.linked(stack, work)]
    images = of_kind(viewer, "Image")
    above = stack[stack.index(own[0]) :]
    if any(layer in images and layer.visible and layer not in own for layer in above):
        with keeping_selection(viewer):
            for layer in own:
                stack.move(stack.index(layer), len(stack))


def take_tool(viewer: Any, work: Any, layer: Any, mode: str) -> None:
    """Put one of the work's layers in the user's hand, in this mode."""
    bring_forward(viewer, work)
    layer.visible = True
    viewer.layers.selection.active = layer
    layer.mode = mode
