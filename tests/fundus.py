"""A drawn fundus photograph, with its vessels and field of view."""

import functools
from typing import NamedTuple

import cv2
import numpy as np


class Eye(NamedTuple):
    image: np.ndarray
    vessels: np.ndarray
    field: np.ndarray


def eye(seed=0, shape=(300, 340), radius=135):
    return Eye(*(each.copy() for each in _drawn(seed, shape, radius)))


@functools.cache
def _drawn(seed, shape, radius):
    random = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    distance = np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) / radius
    field = distance < 1
    fine = np.zeros(np.multiply(shape, 4), np.uint8)
    for branch, angle in enumerate(np.linspace(0, 2 * np.pi, 9)[:-1] + random.random()):
        along = np.linspace(0.1, 1.1, 60) * radius
        turn = angle + 0.15 * np.sin(along / radius * 7 + random.uniform(0, 6))
        points = np.c_[np.cos(turn), np.sin(turn)] * along[:, None] + np.divide(shape[::-1], 2)
        width = round((10, 15)[branch % 2] * radius / 135)
        cv2.polylines(fine, [np.int32(points * 4)], False, 255, width)
    cover = cv2.resize(fine, shape[::-1], interpolation=cv2.INTER_AREA) / 255
    shade = (1 - 0.35 * distance**2) * field
    dark = cv2.GaussianBlur(cover, (0, 0), 0.6)[..., None] * [0.1, 0.3, 0.15]
    image = shade[..., None] * (1 - dark) * [210, 100, 50] + 6 + random.normal(0, 1.2, (*shape, 3))
    return image.clip(0, 255).round().astype(np.uint8), (cover > 0.5) & field, field


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())
