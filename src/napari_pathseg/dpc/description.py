"""Describing each superpixel by colour, texture and position, in a space fit for clustering."""

import numpy as np
from scipy import sparse

from napari_pathseg.core.progress import report
from napari_pathseg.core.types import Array
from napari_pathseg.core.view import View
from napari_pathseg.dpc import pieces
from napari_pathseg.dpc.cutting import Cut, cut_up
from napari_pathseg.dpc.mosaic import Mosaic, least_in_each
from napari_pathseg.dpc.settings import DpcSettings

# How far the features lie from their mean. A nearly flat picture's are stretched only so much.
_SPREAD, _MOST_GAIN = 40, 3
# An axis of colour is divided by this power of its share of the changes, plus a little.
_DISCOUNT, _RAREST, _MOST_AXES = 0.75, 0.04, 8
_TEXTURE, _FAINTEST_TEXTURE = 6, 0.3
# Neighbours are alike within this distance, or within so many times their usual one.
_ALIKE, _ALIKE_IN_USUAL, _SMOOTHINGS = 15, 2, 4
# A sliver's width in mean superpixel sides, and the cosine of two steps that count as opposite.
_THIN, _OPPOSITE = 0.3, -0.8


def describe(view: View, settings: DpcSettings) -> Mosaic:
    jigsaw, tables = cut_up(view, settings, _measured)
    report("Comparing superpixels", 0)
    first = 0
    for table in tables:
        table["edges"] += first
        first += len(table["areas"])
    found = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    colours, steps, widths = (found.pop(name) for name in ("colours", "steps", "widths"))
    seams = np.vstack(jigsaw.seams) - 1
    edges = found["edges"] = np.vstack([found["edges"], seams, seams[:, ::-1]])
    areas = found["areas"]

    texture = _TEXTURE * settings.texture_weight * np.log(steps + _FAINTEST_TEXTURE)
    features = _smoothed(_spread_out(colours, texture, areas, edges), areas, edges)
    if settings.position_weight:
        # At a weight of 1, places in a square lie as far from their mean as colours do.
        scale = settings.position_weight * _SPREAD * np.sqrt(6) / max(view.grid.shape)
        features = np.c_[features, found["centroids"] * scale]
    found["means"] = view.intensity.low + found["means"] * (
        view.intensity.high - view.intensity.low
    )
    return Mosaic(
        labels=jigsaw.labels,
        features=features,
        is_sliver=(widths < _THIN * np.sqrt(areas.mean())) & _blends(colours, edges),
        **found,
    )


def _measured(cut: Cut) -> dict[str, Array]:
    count = int(cut.labels.max())
    totals = pieces.sums(cut.planes, cut.labels, count)[1:]
    stored = pieces.sums(np.moveaxis(cut.picture, -1, 0), cut.labels, count)[1:]
    second = pieces.second_sums(cut.colours.brightness(cut.picture), cut.labels, count)[1:]
    areas, inner = totals[:, :1], second[:, 4]
    centroids, (top, left) = totals[:, 1:3] / areas, cut.corner
    row, column = centroids.T
    # What moving the origin from the tile's corner to the image's adds to the moments.
    moved = np.c_[
        top * (2 * row + top), top * column + left * (row + top), left * (2 * column + left)
    ]
    return {
        "areas": areas[:, 0],
        "centroids": centroids + cut.corner,
        "moments": second[:, :3] / areas + moved,
        "colours": totals[:, 3:] / areas,
        "means": stored[:, 3:] / areas,
        "steps": (second[:, 3] / inner.clip(1)) ** 2,
        "widths": areas[:, 0] / (areas[:, 0] - inner).clip(1),
        "edges": _edges(cut.labels, count),
    }


def _edges(labels: Array, count: int) -> Array:
    own, other = pieces.touching(labels).T - 1
    graph = sparse.csr_array((np.ones(len(own), bool), (own, other)), (count, count))
    return np.column_stack((graph + graph.T).nonzero())


def _blends(colours: Array, edges: Array) -> Array:
    """Whether each one's colour lies on the line between those of two that it touches."""
    own, other = edges.T
    steps = colours[other] - colours[own]
    lengths = np.linalg.norm(steps, axis=1) + 1e-9
    directions = steps / lengths[:, np.newaxis]
    furthest = np.zeros_like(colours)
    longest = least_in_each(own, -lengths)
    furthest[own[longest]] = directions[longest]
    is_opposite = (directions * furthest[own]).sum(axis=1) < _OPPOSITE
    return np.bincount(own[is_opposite], minlength=len(colours)) > 0


def _spread_out(colours: Array, texture: Array, areas: Array, edges: Array) -> Array:
    """Changes of colour that happen all over the picture count less than rare ones.

    The common ones are shading and the amount of a stain, and the rare ones are another stain.
    """
    colours = colours - np.average(colours, axis=0, weights=areas)
    steps = colours[edges[:, 0]] - colours[edges[:, 1]]
    directions = steps / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-3)
    shares, axes = np.linalg.eigh(directions.T @ directions)
    weighted = colours @ axes / (shares / max(shares[-1], 1e-9) + _RAREST) ** _DISCOUNT
    variances = np.average(weighted**2, axis=0, weights=areas)
    kept = weighted[:, np.argsort(-variances)[:_MOST_AXES]]
    features = np.c_[kept, texture - np.average(texture, weights=areas)]

    def spread(values: Array) -> float:
        return float(np.sqrt(np.average((values**2).sum(axis=1), weights=areas))) + 1e-9

    return np.asarray(features * min(_SPREAD / spread(features), _MOST_GAIN))


def _smoothed(features: Array, areas: Array, edges: Array) -> Array:
    """Averaged with the like ones that they touch, which tightens each tissue and spares edges."""
    own, other = edges.T
    usual = np.linalg.norm(features[own] - features[other], axis=1).sum() / max(len(own), 1)
    alike = min(_ALIKE, _ALIKE_IN_USUAL * usual + 1e-9)
    for _ in range(_SMOOTHINGS):
        likeness = np.exp(-np.square((features[own] - features[other]) / alike).sum(axis=1))
        weights = sparse.coo_array((likeness * areas[other], (own, other)), (len(areas),) * 2)
        totals = areas + weights.sum(axis=1)
        features = (features * areas[:, np.newaxis] + weights @ features) / totals[:, np.newaxis]
    return features
