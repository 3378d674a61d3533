"""Colouring the values of a Labels layer."""

from collections.abc import Mapping
from typing import Any

from napari.utils import CyclicLabelColormap, DirectLabelColormap
from napari.utils.color import ColorArray

_BYTE = 256


def label_colours(colours: Mapping[int, str], others: str = "transparent") -> Any:
    """0 is clear. For a direct map napari compiles for over a second, so a table is preferred."""
    if max(colours, default=0) >= _BYTE:
        direct = dict([(None, others), (0, "transparent"), *colours.items()])
        return DirectLabelColormap(color_dict=direct)
    table = ColorArray.validate(["transparent", others, *colours.values()])
    rows = {0: 0} | {value: row for row, value in enumerate(colours, 2)}
    return CyclicLabelColormap(colors=table[[rows.get(value, 1) for value in range(_BYTE)]])
