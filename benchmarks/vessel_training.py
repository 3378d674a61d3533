"""Short trainings of the vessel network, each with one thing changed."""

from pathlib import Path
from typing import Any

import pandas as pd

import napari_pathseg as ps
from benchmarks.vessels import SETS, cases, read_index, scores

STEPS = 700
_UNSEEN = "CHASE_DB1"
_VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no residual links": {"residual": False},
    "margin 0": {"margin": 0},
    "margin 0.2": {"margin": 0.2},
}


def ablations(data: Path) -> pd.DataFrame:
    """Dice on the quarter of the training images that is held out."""
    index = read_index(data).query("split == 'train'")
    held_out = index.iloc[1::4]
    kept = index.drop(held_out.index)
    runs = {name: (kept, options) for name, options in _VARIANTS.items()}
    runs[f"without {_UNSEEN}"] = kept[kept["set"] != _UNSEEN], {}
    rows = []
    for name, (own, options) in runs.items():
        model = ps.train_vessels(
            list(own["image"]), list(own["truth"]), from_scratch=True, steps=STEPS, **options
        )
        scored = {"": held_out}
        if not options:
            scored[" test"] = read_index(data).query("split == 'test' and set == @_UNSEEN")
        rows += [
            {"run": name, "set": case.set + split}
            | scores(ps.segment_vessels(case.image, model=model), case, ["dice"])
            for split, part in scored.items()
            for case in cases(part)
        ]
    table = pd.DataFrame(rows).pivot_table("dice", "run", "set", sort=False)
    return table.assign(mean=table[list(SETS)].mean(axis=1))
