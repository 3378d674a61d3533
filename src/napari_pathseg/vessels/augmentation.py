"""Training patches, from the examples as other cameras might have taken them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_pathseg.core.types import Array
from napari_pathseg.vessels.pictures import green
from napari_pathseg.vessels.preparation import Prepared, resized, working_zoom

PATCH = 160
BATCH = 12
# Retaking a picture costs more than cutting a batch, so each serves for a while.
_PICTURES_IN_USE = 32
_STEPS_PER_PICTURE = 2


@dataclass(frozen=True, eq=False)
class Example:
    """An 8-bit picture, no finer than the working scale, with its labels."""

    picture: Array
    #: How much of each pixel is vessel, from 0 to 255.
    truth: Array
    field: Array
    bright: bool


class Patches:
    """Each batch depends only on the seed and its step."""

    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self._examples, self._seed = examples, seed
        self._retaken = functools.lru_cache(2 * _PICTURES_IN_USE)(self._retake)

    def batch(self, step: int) -> tuple[Array, Array]:
        """Pictures, N x side x side x 3, and truth and field of view, N x side x side x 2."""
        random = np.random.default_rng([self._seed, 0, step])
        numbers = step // _STEPS_PER_PICTURE + random.choice(_PICTURES_IN_USE, BATCH, replace=False)
        cuts = [_cut(*self._retaken(int(number)), random) for number in numbers]
        pictures, labels = map(np.stack, zip(*cuts, strict=True))
        for picture, label in zip(pictures, labels, strict=True):
            _vary_contrast(picture, label[..., 1:] / np.float32(255), random)
        return pictures, labels / np.float32(255)

    def _retake(self, number: int) -> tuple[Array, Array]:
        rounds, place = divmod(number, len(self._examples))
        order = np.random.default_rng([self._seed, 1, rounds]).permutation(len(self._examples))
        example = self._examples[order[place]]
        random = np.random.default_rng([self._seed, 2, number])
        picture, field, zoom = example.picture, example.field, working_zoom(example.field)
        if random.random() < 0.6:
            picture = _other_camera(picture, zoom, random)
        zoom *= math.exp(random.uniform(-1, 1) * random.choice([0.08, 0.35]))
        field = _other_rim(field, random)
        prepared = Prepared.of(picture, field, zoom, example.bright)
        truth = prepared.framing.cut(example.truth, cv2.INTER_AREA)
        return prepared.values, cv2.merge([truth, prepared.field * np.uint8(255)])


def _other_camera(picture: Array, zoom: float, random: np.random.Generator) -> Array:
    """Another colour, resolution, focus, exposure, noise and compression."""
    size = picture.shape[:2]
    if picture.ndim == 3 and random.random() < 0.25:
        by_green = random.random() < 0.5
        picture = green(picture) if by_green else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    elif picture.ndim == 3 and random.random() < 0.6:
        mixing = np.eye(3) + random.uniform(-0.1, 0.2, (3, 3))
        gains = random.uniform([0.5, 0.7, 0.3], [1.1, 1.2, 1.5]) / mixing.sum(axis=1)
        picture = cv2.transform(picture, mixing * gains[:, np.newaxis])
    if random.random() < 0.3:
        shrink = random.uniform(0.45, 0.9)
        picture = resized(picture, [math.ceil(shrink * side) for side in size], cv2.INTER_LINEAR)
    elif random.random() < 0.25:
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.6, 2.2) / zoom)
    if random.random() < 0.6:
        curve = np.linspace(0, 1, 256) ** random.uniform(0.65, 1.5) * random.uniform(0.35, 1.25)
        picture = cv2.LUT(picture, np.rint(curve.clip(0, 1) * 255).astype(np.uint8))
    if random.random() < 0.3:
        noise = random.standard_normal(picture.shape, np.float32) * random.uniform(0.5, 3)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    if random.random() < 0.35:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 95))]
        _, encoded = cv2.imencode(".jpg", np.atleast_3d(picture)[..., ::-1], quality)
        decoded = np.atleast_3d(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)))
        picture = np.ascontiguousarray(decoded[..., ::-1]).reshape(picture.shape)
    return resized(picture, size, cv2.INTER_CUBIC)


def _other_rim(field: Array, random: np.random.Generator) -> Array:
    """The field found a little too wide or too narrow."""
    change = int(random.choice([-3, -1, 0, 0, 0, 0, 1, 2, 4]))
    operation = cv2.dilate if change > 0 else cv2.erode
    changed = operation(field.view(np.uint8), np.ones((2 * abs(change) + 1,) * 2, np.uint8))
    return changed.view(bool) if changed.any() else field


def _cut(values: Array, labels: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """A patch from anywhere in the field, turned and perhaps mirrored."""
    places = random.integers(labels.shape[:2], size=(16, 2))
    row, column = places[labels[*places.T, 1].argmax()]
    # Quarter turns need no interpolation, so they keep the pixels' own sharpness.
    is_square = random.random() < 0.4
    angle = random.integers(4) * math.pi / 2 if is_square else random.uniform(0, 2 * math.pi)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    turn[:, 0] *= random.choice([-1, 1])
    if not is_square:
        turn *= np.exp(random.uniform(-0.1, 0.1, 2))
    matrix = np.column_stack([turn, (column, row) - turn @ (PATCH // 2, PATCH // 2)])
    picture, label = (
        cv2.warpAffine(each, matrix, (PATCH, PATCH), flags=kind | cv2.WARP_INVERSE_MAP)
        for each, kind in ((values, cv2.INTER_CUBIC), (labels, cv2.INTER_LINEAR))
    )
    return picture, label


def _vary_contrast(picture: Array, inside: Array, random: np.random.Generator) -> None:
    """Haze and uneven ground, which change faster than preparation can remove them."""

    def smooth_noise(cells: int) -> Array:
        coarse = random.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, (PATCH, PATCH), interpolation=cv2.INTER_CUBIC)[..., np.newaxis]

    picture *= np.exp(random.normal(0, 0.15) + random.normal(0, [0.15, 0, 0.25])).astype("f4")
    if random.random() < 0.3:
        picture *= np.exp(0.25 * smooth_noise(3))
    if random.random() < 0.25:
        tint = random.uniform(0, 0.7, 3).astype(np.float32)
        picture += smooth_noise(int(random.integers(3, 10))) * inside * tint
