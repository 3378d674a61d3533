"""A command's images, and the other files that go with each."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, read_annotations
from napari_pathseg.io.file_pairs import files_by_name, image_name
from napari_pathseg.io.files import IMAGE_SUFFIXES
from napari_pathseg.io.listing import list_files

_OUTPUT_PICTURES = (
    ".overlay.png",
    ".labels.tif",
    ".regions.tif",
    ".superpixels.tif",
    ".vessels.tif",
)


def images(options: argparse.Namespace) -> list[Path]:
    """Folders and globs leave out what any command wrote."""
    return list_files(options.inputs, IMAGE_SUFFIXES, _OUTPUT_PICTURES)


class Companions:
    """The files of an option, paired with images by name. One file serves one image by any name."""

    def __init__(
        self,
        option: str,
        given: Sequence[str] | None,
        files: Sequence[Path],
        suffixes: tuple[str, ...],
    ) -> None:
        self._option = option
        found = files_by_name(list_files(given, suffixes, what="file")) if given else {}
        if given and len(given) == len(files) == 1 and Path(given[0]).is_file():
            found = {_name(files[0]): Path(given[0])}
        for name, count in Counter(map(_name, files)).items():
            if count > 1 and name in found:
                raise InputError(
                    f"{count} images are named {name!r}, and {option} cannot tell whose "
                    f"{found[name].name} is. Run their folders one at a time."
                )
        self.by_name = {name: file.absolute() for name, file in found.items()}

    def get(self, file: Path) -> Path | None:
        return self.by_name.get(_name(file))

    def of(self, file: Path) -> Path | None:
        """``None`` only if the option was not given."""
        if self.by_name and not self.get(file):
            raise InputError(f"{self._option} has no file of this name.")
        return self.get(file)


class Regions:
    """One box for all, or annotations for each."""

    def __init__(self, options: argparse.Namespace, files: Sequence[Path]) -> None:
        self._box = options.region
        self._files = Companions("--within", options.within, files, ANNOTATION_SUFFIXES)

    def source(self, file: Path) -> Any:
        """The box, or the annotations' file."""
        return self._files.get(file) or self._box

    def of(self, file: Path) -> Any:
        annotations = self._files.of(file)
        return read_annotations(annotations) if annotations else self._box


def _name(file: Path) -> str:
    return image_name(file).casefold()
