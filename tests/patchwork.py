"""Drawn pictures of flat regions."""

import cv2
import numpy as np

ROWS, COLUMNS = np.indices((150, 200))
COLOURS = np.array([(0, 0, 0), (230, 220, 225), (200, 90, 150), (70, 40, 130), (90, 170, 90)])


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) < radius


DISCS = 1 + disc(60, 55, 38) + 2 * disc(95, 150, 28)
QUARTERS = 1 + (ROWS > 70) + 2 * (COLUMNS > 95)


def photographed(values, noise=3, blur=0):
    values = cv2.GaussianBlur(values.astype(float), (0, 0), blur) if blur else values
    return np.random.default_rng(0).normal(values, noise).round().clip(0, 255).astype(np.uint8)


PICTURE = photographed(COLOURS[DISCS])
