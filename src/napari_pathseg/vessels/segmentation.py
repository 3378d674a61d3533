"""From a fundus photograph to its vessels."""

import math
from typing import Any

import cv2
import numpy as np

from napari_pathseg.core import tiling
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.progress import report
from napari_pathseg.core.region import Region
from napari_pathseg.core.settings import keywords_from
from napari_pathseg.core.types import Array, PathLike, Plane
from napari_pathseg.core.view import working_step
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.source import Source
from napari_pathseg.vessels.field import find_field
from napari_pathseg.vessels.hessian import hessian_probability
from napari_pathseg.vessels.masks import mask_on
from napari_pathseg.vessels.model import VesselModel
from napari_pathseg.vessels.pictures import read_picture, require_photograph
from napari_pathseg.vessels.preparation import Framing, Prepared, working_zoom
from napari_pathseg.vessels.result import VesselResult
from napari_pathseg.vessels.settings import BRIGHT, VesselSettings
from napari_pathseg.vessels.texture import is_blank, textured

_SURE, _NEARLY_NOTHING = 0.9, 0.005


@keywords_from(VesselSettings)
def segment_vessels(
    image: Any,
    *,
    fov: Any = None,
    model: VesselModel | PathLike | None = None,
    region: Any = None,
    **options: Any,
) -> VesselResult:
    """Find the vessels in a fundus photograph, from any camera and at any size.

    Parameters
    ----------
    image
        Colour or grey: an array, a path or an Image layer. A stack is done plane by plane.
    fov
        The field of view, as a mask, its file or a layer. By default it is found, and a picture
        that has none is taken whole.
    model
        What `train_vessels` returned, or its file. By default the bundled model.
    region
        A box or shapes to stay in. ``.fov`` is then the part of the field inside it.

    Returns
    -------
    VesselResult
        With ``.mask``, ``.probability`` and ``.fov``, and ``.measure()`` for the measurements.

    Examples
    --------
    >>> import skimage.data
    >>> result = segment_vessels(skimage.data.retina())
    >>> result.mask.shape, bool(0.05 < result.mask[result.fov].mean() < 0.15)
    ((1411, 1411), True)
    """
    settings = VesselSettings.from_keywords(options)
    opened = as_image(
        image, channel_axis=settings.channel_axis, pixel_size_um=settings.pixel_size_um
    )
    require_photograph(opened)
    if settings.method == "hessian" and model is not None:
        raise InputError('The "hessian" method uses no model. Leave out one or the other.')
    network = VesselModel.of(model) if settings.method == "network" else None
    given = None if fov is None else mask_on(opened, fov, "field of view")
    if given is not None and not given.any(axis=(-2, -1)).all():
        raise InputError("The field of view is empty. Mark the retina in it, or give none.")
    within = None if region is None else Region.of(region, opened).mask(Grid(opened.size))

    probability, field = np.zeros(opened.shape, np.float32), np.empty(opened.shape, bool)
    for done, plane in enumerate(np.ndindex(opened.stack)):
        report("Finding vessels", done / math.prod(opened.stack))
        prepared, field[plane] = _prepared(opened, plane, given, settings)
        if within is not None:
            field[plane] &= within
        if is_blank(prepared):
            continue
        if network:
            small = _network_probability(network, prepared, crf=settings.crf)
        else:
            small = hessian_probability(prepared.values[..., 1], prepared.field)
        prepared.framing.put_back(small, field[plane], probability[plane])
    if not field.any():
        raise InputError("The region lies outside the field of view. Move it onto the retina.")
    fingerprint = network.fingerprint if network else None
    return VesselResult(
        Source.of(opened), settings, probability, field, fingerprint, given is not None
    )


def _prepared(
    image: Image, plane: Plane, given: Array | None, settings: VesselSettings
) -> tuple[Prepared, Array]:
    picture = read_picture(image, plane)
    field = extent = find_field(picture)
    if given is not None:
        # A field that leaves part of the retina out must not change the scale.
        field = given[plane].copy()
        extent = field if extent.all() else extent | field
    zoom = 1 / working_step(image, settings, step=1 / working_zoom(extent))
    if math.prod(size := Framing.of(field, zoom).size) > tiling.ONE_PIECE:
        raise InputError(
            f"At this resolution the field of view would be {size[0]} x {size[1]} pixels, and the "
            "limit is 4096 x 4096. Choose a coarser one, or leave it unset."
        )
    return Prepared.of(picture, field, zoom, BRIGHT[settings.vessels]), field


def _network_probability(model: VesselModel, prepared: Prepared, *, crf: bool) -> Array:
    is_textured = textured(prepared)

    def predicted(values: Array) -> Array:
        # A large photograph takes about as long to decode as a second pass does.
        twice = prepared.framing.shrinks
        return np.asarray(model.predictor.probability(values, crf=crf, twice=twice) * is_textured)

    def sure_share(probability: Array) -> float:
        return float(np.count_nonzero(probability > _SURE) / prepared.field.size)

    probability = predicted(prepared.values)
    if sure_share(probability) >= _NEARLY_NOTHING:
        return probability
    # The network rejects lines that are crisper than any lens gives, as in a drawing.
    return max(
        probability, predicted(cv2.GaussianBlur(prepared.values, (0, 0), 1.3)), key=sure_share
    )
