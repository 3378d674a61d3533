"""Retrain the bundled mitosis model. If it is stopped, the same command resumes it.

pip install -e '.[train]'
PATHSEG_DATA=/path/to/data python -m scripts.train_mitosis
"""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.mitosis_data import other_labs, patches, whole_fields
from napari_pathseg.cli.terminal import terminal_progress
from napari_pathseg.mitosis.fields import all_normalised
from napari_pathseg.mitosis.model import MitosisModel
from napari_pathseg.mitosis.settings import MitosisTrainingSettings
from napari_pathseg.mitosis.training import train_on_fields
from napari_pathseg.nn.checkpoints import train_to_file

data = Path(os.environ["PATHSEG_DATA"])
fields = whole_fields(data, "train")
fields += patches(data, held_out=False) + other_labs(data, held_out=False)
with terminal_progress():
    model = train_to_file(
        train_on_fields,
        MitosisModel.bundled_file(),
        all_normalised(fields),
        MitosisTrainingSettings(from_scratch=True),
        validation=all_normalised(whole_fields(data, "val")),
        resnet18=hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"),
    )
print(model)
