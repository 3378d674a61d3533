"""From an image of H&E to its mitoses."""

from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.glass import on_tissue
from napari_pathseg.core.progress import publish
from napari_pathseg.core.region import Region
from napari_pathseg.core.running import run_all
from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.core.view import working_step
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.source import Source
from napari_pathseg.mitosis import suitability
from napari_pathseg.mitosis.counted_area import CountedArea
from napari_pathseg.mitosis.excerpt import fine_step
from napari_pathseg.mitosis.model import MitosisModel
from napari_pathseg.mitosis.normalisation import ToneCurve
from napari_pathseg.mitosis.peaks import merged
from napari_pathseg.mitosis.result import Findings, MitosisResult
from napari_pathseg.mitosis.scales import MERGE_UM
from napari_pathseg.mitosis.scanning import Scanner
from napari_pathseg.mitosis.settings import MitosisSettings

# Twice a double-width slide.
_MOST_MM2 = 7500
# The stain is judged once this many cells of tissue, or 4 mm², have been seen.
_CELLS_TO_JUDGE = 250_000


@keywords_from(MitosisSettings)
def detect_mitoses(
    image: Any,
    *,
    model: MitosisModel | PathLike | None = None,
    region: Any = None,
    tissue: Any = True,
    **options: Any,
) -> MitosisResult:
    """Find the mitotic figures in H&E scanned at 20x or 40x, and count them in the hotspot.

    Parameters
    ----------
    image
        A field or a slide: an array, a path or an Image layer. Its pixel size must be known.
    model
        What `train_mitosis` returned, or its file. By default the bundled model.
    region
        A box or shapes to stay in, such as the tumour.
    tissue
        On a slide, only the tiles with tissue are read. ``False`` reads all, and a mask says where
        the tissue is. Glass never counts towards the area.

    Returns
    -------
    MitosisResult
        With ``.points``, ``.scores``, ``.count_per_mm2`` and ``.hotspot``.

    Examples
    --------
    >>> detect_mitoses(np.full((300, 400, 3), 240, np.uint8), pixel_size_um=0.25).points.shape
    (0, 2)
    """
    settings = MitosisSettings.from_keywords(options)
    opened = as_image(
        image, channel_axis=settings.channel_axis, pixel_size_um=settings.pixel_size_um
    )
    pixel_size_um = suitability.require_usable(opened)
    asked = working_step(opened, settings)
    network = MitosisModel.of(model)
    is_bundled = network.fingerprint == MitosisModel.of(None).fingerprint
    is_strict = is_bundled and not settings.force
    if is_strict:
        suitability.require_fine_colour(opened, pixel_size_um * max(asked, 1))
    examined = Region.of(region, opened)
    rows, columns = (side.stop - side.start for side in examined.window)
    if (area := rows * columns * (pixel_size_um / 1000) ** 2) > _MOST_MM2:
        raise InputError(
            f"The image would cover {area:,.0f} mm², and the limit is {_MOST_MM2:,}. Check the "
            "pixel size, or give a region."
        )
    examined = on_tissue(examined, tissue, opened)
    detail = max(asked, fine_step(opened))
    scanner = Scanner(opened, examined, network, settings.candidates, detail, ToneCurve.of(opened))
    grid = scanner.cells.crop(scanner.window)
    found, first_stage, table = _scan(scanner, grid.shape, checks_stain=is_strict)
    table = table[np.lexsort((table[:, 1], table[:, 0], -table[:, 3]))]
    cells, scores = merged(table[:, :2], table[:, 3], MERGE_UM / pixel_size_um)
    return MitosisResult(
        Source.of(opened),
        settings,
        Findings(network.fingerprint, first_stage, table[:, :2], table[:, 2], cells, scores),
        CountedArea(grid, pixel_size_um, found, examined),
    )


def _scan(
    scanner: Scanner, shape: tuple[int, int], *, checks_stain: bool
) -> tuple[Array, Array, Array]:
    tissue, first_stage = np.zeros(shape, bool), np.zeros(shape, np.uint8)
    tiles, candidates, colours = scanner.tiles(), [np.empty((0, 4))], np.empty((0, 3), np.uint8)
    scans = run_all(scanner.scan, tiles, "Finding mitoses", is_costly=scanner.image.is_slide)
    for done, (tile, found) in enumerate(zip(tiles, scans, strict=True), 1):
        tissue[tile], first_stage[tile] = found.tissue, found.first_stage
        candidates.append(found.candidates)
        publish(found.candidates)
        if checks_stain:
            colours = np.vstack([colours, found.colours])
            if len(colours) >= _CELLS_TO_JUDGE or done == len(tiles):
                suitability.require_h_and_e(colours)
                checks_stain = False
    return tissue, first_stage, np.vstack(candidates)
