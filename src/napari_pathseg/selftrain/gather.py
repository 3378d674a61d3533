"""From marks on any number of images, planes and tiles to one training set."""

from collections.abc import Sequence

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.selftrain.bank import FeatureBank, Tile
from napari_pathseg.selftrain.marks import Marks
from napari_pathseg.selftrain.samples import Samples, thinned

MOST_CLASSES = 64
_MOST_CELLS = 1_000_000
# All planes' marks are listed as positions in one plane, this many rows apart.
_FAR = 2**24


class TooFewClassesError(InputError):
    """The marks do not yet say enough. While the user paints, that is no fault."""


def gather(
    banks: Sequence[FeatureBank], marks: Sequence[Marks], earlier: Samples | None = None
) -> tuple[Samples, list[list[Tile]]]:
    """The training set, added to an `earlier` one, and each image's marked tiles.

    The unlabelled samples come from those tiles.
    """
    sheets = [
        (bank, plane, own) for bank, own in zip(banks, marks, strict=True) for plane in own.planes()
    ]
    all_positions, all_values = [np.empty((0, 2), np.intp)], [np.empty(0, np.uint8)]
    for number, (bank, plane, own) in enumerate(sheets):
        inside = own[bank.view.region.contains(*own.points[:, -2:].T)]
        if np.square(inside.widths / bank.view.step).sum() > _MOST_CELLS:
            # Wide marks over much of a slide: their centres are samples enough.
            inside = Marks(inside.points, inside.values, np.zeros_like(inside.widths))
        cells, values = inside.cells(plane, bank.view.grid)
        all_positions.append(cells + np.array([number * _FAR, 0]))
        all_values.append(values)
    positions, values = np.concatenate(all_positions), np.concatenate(all_values)
    known = values if earlier is None else np.concatenate([values, earlier.values])
    _require_classes(np.unique(known).tolist(), marks)

    parts: list[Samples] = []
    beyond = (0, 0 if earlier is None else earlier.positions[:, 1].max() + _FAR)
    tiles: dict[FeatureBank, list[Tile]] = {bank: [] for bank in banks}
    for number, (bank, plane, _) in enumerate(sheets):
        on_sheet = np.flatnonzero(positions[:, 0] // _FAR == number)
        for tile, in_tile in bank.split(plane, positions[on_sheet] % _FAR).items():
            # Each tile is thinned alone, so that a stroke in one leaves the others' samples valid.
            rows = on_sheet[in_tile]
            taken = rows[thinned(positions[rows], values[rows])]
            features = bank.marked(tile, positions[taken] % _FAR), bank.pool(tile)[1]
            parts.append(
                Samples(*features, values[taken], positions[taken] + np.array(beyond, float))
            )
            tiles[bank].append(tile)
    if len(parts) > 1:
        parts = _thinned_together(parts)
    samples = Samples.joined(parts if earlier is None else [earlier, *parts])
    # An image of a pixel or two has one feature vector without being blank.
    alike = np.ptp(np.hstack([samples.labelled[1], samples.unlabelled[1]]), axis=1).max() < 1e-4
    if alike and not np.ptp(banks[0].view.image.sample, axis=0).any():
        raise InputError("The image is blank, so nothing tells the classes apart. Check the layer.")
    return samples, list(tiles.values())


def _thinned_together(parts: list[Samples]) -> list[Samples]:
    positions = np.vstack([part.positions for part in parts])
    is_kept = np.zeros(len(positions), bool)
    is_kept[thinned(positions, np.concatenate([part.values for part in parts]))] = True
    ends = np.cumsum([len(part.values) for part in parts[:-1]])
    return [part.where(own) for part, own in zip(parts, np.split(is_kept, ends), strict=True)]


def _require_classes(present: list[int], marks: Sequence[Marks]) -> None:
    if len(present) > MOST_CLASSES:
        raise InputError(
            f"The scribbles have {len(present)} different values and the limit is {MOST_CLASSES} "
            "classes. Use one value for each class, not for each object."
        )
    if len(present) < 2:
        found = f"Only one class ({present[0]}) is marked" if present else "There are no marks"
        elsewhere = any(np.isin(own.values, present, invert=True).any() for own in marks)
        raise TooFewClassesError(
            f"{found}{' inside the region' if elsewhere else ''}. Mark at least two classes; "
            "the background counts as one."
        )
