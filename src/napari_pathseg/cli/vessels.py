"""``pathseg vessels``."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from napari_pathseg.cli.batch import Batch
from napari_pathseg.cli.inputs import Companions, images
from napari_pathseg.cli.preview import write_preview
from napari_pathseg.cli.terminal import given_settings
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.types import Array
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES
from napari_pathseg.io.exports import write_table
from napari_pathseg.io.file_pairs import files_by_name
from napari_pathseg.io.files import IMAGE_SUFFIXES
from napari_pathseg.io.fundus_sets import role_of
from napari_pathseg.vessels.model import VesselModel
from napari_pathseg.vessels.result import VESSEL_COLOUR, VesselResult
from napari_pathseg.vessels.segmentation import segment_vessels
from napari_pathseg.vessels.settings import VesselSettings
from napari_pathseg.vessels.tables import Tables

OUTPUTS = (".vessels.pathseg", ".vessels.tif", ".segments.csv", ".vessels.overlay.png")


def run(options: argparse.Namespace) -> int:
    settings = given_settings(options, VesselSettings)
    fields = files_by_name(options.fov) if options.fov else {}
    files = images(options)
    files = [file for file in files if file not in fields.values() and not role_of(file)]
    batch = Batch(files, options, OUTPUTS, "vessels.csv", fields.values())
    regions = batch.regions
    model = VesselModel.of(options.model) if options.model else None
    masks = Companions("--fov", options.fov, files, IMAGE_SUFFIXES + ANNOTATION_SUFFIXES)

    def process(file: Path, stem: Path) -> pd.DataFrame:
        fov, region = masks.of(file), regions.of(file)
        result = segment_vessels(file, fov=fov, model=model, region=region, **settings)
        return _write_outputs(result, stem)

    shared = {
        "settings": vars(VesselSettings(**settings)),
        "model": VesselModel.of(model).fingerprint,
    }
    return batch.run(process, shared, fov=masks.get)


def _write_outputs(result: VesselResult, stem: Path) -> pd.DataFrame:
    saved, mask, segments, overlay = (Path(f"{stem}{end}") for end in OUTPUTS)
    tables, image = Tables.of(result), result.source.image
    assert image
    result.save(saved)
    result.export(mask)
    write_table(segments, tables.segments)

    def labels_on(grid: Grid, plane: tuple[int, ...]) -> Array:
        return np.asarray(result.labels[plane][:: int(grid.step), :: int(grid.step)])

    write_preview(overlay, image, Region.of(None, image), labels_on, {1: VESSEL_COLOUR})
    return tables.summary.assign(field_of_view=result.fov_origin)
