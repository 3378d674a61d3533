"""Retrain the bundled vessel model. If it is stopped, the same command resumes it.

PATHSEG_DATA=/path/to/data python scripts/train_vessels.py
"""

import os
from pathlib import Path

import pandas as pd

import napari_pathseg as ps
from napari_pathseg.cli.terminal import terminal_progress
from napari_pathseg.nn.checkpoints import train_to_file

folder = Path(os.environ["PATHSEG_DATA"]) / "retina"
index = pd.read_csv(folder / "index.csv").query("split == 'train'")
images, masks = ([folder / file for file in index[column]] for column in ("image", "truth"))
with terminal_progress():
    file = ps.VesselModel.bundled_file()
    print(train_to_file(ps.train_vessels, file, images, masks, from_scratch=True))
