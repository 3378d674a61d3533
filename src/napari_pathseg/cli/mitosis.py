"""``pathseg mitosis``."""

import argparse
import math
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from napari_pathseg.cli.batch import Batch
from napari_pathseg.cli.inputs import images
from napari_pathseg.cli.preview import write_preview
from napari_pathseg.cli.terminal import given_settings
from napari_pathseg.core import container
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.types import Array, Plane
from napari_pathseg.io.files import read_image
from napari_pathseg.mitosis.detection import detect_mitoses
from napari_pathseg.mitosis.exports import HOTSPOT_COLOUR, MITOSIS_COLOUR
from napari_pathseg.mitosis.model import MitosisModel
from napari_pathseg.mitosis.result import MitosisResult, result_from_tree
from napari_pathseg.mitosis.scales import RING_UM
from napari_pathseg.mitosis.settings import (
    CSV_EXPORT,
    GEOJSON_EXPORT,
    MITOSIS_KIND,
    SAVED_SUFFIX,
    MitosisSettings,
)

OUTPUTS = (SAVED_SUFFIX, CSV_EXPORT, GEOJSON_EXPORT, ".mitoses.overlay.png")


def run(options: argparse.Namespace) -> int:
    settings = given_settings(options, MitosisSettings)
    files = images(options)
    batch = Batch(files, options, OUTPUTS, "mitosis.csv")
    regions, tissue = batch.regions, not options.keep_glass
    model = MitosisModel.of(options.model)

    def process(file: Path, stem: Path) -> pd.DataFrame:
        saved, table, geojson, overlay = (Path(f"{stem}{end}") for end in OUTPUTS)
        image, given = read_image(file), settings.get("pixel_size_um")
        own = image.pixel_size_um
        if len(files) > 1 and own and given and not math.isclose(own, given, rel_tol=0.1):
            raise InputError(
                f"It records {own:g} µm per pixel, not {given:g}. Run it without --pixel-size-um "
                "or, to override its own, by itself."
            )
        result = detect_mitoses(
            image, model=model, region=regions.of(file), tissue=tissue, **settings
        )
        result = _with_earlier_review(result, saved)
        result.save(saved)
        result.export(table)
        result.export(geojson)
        _write_overlay(overlay, result)
        return result.summary

    shared = {"settings": vars(MitosisSettings(**settings)), "model": model.fingerprint}
    return batch.run(process, shared | {"tissue": tissue})


def _with_earlier_review(result: MitosisResult, saved: Path) -> MitosisResult:
    """A rerun replaces the detections, and not what a person has decided about them."""
    with suppress(InputError):
        earlier = container.read(saved, {MITOSIS_KIND: result_from_tree})
        if earlier.source.identity == result.source.identity:
            tumour = earlier.tissue.tumour
            return result.with_review_of(earlier).within(tumour, tissue=tumour and tumour.tissue)
    return result


def _write_overlay(path: Path, result: MitosisResult) -> None:
    def rings_on(grid: Grid, plane: Plane) -> Array:
        def at(points: Array) -> list[list[int]]:
            return list(np.rint(grid.to_indices(points))[:, ::-1].astype(int).tolist())

        marks = np.zeros(grid.shape, np.uint8)
        radius = max(round(RING_UM / 2 / result.tissue.pixel_size_um / grid.step), 5)
        for centre in at(result.points):
            cv2.circle(marks, centre, radius, [1], 4)
        if result.hotspot and result.hotspot.score:
            first, last = at(np.reshape(result.hotspot.bounds, (2, 2)))
            cv2.rectangle(marks, first, last, [2], 4)
        return marks

    assert result.source.image
    colours = {1: MITOSIS_COLOUR, 2: HOTSPOT_COLOUR}
    write_preview(path, result.source.image, result.tissue.examined, rings_on, colours)
