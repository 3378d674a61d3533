"""The part of each input to stay in."""

import argparse
from pathlib import Path
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.annotations import ANNOTATION_SUFFIXES, read_annotations
from napari_pathseg.io.listing import list_files
from napari_pathseg.metrics.file_pairs import files_by_name, image_name


class Regions:
    """One box for all, or annotations paired by name. One file serves one input, by any name."""

    def __init__(self, options: argparse.Namespace, files: list[Path]) -> None:
        self._box, self._files = options.region, None
        if options.within:
            given = list_files(options.within, ANNOTATION_SUFFIXES, what="annotation file")
            self._files = files_by_name([file.absolute() for file in given])
            if len(given) == len(files) == 1:
                self._files = {image_name(files[0]).casefold(): given[0].absolute()}

    def source(self, file: Path) -> Any:
        """The box, or the annotations' file."""
        return self._box if self._files is None else self._files.get(image_name(file).casefold())

    def of(self, file: Path) -> Any:
        if self._files is None:
            return self._box
        if (source := self.source(file)) is None:
            raise InputError("--within has no annotations of this name.")
        return read_annotations(source)
