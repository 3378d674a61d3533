"""Retrain the bundled vessel model. If it is stopped, the same command resumes it.

PATHSEG_DATA=/path/to/data python scripts/train_vessels.py
"""

import os
from pathlib import Path

import pandas as pd

from napari_pathseg.cli.batch import terminal_progress
from napari_pathseg.vessels.model import BUNDLED
from napari_pathseg.vessels.training import train_to_file

folder = Path(os.environ["PATHSEG_DATA"]) / "retina"
index = pd.read_csv(folder / "index.csv").query("split == 'train'")
images, masks = ([folder / file for file in index[column]] for column in ("image", "truth"))
with terminal_progress():
    print(train_to_file(BUNDLED, images, masks, from_scratch=True))
