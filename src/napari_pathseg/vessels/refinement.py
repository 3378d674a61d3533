"""The conditional random field, for any probability map."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.image import Image
from napari_pathseg.core.settings import Settings, keywords_from, setting
from napari_pathseg.core.types import Array
from napari_pathseg.io.inputs import as_image
from napari_pathseg.metrics.operands import operand
from napari_pathseg.nn.runtime import import_torch
from napari_pathseg.vessels.pictures import require_small_enough

# Neighbours could never outvote a probability of exactly 0 or 1.
_DOUBT = 0.02


@dataclass(frozen=True, kw_only=True)
class CrfSettings(Settings):
    iterations: int = setting(5, "Iterations", "Rounds of mean-field inference.", limits=(1, 50))
    width: float = setting(
        3.0, "Width", "The widest kernels' sigma in position.", unit="px", limits=(1, 20)
    )
    grey_width: float = setting(
        0.25, "Grey width", "The sigma in grey level, out of the image's range.", limits=(0.15, 2)
    )
    smoothness: float = setting(
        2.0, "Smoothness", "The pull of all neighbours, in logits.", limits=(0, 50)
    )
    appearance: float = setting(
        6.0, "Appearance", "The further pull of neighbours of a like grey.", limits=(0, 50)
    )


@keywords_from(CrfSettings)
def dense_crf(
    probability: Any, image: Any, *, channel_axis: int | None = None, **options: Any
) -> Array:
    """Clean a foreground probability map, and draw its borders to the image's edges.

    Each pixel is tied to all within twice `width`, and at least 5 pixels, by a Potts model. The
    defaults suit compact objects. On vessels they thin the finest ones, so `segment_vessels` uses
    values that were learnt with its model.

    Parameters
    ----------
    probability
        From 0 to 1, in the image's shape without its colour axis.
    image
        Grey, or with channels, whose mean is then used. A stack is done plane by plane.

    Returns
    -------
    ndarray
        The refined probability, as float32.

    Examples
    --------
    >>> speck = np.full((20, 20), 0.1)
    >>> speck[10, 10] = 0.9
    >>> bool(dense_crf(speck, np.zeros((20, 20))).max() < 0.5)
    True
    """
    settings = CrfSettings.from_keywords(options)
    opened = as_image(image, channel_axis=channel_axis)
    require_small_enough(opened)
    values = np.asarray(operand(probability, "probability").array)
    if values.shape != opened.shape:
        raise InputError(
            f"The probability has shape {values.shape} and the image {opened.shape}. Give one "
            "foreground probability for each pixel."
        )
    if not -1e-4 <= values.min() <= values.max() <= 1 + 1e-4:
        raise InputError(
            f"The probability runs from {values.min():g} to {values.max():g}. It must lie between "
            "0 and 1, with no NaN."
        )
    torch = import_torch()
    from napari_pathseg.vessels.crf import MeanField

    field = MeanField(
        (settings.width / 2, settings.width, settings.width),
        settings.grey_width,
        (settings.smoothness / 2, settings.smoothness / 2, settings.appearance),
        settings.iterations,
    )
    low, high = np.quantile(_grey(opened, opened.sample), [0.002, 0.998]).tolist()
    refined = np.empty(values.shape, np.float32)
    for plane in np.ndindex(opened.stack):
        grey = _grey(opened, opened.read(plane, Grid(opened.size).window))
        grey = torch.from_numpy((grey - low) / ((high - low) or math.inf))
        logits = torch.from_numpy(values[plane].astype(np.float32)).logit(_DOUBT)
        refined[plane] = field.refine(logits[None, None], grey[None, None])[0, 0].sigmoid_().numpy()
    return refined


def _grey(image: Image, stored: Array) -> Array:
    return np.asarray(np.einsum("...c->...", image.intensity.scaled(stored)))
