"""Drawn H&E, and results made up on it."""

import functools

import cv2
import numpy as np

import napari_pathseg as ps
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.io.source import Source
from napari_pathseg.mitosis.counted_area import CountedArea
from napari_pathseg.mitosis.result import Findings
from napari_pathseg.mitosis.settings import MitosisSettings

#: Not symmetric, and close to two edges.
FIGURES = np.array([(120.0, 150), (130, 520), (350, 340), (470, 90), (20, 690), (430, 610)])


@functools.cache
def section(shape=(512, 720)):
    """At 0.25 µm: pale round nuclei, and dark ragged plates of chromosomes at `FIGURES`."""
    random = np.random.default_rng(0)

    def grain(sigma):
        noise = cv2.GaussianBlur(random.normal(size=shape), (0, 0), sigma)
        return noise / noise.std()

    blue, pink = np.zeros(shape), 0.5 + 0.08 * grain(2) + 0.06 * grain(12)
    for centre in np.mgrid[20 : shape[0] : 52, 20 : shape[1] : 52].reshape(2, -1).T:
        if np.linalg.norm(FIGURES - centre, axis=1).min() > 52:
            place = (centre + random.integers(-6, 6, 2))[::-1].tolist()
            outline = place, random.integers(13, 19, 2).tolist(), random.uniform(0, 180), 0, 360
            cv2.ellipse(blue, *outline, 0.3, -1)
            cv2.ellipse(blue, *outline, 0.45, 2)
    blue *= 1 + 0.25 * grain(1.2)
    for figure in FIGURES:
        along = np.exp(1j * random.uniform(0, np.pi))
        for _ in range(36):
            start = complex(*figure[::-1]) + along * complex(random.uniform(-15, 15), 0)
            end = start + along * complex(random.normal(0, 3), random.uniform(-11, 11))
            ends = [(round(each.real), round(each.imag)) for each in (start, end)]
            cv2.line(blue, *ends, random.uniform(1.7, 2.5), 2)
    density = np.dstack([blue + 0.1, pink]) @ np.array([(0.75, 0.9, 0.4), (0.1, 1, 0.25)])
    picture = cv2.GaussianBlur(245 * np.exp(-density), (0, 0), 0.9).astype(np.uint8)
    picture.flags.writeable = False
    return picture


def made_up(image, cells, scores, *, tissue=True, **options):
    """The result that `detect_mitoses` would give if the networks found just these cells."""
    region, settings = options.pop("region", None), MitosisSettings(**options)
    image = ps.as_image(image, pixel_size_um=settings.pixel_size_um)
    grid = Grid.covering(Grid(image.size).window, 4 / image.pixel_size_um)
    cells, scores = np.array(cells, float).reshape(-1, 2), np.array(scores, float)
    findings = Findings("made up", np.zeros(grid.shape, np.uint8), cells, scores, cells, scores)
    found = np.ones(grid.shape, bool) if tissue is True else tissue
    ground = CountedArea(grid, image.pixel_size_um, found, Region.of(region, image))
    return ps.MitosisResult(Source.of(image), settings, findings, ground)


def slide(cells, scores=None, *, size=(3000, 4000), **options):
    """`made_up` at 1 µm a pixel, so that 1000 pixels are a millimetre."""
    image = np.broadcast_to(np.uint8(200), (*size, 3))
    scores = np.linspace(0.95, 0.9, len(cells)) if scores is None else scores
    return made_up(image, cells, scores, pixel_size_um=1, **options)


def cluster(centre, count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.add(centre, 300 * np.c_[np.cos(angles), np.sin(angles)])
