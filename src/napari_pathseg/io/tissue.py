"""Finding the tissue of any input."""

from typing import Any

from napari_pathseg.core.glass import survey
from napari_pathseg.core.tissue import TissueMask
from napari_pathseg.io.inputs import as_image


def find_tissue(image: Any, *, channel_axis: int | None = None) -> TissueMask:
    """Where a slide has tissue, on bright glass or in the dark, for the keyword ``tissue``.

    Fat, lumina and mucin inside the tissue belong to it. If there is no glass, all is tissue.

    Returns
    -------
    TissueMask
        Its ``.mask`` has at most 2048 x 2048 cells, and is yours to change.

    Examples
    --------
    >>> import numpy as np
    >>> slide = np.full((200, 300, 3), 242, np.uint8)
    >>> slide[50:150, 50:150], slide[80:120, 80:120] = (200, 120, 190), 242
    >>> find_tissue(slide).mask[100, [10, 60, 100]].tolist()
    [False, True, True]
    """
    found = survey(as_image(image, channel_axis=channel_axis)).tissue
    return TissueMask(found.mask.copy(), found.grid)
