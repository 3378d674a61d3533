"""``pathseg selftrain``."""

import argparse
from pathlib import Path

import pandas as pd

from napari_pathseg.cli.batch import Batch
from napari_pathseg.cli.inputs import images
from napari_pathseg.cli.preview import write_preview
from napari_pathseg.cli.terminal import given_settings
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import ImageSettings
from napari_pathseg.loading import load_selftrain_model
from napari_pathseg.selftrain.result import SelfTrainResult
from napari_pathseg.selftrain.settings import SelfTrainSettings
from napari_pathseg.selftrain.trainer import self_train

OUTPUTS = (".selftrain.pathseg", ".labels.tif", ".overlay.png")


def run(options: argparse.Namespace) -> int:
    settings = given_settings(options, SelfTrainSettings)
    reading = given_settings(options, ImageSettings)
    scribbles = options.scribbles or []
    teachers = {file.resolve() for file in scribbles}
    files = [f for f in images(options) if f.resolve() not in teachers]
    if len(scribbles) > len(files):
        raise InputError(f"There are {len(scribbles)} scribble files for {len(files)} images.")
    batch = Batch(files, options, OUTPUTS, "areas.csv", scribbles or [options.model])
    regions, tissue = batch.regions, not options.keep_glass
    trained = {}
    if scribbles:
        marked = files[: len(scribbles)]
        if options.within and len(marked) > 1:
            raise InputError("--within takes one marked image. Train first, and then use --model.")
        region = regions.of(marked[0])
        results = self_train(
            marked,
            scribbles,
            class_names=options.class_names,
            region=region,
            tissue=tissue,
            **settings,
        )
        model = results.model
        trained = {file.absolute(): each for file, each in zip(marked, results, strict=True)}
    elif settings != reading or options.class_names:
        raise InputError("A saved model keeps its own classes, scale, rounds and classifier.")
    else:
        model, _ = load_selftrain_model(options.model)

    def process(file: Path, stem: Path) -> pd.DataFrame:
        result = trained.get(file) or model.predict(
            file, region=regions.of(file), tissue=tissue, **reading
        )
        return write_outputs(result, stem)

    shared = {"settings": vars(SelfTrainSettings(**settings)), "model": model.fingerprint}
    return batch.run(process, shared | {"scribbles": scribbles, "tissue": tissue})


def write_outputs(result: SelfTrainResult, stem: Path) -> pd.DataFrame:
    """Write the saved file, the labels and the overlay, and return the areas."""
    saved, labels, overlay = (Path(f"{stem}{end}") for end in OUTPUTS)
    result.save(saved)
    result.export(labels)
    if image := result.source.image:
        colours = {each.value: each.colour for each in result.model.classes}
        write_preview(
            overlay,
            image,
            result.region,
            lambda grid, plane: result.labels_on(grid).plane(plane).compute(),
            colours,
        )
    return result.areas.reset_index()
