"""Random views of a field, as another laboratory and scanner might have made them."""

import cv2
import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.staining import DENSITY, from_density

# Rows: the optical densities of haematoxylin, eosin and what is left (Ruifrok and Johnston, 2001).
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_UNMIX = np.linalg.inv(_STAINS)


def random_cut(
    picture: Array, centre: Array, side: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """A turned, mirrored and scaled square, and the matrix from its pixels to the picture's."""
    angle = random.uniform(0, 2 * np.pi)
    cosine, sine = np.cos(angle), np.sin(angle)
    scales = np.exp(random.uniform(-0.18, 0.18) + random.uniform(-0.09, 0.09, 2))
    linear = np.array([[cosine, -sine], [sine, cosine]]) * scales * (1, 2 * random.integers(2) - 1)
    matrix = np.column_stack([linear, centre - linear.sum(axis=1) * (side - 1) / 2])
    cut = cv2.warpAffine(
        picture,
        matrix[::-1, [1, 0, 2]],
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        # Any filling would frame the mitoses, most of which come in small patches.
        borderMode=cv2.BORDER_REFLECT_101,
    )
    return cut, matrix


def restained(picture: Array, random: np.random.Generator) -> Array:
    """With other amounts and hues of both stains, and another contrast and white."""
    # The tone curve has evened out most of that. More would hide how dark a nucleus is.
    strength = random.uniform(0.1, 0.5)
    stains = _STAINS + strength * random.normal(0, 0.09, (3, 3))
    amounts = np.exp(strength * (random.uniform(-0.45, 0.35) + random.uniform(-0.4, 0.4, 3)))
    mixing = ((_UNMIX * amounts) @ stains).T
    mixing += strength * random.uniform(-0.25, 0.5) * (mixing.mean(axis=0) - mixing)
    curve = DENSITY ** np.exp(strength * random.uniform(-0.25, 0.25))
    haze = strength * (random.uniform(-0.1, 0.15) + random.normal(0, 0.03, 3))
    density = cv2.transform(
        cv2.LUT(picture, curve.astype(np.float32)), np.column_stack([mixing, haze])
    )
    return from_density(density)


def rescanned(picture: Array, random: np.random.Generator, *, shrunk: int = 1) -> Array:
    """With another focus, resolution and compression. It is `shrunk` from the fine size."""
    side, chance = picture.shape[0], random.random()
    if chance < 0.25:
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 1.5) / shrunk)
    elif chance < 0.55:
        gain = random.uniform(0.3, 1.5) / shrunk
        picture = cv2.addWeighted(picture, 1 + gain, cv2.GaussianBlur(picture, (5, 5), 1), -gain, 0)
    if shrunk == 1 and random.random() < 0.2:
        smaller = int(side / random.uniform(1.5, 2.2))
        picture = cv2.resize(picture, (smaller, smaller), interpolation=cv2.INTER_AREA)
    if random.random() < 0.4 / shrunk:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 95))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        assert decoded is not None
        picture = decoded
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_LINEAR)
