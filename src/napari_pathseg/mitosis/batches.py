"""What each stage sees in one step of training."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.augmentation import random_cut, rescanned, restained
from napari_pathseg.mitosis.excerpt import enlarged
from napari_pathseg.mitosis.fields import Field, distances
from napari_pathseg.mitosis.scales import FINE_UM, SEEN, STRIDE
from napari_pathseg.mitosis.spots import Mixture

_TILE, _ACROSS, _MOSAICS = 64, 4, 4
_CELLS = _TILE // STRIDE
_CELL_CENTRES = (np.indices((_CELLS, _CELLS)).reshape(2, -1).T + 0.5) * 2 * STRIDE - 0.5
# Cells this near a mitosis must fire, and those beyond must not. In between, either will do.
_ON_UM, _OFF_UM = 3.0, 8.0
_PATCHES = 48
# How likely a label is to be wrong, where it looks wrong.
_DOUBT, _DOUBT_IF_INCOMPLETE = 0.02, 0.1


def mosaics(mixture: Mixture, random: np.random.Generator) -> tuple[Array, Array]:
    """Coarse pictures, and for each cell: label, weight, doubt and the way to the mitosis.

    Most mitoses come in small patches. Side by side, the padding does not give their place away.
    """
    drawn = mixture.draw(_MOSAICS * _ACROSS**2, random)
    tiles, targets = zip(*(_tile(field, point, random) for field, point, _ in drawn), strict=True)
    return _side_by_side(np.stack(tiles)), _side_by_side(np.stack(targets))


def _tile(field: Field, point: Array, random: np.random.Generator) -> tuple[Array, Array]:
    cut, matrix = random_cut(field.picture, point + random.uniform(-24, 24, 2), 2 * _TILE, random)
    coarse = cv2.resize(cut, (_TILE, _TILE), interpolation=cv2.INTER_AREA)
    cells = _CELL_CENTRES @ matrix[:, :2].T + matrix[:, 2]
    near = distances(cells, field.mitoses) * FINE_UM
    is_on = near < _ON_UM
    is_off = (distances(cells, field.spared) * FINE_UM if len(field.ignored) else near) > _OFF_UM
    # A mirrored margin may hold the mirrored mitosis.
    is_off &= ((cells > -16) & (cells < np.add(field.picture.shape[:2], 16))).all(axis=1)
    way = np.full((len(cells), 2), np.nan)
    if (is_near := near < _OFF_UM).any():
        ways = field.mitoses - cells[is_near, np.newaxis]
        nearest = ways[np.arange(len(ways)), np.linalg.norm(ways, axis=-1).argmin(axis=1)]
        way[is_near] = nearest @ np.linalg.inv(matrix[:, :2]).T / (2 * STRIDE)
    targets = np.column_stack([is_on, is_on | is_off, _doubt(field, is_on), way]).astype(np.float32)
    tile = rescanned(restained(coarse, random), random, shrunk=2)
    return tile, targets.reshape(_CELLS, _CELLS, -1)


def _side_by_side(tiles: Array) -> Array:
    _, side, _, channels = tiles.shape
    rows = tiles.reshape(_MOSAICS, _ACROSS, _ACROSS, side, side, channels).swapaxes(2, 3)
    return rows.reshape(_MOSAICS, _ACROSS * side, _ACROSS * side, channels)


def patches(mixture: Mixture, random: np.random.Generator) -> tuple[Array, Array]:
    """Fine patches, and for each its label and doubt."""
    pictures, targets = [], []
    for field, point, is_mitosis in mixture.draw(_PATCHES, random):
        picture, centre = _with_a_near_edge(field.picture, point, random)
        cut, _ = random_cut(picture, centre + random.normal(0, 3.5, 2), SEEN, random)
        pictures.append(enlarged(rescanned(restained(cut, random), random)))
        targets.append((is_mitosis, _doubt(field, is_mitosis)))
    return np.stack(pictures), np.array(targets, np.float32)


def _with_a_near_edge(
    picture: Array, point: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Cells from small patches lie near an edge, and most of all the negatives. So must others."""
    if random.random() < 0.4 or min(*point, *(picture.shape[:2] - point)) < 40:
        return picture, point
    margins = random.permutation(random.uniform((6, 20), (64, 64)))
    top, left = np.maximum(point - margins, 0).astype(int)
    return picture[top : top + 128, left : left + 128], point - (top, left)


def _doubt(field: Field, is_mitosis: Array | bool) -> Array:
    return np.where(field.is_complete | is_mitosis, _DOUBT, _DOUBT_IF_INCOMPLETE)
