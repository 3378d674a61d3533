"""``pathseg superpixels``."""

import argparse
from pathlib import Path

import pandas as pd

from napari_pathseg.cli.batch import Batch
from napari_pathseg.cli.inputs import images
from napari_pathseg.cli.preview import write_preview
from napari_pathseg.cli.terminal import given_settings
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.palette import colour_of
from napari_pathseg.dpc.segmentation import dpc_segment
from napari_pathseg.dpc.settings import DpcSettings
from napari_pathseg.io.label_tiff import write_labels

OUTPUTS = (".dpc.pathseg", ".regions.tif", ".superpixels.tif", ".regions.overlay.png")


def run(options: argparse.Namespace) -> int:
    settings = given_settings(options, DpcSettings)
    files = images(options)
    batch = Batch(files, options, OUTPUTS, "regions.csv")
    regions, tissue = batch.regions, not options.keep_glass

    def process(file: Path, stem: Path) -> pd.DataFrame:
        saved, labels, superpixels, overlay = (Path(f"{stem}{end}") for end in OUTPUTS)
        result = dpc_segment(file, region=regions.of(file), tissue=tissue, **settings)
        assert result.source.image
        result.save(saved)
        result.export(labels)
        whole = Grid(result.source.size)
        write_labels(superpixels, result.superpixels_on(whole), result.source.pixel_size_um)
        write_preview(
            overlay,
            result.source.image,
            result.region,
            lambda grid, plane: result.labels_on(grid).plane(plane).compute(),
            {label: colour_of(label) for label in result.regions.index},
        )
        return result.regions.reset_index()

    return batch.run(process, {"settings": vars(DpcSettings(**settings)), "tissue": tissue})
