"""Pairing the files of several folders by name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.types import PathLike
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES
from napari_pathseg.io.files import IMAGE_SUFFIXES
from napari_pathseg.io.listing import list_files

Files = PathLike | Sequence[PathLike]

# Endings that say what a file is, not which image it belongs to: those of DRIVE, STARE, CHASE_DB1,
# HRF and GlaS, and the words that people and this project add.
_ROLES = re.compile(
    r"(?<=.)([._\- ]+(manual[12]?|test|training|ah|vk|1stho|2ndho|anno|mask|fov|labels?|gt|truth"
    r"|pred(iction)?|seg(mentation)?|prob(ability)?|vessels|result))+$"
)
# GlaS and CHASE_DB1 keep their labels in the same folder as the photographs.
_BESIDE_PHOTOGRAPH = re.compile(r"_(anno|1stho|2ndho)$")
_BOTH_EYES = re.compile(r"(image_\d+)[lr]$", re.IGNORECASE)


def _stem(file: Path) -> str:
    name = file.name[:-3] if file.name.lower().endswith(".gz") else file.name
    # macOS keeps accents apart from their letters, and other systems do not.
    name = unicodedata.normalize("NFC", name)
    # QuPath keeps the image's suffix in its exports, as in "slide.svs.geojson".
    stem = Path(name).stem
    return (Path(stem).stem if stem.lower().endswith(IMAGE_SUFFIXES) else stem).removesuffix(".ome")


def image_name(file: Path) -> str:
    """``01`` for ``01_manual1.gif``, and ``im0001`` for ``im0001.ah.ppm.gz``."""
    stem = _stem(file)
    ending = _ROLES.search(stem.lower())
    return stem[: ending.start()] if ending else stem


def files_by_name(source: Files, *, photographs: bool = False) -> dict[str, Path]:
    """The files of a folder, glob or list, by their image's name in lower case."""
    sources = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    suffixes = IMAGE_SUFFIXES if photographs else IMAGE_SUFFIXES + ANNOTATION_SUFFIXES
    groups = defaultdict(list)
    for file in list_files(sources, suffixes, skip=(".overlay.png",)):
        groups[image_name(file).casefold()].append(file)
    found: dict[str, Path] = {}
    for name, files in groups.items():
        labels = [file for file in files if _BESIDE_PHOTOGRAPH.search(_stem(file).lower())]
        others = [file for file in files if file not in labels]
        if photographs:
            files = others
        elif labels:
            files = labels + [file for file in others if _stem(file).casefold() != name]
        if len(files) > 1:
            raise InputError(
                f"{' and '.join(map(str, files))} both belong to the image {name!r}. Choose with "
                f'a quoted glob, such as "{files[0].parent / "*"}{files[0].name[len(name) :]}".'
            )
        if files:
            found[name] = files[0]
    return found


def case_of(name: str, pattern: str | None) -> str:
    """The patient or slide that an image belongs to: the pattern's first group, or its match."""
    if pattern is None:
        match = _BOTH_EYES.match(name)
        return match[1] if match else name
    try:
        match = re.search(pattern, name)
    except re.error as error:
        raise InputError(f"The case pattern {pattern!r} is not valid: {error}.") from error
    if not match:
        raise InputError(f"The case pattern {pattern!r} does not match the image {name!r}.")
    return match[1] if match.lastindex else match[0]


def method_names(sources: Sequence[str]) -> Sequence[str]:
    """Each method's folder name, or its whole path if that is needed to tell them apart."""
    short = [Path(source).resolve().name for source in sources]
    return short if len(set(short)) == len(short) else sources
