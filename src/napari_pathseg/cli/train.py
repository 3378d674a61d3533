"""``pathseg train``."""

import argparse
import signal
import sys
from collections.abc import Callable
from typing import Any

from napari_pathseg.cli.terminal import given_settings, terminal_progress
from napari_pathseg.core.errors import Cancelled, InputError
from napari_pathseg.mitosis.settings import MitosisTrainingSettings
from napari_pathseg.mitosis.training import train_mitosis
from napari_pathseg.nn.checkpoints import checkpoint_of, train_to_file
from napari_pathseg.vessels.examples import pair_files
from napari_pathseg.vessels.settings import VesselTrainingSettings
from napari_pathseg.vessels.training import train_vessels


def run(options: argparse.Namespace) -> int:
    if options.out.exists() and not options.overwrite:
        raise InputError(f"{options.out} exists. Choose another --out, or add --overwrite.")
    verb = "Resuming" if checkpoint_of(options.out).exists() else "Training"
    train: Callable[..., Any]
    if options.network == "vessels":
        settings = given_settings(options, VesselTrainingSettings)
        train, examples = train_vessels, pair_files(options.images, options.masks)
        print(f"{verb} on {len(examples[0])} images.")
    else:
        settings = given_settings(options, MitosisTrainingSettings) | {"resnet18": options.resnet18}
        train, examples = train_mitosis, (options.images, options.points)
        print(f"{verb}.")
    with terminal_progress() as monitor:
        # Ctrl-C lets the step finish, so that the checkpoint is whole and up to date.
        usual = signal.signal(signal.SIGINT, lambda *_: monitor.cancel())
        try:
            train_to_file(train, options.out, *examples, model=options.model, **settings)
        except Cancelled:
            print("pathseg: stopped. The same command resumes the training.", file=sys.stderr)
            return 130
        finally:
            signal.signal(signal.SIGINT, usual)
    print(f"Wrote {options.out}")
    return 0
