"""Merging specks into their neighbours."""

import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.dpc.mosaic import Mosaic, least_in_each

# In mean superpixels, and in the features' units for a speck of one superpixel.
_LARGEST, _DISTINCT = 3, 25


def without_specks(mosaic: Mosaic, clusters: Array, centres: Array) -> Array:
    """A small part joins the most alike of the larger ones that it touches, unless it stands out.

    The smaller it is, the more it must stand out. A part that holds a centre stays.
    """
    parts = mosaic.parts(clusters)
    sizes = np.bincount(parts, mosaic.areas) / mosaic.areas.mean()
    is_speck = sizes < _LARGEST
    is_speck[parts[centres]] = False
    own, other = mosaic.edges.T
    is_open = is_speck[parts[own]] & ~is_speck[parts[other]]
    specks, other = parts[own[is_open]], other[is_open]
    steps = mosaic.averaged(mosaic.features, parts)[specks] - mosaic.features[other]
    evidence = np.square(steps).sum(axis=1) * np.sqrt(sizes[specks])
    best = least_in_each(specks, evidence)
    best = best[evidence[best] < _DISTINCT**2]
    of_part = np.empty(len(sizes), clusters.dtype)
    of_part[parts] = clusters
    of_part[specks[best]] = clusters[other[best]]
    return np.asarray(of_part[parts])
