"""From an image to its superpixels, and from those to regions."""

from typing import Any

import numpy as np

from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import AnyArray, Array
from napari_pathseg.dpc.cutting import cut_up, open_view
from napari_pathseg.dpc.description import describe
from napari_pathseg.dpc.enlarging import full_size
from napari_pathseg.dpc.neighbours import Cloud
from napari_pathseg.dpc.peaks import decision_graph
from napari_pathseg.dpc.result import DpcResult
from napari_pathseg.dpc.settings import DpcSettings, SuperpixelSettings
from napari_pathseg.io.source import Source

# A background can be a thousand times denser than a cell, whose peak must still count.
_DENSITY_POWER = 1 / 8
# Otherwise the blend of two tissues would become a third.
_SLIVER_WEIGHT = 1e-9
_MOST_POINTS, _COARSER = 4000, 1.4


@keywords_from(SuperpixelSettings)
def superpixels(image: Any, *, region: Any = None, tissue: Any = True, **options: Any) -> AnyArray:
    """Cut an image into small connected pieces that follow its edges, even through noise.

    Parameters
    ----------
    image
        Colour, grey or many channels: an array, a path or an Image layer. A stack is cut plane
        by plane, and the numbers run on.
    region
        A box or shapes to stay in.
    tissue
        On a slide, glass is skipped. ``False`` turns that off, and a mask says where the tissue is.

    Returns
    -------
    array
        Labels from 1 with the image's shape, and 0 outside the region.

    Examples
    --------
    >>> import skimage.data
    >>> int(superpixels(skimage.data.immunohistochemistry(), n_superpixels=500).max())
    500
    """
    settings = SuperpixelSettings.from_keywords(options)
    view = open_view(image, region, tissue, settings)
    jigsaw, _ = cut_up(view, settings, lambda cut: None)
    return full_size(jigsaw.labels, view.grid, view.region, Source.of(view.image), None)


@keywords_from(DpcSettings)
def dpc_segment(image: Any, *, region: Any = None, tissue: Any = True, **options: Any) -> DpcResult:
    """Segment an image with no marks, by clustering its superpixels around density peaks.

    Parameters
    ----------
    image
        Colour, grey or many channels: an array, a path or an Image layer. The planes of a stack,
        and the tiles of a slide, share their clusters.
    region
        A box or shapes to stay in.
    tissue
        On a slide, glass is skipped. ``False`` turns that off, and a mask says where the tissue is.

    Returns
    -------
    DpcResult
        With ``.labels``, ``.superpixels``, ``.regions``, ``.means`` and ``.peaks``.
        ``.with_clusters(n)`` chooses another number at once.

    Examples
    --------
    >>> halves = np.repeat([[60.0, 180.0]], 50, axis=1) + np.zeros((80, 1))
    >>> noisy = np.random.default_rng(0).normal(halves, 20).clip(0, 255).astype(np.uint8)
    >>> dpc_segment(noisy).regions["share"].round(1).tolist()
    [0.5, 0.5]
    """
    settings = DpcSettings.from_keywords(options)
    view = open_view(image, region, tissue, settings)
    mosaic = describe(view, settings)
    weights = mosaic.areas / mosaic.areas.sum() * np.where(mosaic.is_sliver, _SLIVER_WEIGHT, 1)
    cloud = _rounded(mosaic.features, weights)
    cutoff = None if settings.kernel == "knn" else settings.cutoff
    peaks = decision_graph(cloud, settings.kernel, cutoff, power=_DENSITY_POWER)
    dtype = np.dtype(view.image.levels[0].dtype).name
    channels = ("red", "green", "blue") if view.image.is_rgb else view.image.channel_names
    result = DpcResult(
        Source.of(view.image), settings, view.region, view.grid, mosaic, peaks, dtype, channels
    )
    return result.with_clusters(settings.n_clusters)


def _rounded(features: Array, weights: Array) -> Cloud:
    """Every point of a tissue is near every other, so the density's cost must not follow them."""
    step = 1.0
    while len(cloud := Cloud.of(np.rint(features / step) * step, weights)) > _MOST_POINTS:
        step *= _COARSER
    return cloud
