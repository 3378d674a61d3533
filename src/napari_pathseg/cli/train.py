"""``pathseg train``."""

import argparse
import signal
import sys

from napari_pathseg.cli.batch import given_settings, terminal_progress
from napari_pathseg.core.errors import Cancelled, InputError
from napari_pathseg.vessels.examples import pair_files
from napari_pathseg.vessels.settings import VesselTrainingSettings
from napari_pathseg.vessels.training import checkpoint_of, train_to_file


def run(options: argparse.Namespace) -> int:
    settings = given_settings(options, VesselTrainingSettings)
    if options.out.exists() and not options.overwrite:
        raise InputError(f"{options.out} exists. Choose another --out, or add --overwrite.")
    images, masks = pair_files(options.images, options.masks)
    checkpoint = checkpoint_of(options.out)
    print(f"{'Resuming' if checkpoint.exists() else 'Training'} on {len(images)} images.")
    with terminal_progress() as monitor:
        # Ctrl-C lets the step finish, so that the checkpoint is whole and up to date.
        usual = signal.signal(signal.SIGINT, lambda *_: monitor.cancel())
        try:
            train_to_file(options.out, images, masks, model=options.model, **settings)
        except Cancelled:
            print("pathseg: stopped. The same command resumes the training.", file=sys.stderr)
            return 130
        finally:
            signal.signal(signal.SIGINT, usual)
    print(f"Wrote {options.out}")
    return 0
