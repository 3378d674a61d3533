"""Print the tables of docs/benchmarks.md."""

import argparse
import os
from pathlib import Path

from benchmarks import (
    dpc,
    dpc_points,
    evaluator,
    mitosis,
    mitosis_speed,
    reading,
    selftrain,
    slides,
    vessel_training,
    vessels,
)

SECTIONS = {
    "selftrain-accuracy": selftrain.accuracy,
    "selftrain-suggestions": selftrain.suggestions,
    "selftrain-speed": selftrain.speed,
    "dpc-superpixels": dpc.superpixel_accuracy,
    "dpc-regions": dpc.region_accuracy,
    "dpc-points": dpc_points.accuracy,
    "dpc-speed-images": dpc.speed,
    "dpc-speed-points": dpc_points.speed,
    "mitosis-accuracy": mitosis.accuracy,
    "mitosis-candidates": mitosis.candidates,
    "mitosis-other-labs": mitosis.other_laboratories,
    "mitosis-robustness": mitosis.robustness,
    "mitosis-speed": mitosis_speed.speed,
    "vessels-accuracy": vessels.accuracy,
    "vessels-robustness": vessels.robustness,
    "vessels-speed": vessels.speed,
    "vessels-training": vessel_training.ablations,
    "slides-growth": slides.growth,
    "slides-tiled": slides.tiled_beside_whole,
    "reading-speed": reading.speed,
    "evaluator-observers": evaluator.second_observers,
    "evaluator-speed": evaluator.speed,
    "evaluator-growth": evaluator.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("prefix", nargs="?", default="", help=f"of {', '.join(SECTIONS)}")
    prefix = parser.parse_args().prefix
    data = Path(os.environ.get("PATHSEG_DATA", ""))
    if not (data / "scribbles").is_dir():
        parser.error("set PATHSEG_DATA to the data folder that docs/benchmarks.md describes")
    for name, section in SECTIONS.items():
        if name.startswith(prefix):
            table = section(data).to_string(float_format="{:.4f}".format, na_rep="")
            print(f"\n{name}\n{table}", flush=True)


if __name__ == "__main__":
    main()
