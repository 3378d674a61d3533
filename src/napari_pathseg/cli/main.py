"""The command line: parsing, and handing over to a command."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from napari_pathseg.core.cluster import connected
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.settings import Settings, specs
from napari_pathseg.dpc.settings import DpcSettings
from napari_pathseg.metrics.settings import KINDS, SETTINGS
from napari_pathseg.mitosis.settings import MitosisSettings, MitosisTrainingSettings
from napari_pathseg.selftrain.settings import SelfTrainSettings
from napari_pathseg.vessels.settings import VesselSettings, VesselTrainingSettings


def main(arguments: Sequence[str] | None = None) -> int:
    """Run ``pathseg``. Returns 0, or 1 if some inputs failed, or 2 if nothing could start."""
    options = _parser().parse_args(arguments)
    try:
        command = importlib.import_module(f"napari_pathseg.cli.{options.command}")
        address = getattr(options, "scheduler", None)
        with connected(address) if address else nullcontext():
            return int(command.run(options))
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
        help="Label pictures or annotations for the first inputs, in order. They train one model.",
    )
    selftrain.add_argument(
        "--class-names", nargs="+", metavar="NAME", help="In order of value. 'ignore' is left out."
    )
    _add_settings(selftrain, SelfTrainSettings)

    superpixels = command("superpixels", "Segment images into regions, with no marks.")
    _add_batch(superpixels)
    _add_settings(superpixels, DpcSettings)

    mitosis = command("mitosis", "Find and count the mitoses in H&E fields or slides.")
    _add_batch(mitosis)
    _add_weights(mitosis, "Weights to use in place of the bundled ones.")
    _add_settings(mitosis, MitosisSettings)

    vessels = command("vessels", "Find and measure the vessels in fundus photographs.")
    _add_batch(vessels, on_slides=False)
    _add_weights(vessels, "Weights to use in place of the bundled ones.")
    vessels.add_argument(
        "--fov", nargs="+", metavar="PATH", help="Fields of view, paired by name. Default: found."
    )
    _add_settings(vessels, VesselSettings)

    _add_evaluate(
        command("evaluate", "Score predictions against the truth, pairing files by name.")
    )
    _add_train(command("train", "Train or fine-tune a network on your own images."))
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    networks = parser.add_subparsers(dest="network", required=True, metavar="NETWORK")

    def network(name: str, inputs: str, settings: type[Settings]) -> argparse.ArgumentParser:
        summary = f"Fine-tune the {name} model, or train one. Run it again to resume after a stop."
        own = networks.add_parser(name, help=summary, description=summary)
        own.add_argument("images", nargs="+", metavar="IMAGE", help=inputs)
        own.add_argument(
            "--out", type=Path, required=True, metavar="FILE", help="The *.safetensors to write."
        )
        own.add_argument("--overwrite", action="store_true", help="Replace an earlier one.")
        _add_weights(own, "Weights to start from in place of the bundled ones.")
        _add_settings(own, settings)
        return own

    inputs = "Fields, or saved reviews (*.mitosis.pathseg): files, folders or globs."
    mitosis = network("mitosis", inputs, MitosisTrainingSettings)
    mitosis.add_argument(
        "--points", metavar="PATH", help="Label files, paired by name. Default: beside the fields."
    )
    mitosis.add_argument(
        "--resnet18", type=Path, metavar="FILE", help="ImageNet weights, for --from-scratch."
    )
    vessels = network("vessels", "Files, folders or globs.", VesselTrainingSettings)
    vessels.add_argument(
        "--masks", nargs="+", required=True, metavar="PATH", help="The same, paired by name."
    )


def _add_weights(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE", help=summary)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    def add(name: str, metavar: str, summary: str, **details: Any) -> None:
        parser.add_argument(name, metavar=metavar, help=summary, **{"nargs": "+", **details})

    add("predictions", "PREDICTION", "A file, folder or quoted glob for each method.")
    add("--truth", "PATH", "Masks or GeoJSON: files, a folder or a glob.", required=True)
    _add_output(parser)
    parser.add_argument("--kind", choices=KINDS, default="pixels", help="What to compare.")
    add("--mask", "PATH", "Score only inside these masks.")
    add("--probability", "PATH", "Probability maps, for each method.")
    add("--images", "PATH", "The pictures, to draw the errors on.")
    add("--names", "NAME", "A name for each method.")
    add("--metrics", "NAME", "The columns wanted, such as dice hd95 cldice.")
    add("--classes", "PAIR", "PREDICTED=TRUE pairs such as 1=0 2=1, 'same' or 'foreground'.")
    add("--ignore", "VALUE", "True values, or names, to leave unscored.")
    add("--spacing", "SIZE", "The size of a pixel, or one for each axis.", type=float)
    add("--case-pattern", "REGEX", "Its first group is the case in an image's name.", nargs=None)
    for kind, settings in SETTINGS.items():
        _add_settings(parser, settings, f"settings for {kind}")


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="Where to write.")
    parser.add_argument("--overwrite", action="store_true", help="Replace earlier outputs.")


def _add_batch(parser: argparse.ArgumentParser, *, on_slides: bool = True) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="Image files, folders or globs.")
    _add_output(parser)
    part = parser.add_mutually_exclusive_group()
    part.add_argument(
        "--region",
        type=int,
        nargs=4,
        metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
        help="A box of pixels to stay in.",
    )
    part.add_argument(
        "--within", nargs="+", metavar="PATH", help="Annotations to stay in, paired by name."
    )
    if on_slides:
        parser.add_argument(
            "--keep-glass", action="store_true", help="Do not skip a slide's glass."
        )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")


def _add_settings(
    parser: argparse.ArgumentParser, settings: type[Settings], title: str = "settings"
) -> None:
    """Options that were not given are absent from the namespace."""
    group = parser.add_argument_group(title)
    for spec in specs(settings):
        value: dict[str, Any] = {"type": spec.kind, "metavar": "N"}
        if spec.choices:
            value = {"choices": spec.choices, "metavar": "NAME"}
        elif spec.kind is bool:
            value = {"action": argparse.BooleanOptionalAction}
        group.add_argument(
            f"--{spec.name.replace('_', '-')}",
            **value,
            default=argparse.SUPPRESS,
            help=f"{spec.description} Default: {spec.unset or spec.default}.",
        )
