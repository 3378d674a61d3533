"""``pathseg demo``."""

import argparse
import os
import sys
from pathlib import Path

from napari_pathseg import demo
from napari_pathseg.cli.selftrain import write_outputs
from napari_pathseg.core.files import make_folder
from napari_pathseg.selftrain.trainer import self_train


def run(options: argparse.Namespace) -> int:
    if options.out is None and _has_display():
        from napari_pathseg.plugin.samples import run_demo

        run_demo()
        return 0
    out = options.out or Path("pathseg-demo")
    make_folder(out)
    areas = write_outputs(self_train(*demo.sample(), class_names=demo.CLASS_NAMES), out / "demo")
    print(areas.to_string(index=False, float_format="%.3f"))
    print(f"Wrote the result and demo.overlay.png to {out}")
    return 0


def _has_display() -> bool:
    always = sys.platform in ("win32", "darwin")
    return always or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
