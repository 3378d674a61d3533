"""How a saved result remembers its image."""

import dataclasses
import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image, require_sane_size
from napari_pathseg.core.placement import Placement
from napari_pathseg.core.pyramid import shrink_factors
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import AnyArray
from napari_pathseg.io.files import read_image
from napari_pathseg.io.inputs import as_image

_MOST_IN_MEMORY = 2**32


@dataclass(frozen=True, eq=False)
class Source:
    """The image behind a result. `image` is ``None`` if its file has gone or changed."""

    shape: tuple[int, ...]
    #: As saved. Of an image at hand, it is worked out only when saving.
    fingerprint: str
    pixel_size_um: float | None
    path: str | None
    placement: Placement | None
    is_slide: bool
    image: Image | None

    @classmethod
    def of(cls, image: Image) -> "Source":
        path = str(image.path) if image.path else None
        return cls(
            image.shape,
            "",
            image.pixel_size_um,
            path,
            image.placement,
            image.is_slide,
            image,
        )

    @property
    def size(self) -> tuple[int, int]:
        rows, columns = self.shape[-2:]
        return rows, columns

    @property
    def placed(self) -> Placement:
        """Where its layer lay or, if it had none, where the plugin's reader puts one."""
        return self.placement or Placement.plain(len(self.shape), self.pixel_size_um)

    @property
    def identity(self) -> str:
        """The fingerprint, whether it was saved or the image is at hand."""
        return self.fingerprint or (self.image.fingerprint if self.image else "")

    def output(self, tiled: Tiled) -> AnyArray:
        """A result as users get it: in memory or, for a slide, lazy."""
        return tiled.lazy() if self.is_slide else tiled.compute()

    def levels(self, labels_on: Callable[[Grid], Tiled]) -> list[AnyArray]:
        """A pyramid of outputs, finest first. Each level is a quarter as wide as the last."""
        whole = Grid(self.size).window
        grids = (Grid.covering(whole, factor) for factor in shrink_factors(self.size, 4))
        return [self.output(labels_on(grid)) for grid in grids]

    def to_tree(self, saved_as: Path) -> dict[str, Any]:
        """What to save: a link to the image's file or, if no file has these pixels, the pixels."""
        tree = {name: value for name, value in vars(self).items() if name != "image"}
        if self.path:
            # On Windows there is no relative path to another drive.
            with suppress(ValueError):
                tree["relative_path"] = Path(
                    os.path.relpath(self.path, saved_as.absolute().parent)
                ).as_posix()
        image = self.image
        if image is None:
            return tree
        tree["fingerprint"] = image.fingerprint
        is_linked = self.path and _matching(Path(self.path), self.shape, image.fingerprint)
        if not (image.is_slide or is_linked):
            tree["image"] = {
                "pixels": Tiled.of(image.levels[0], depth=len(image.axes) - len(image.shape)),
                "axes": image.axes,
                "channel_names": image.channel_names,
            }
        return tree

    @classmethod
    def from_tree(cls, tree: dict[str, Any], saved_as: Path) -> "Source":
        placement = tree["placement"] and Placement(**tree["placement"])
        shape, path = tree["shape"], tree["path"]
        require_sane_size(shape[-2:])
        if not tree["is_slide"] and math.prod(shape) > _MOST_IN_MEMORY:
            raise ValueError(f"no image in memory has the shape {shape}")
        source = cls(
            shape,
            tree["fingerprint"],
            tree["pixel_size_um"],
            path,
            placement,
            tree["is_slide"],
            None,
        )
        image = None
        if kept := tree.get("image"):
            # Back into memory, where it was: left on disk it would pass for a slide.
            pixels = np.asarray(kept["pixels"])
            image = Image((pixels,), kept["axes"], channel_names=kept["channel_names"])
            if image.shape != shape:
                raise ValueError(f"its image has the shape {image.shape}, not {shape}")
        elif path:
            beside = [tree.get("relative_path", path), path, Path(path).name]
            found = (_matching(saved_as.parent / p, shape, source.fingerprint) for p in beside)
            image = next(filter(None, found), None)
        if image is None:
            return source
        image = dataclasses.replace(image, pixel_size_um=source.pixel_size_um, placement=placement)
        return dataclasses.replace(
            source, image=image, path=str(image.path) if image.path else path
        )


def _matching(path: Path, shape: tuple[int, ...], fingerprint: str) -> Image | None:
    """The file's image if it has these pixels, perhaps with one of its axes taken as channels."""
    with suppress(InputError):
        file = read_image(os.path.normpath(path))
        for axis in [None] if file.shape == shape else range(len(file.shape)):
            image = as_image(file, channel_axis=axis)
            if image.shape == shape and image.fingerprint == fingerprint:
                return image
    return None
