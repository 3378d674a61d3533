"""The command line: parsing, and handing over to a command."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import Settings, specs
from napari_pathseg.selftrain.settings import SelfTrainSettings


def main(arguments: Sequence[str] | None = None) -> int:
    """Run ``pathseg``. Returns 0, or 1 if some inputs failed, or 2 if nothing could start."""
    options = _parser().parse_args(arguments)
    try:
        return int(importlib.import_module(f"napari_pathseg.cli.{options.command}").run(options))
    except InputError as error:
        print(f"pathseg: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pathseg: stopped. Finished files are complete.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pathseg", description="Segment pathology and retinal images."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    demo = command("demo", "Open napari on a tissue sample, with strokes and the widget ready.")
    demo.add_argument(
        "--out", type=Path, metavar="DIR", help="Write the result there and open no window."
    )

    selftrain = command("selftrain", "Segment images with a saved model, or from scribbles.")
    _add_batch(selftrain)
    teacher = selftrain.add_mutually_exclusive_group(required=True)
    teacher.add_argument("--model", type=Path, metavar="FILE", help="A *.selftrain.pathseg file.")
    teacher.add_argument(
        "--scribbles",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="Label pictures for the first inputs, in order. They train one model for all.",
    )
    selftrain.add_argument(
        "--class-names", nargs="+", metavar="NAME", help="In order of value. 'ignore' is left out."
    )
    _add_settings(selftrain, SelfTrainSettings)
    return parser


def _add_batch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="Image files, folders or globs.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="Where to write.")
    parser.add_argument("--overwrite", action="store_true", help="Replace earlier outputs.")
    parser.add_argument(
        "--region",
        type=int,
        nargs=4,
        metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
        help="A box of pixels to stay in.",
    )


def _add_settings(parser: argparse.ArgumentParser, settings: type[Settings]) -> None:
    """Options that were not given are absent from the namespace."""
    group = parser.add_argument_group("settings")
    for spec in specs(settings):
        group.add_argument(
            f"--{spec.name.replace('_', '-')}",
            type=spec.kind,
            choices=spec.choices or None,
            default=argparse.SUPPRESS,
            metavar="NAME" if spec.choices else "N",
            help=f"{spec.description} Default: {spec.unset or spec.default}.",
        )
