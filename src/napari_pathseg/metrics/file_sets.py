"""The files that go into each image's scores."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.file_pairs import Files, files_by_name, image_name


class Item(NamedTuple):
    """The files of one image, for one method."""

    method: str
    prediction: Path
    truth: Path
    mask: Path | None
    probability: Path | None
    picture: Path | None

    @property
    def image(self) -> str:
        return image_name(self.truth)


class FileSet(NamedTuple):
    """Each method's items, for the images that all the methods have, and the files left over."""

    by_method: dict[str, list[Item]]
    unpaired: tuple[Path, ...]

    @classmethod
    def of(
        cls,
        predictions: Files | Mapping[str, Files],
        truth: Files,
        mask: Files | None,
        probability: Files | Mapping[str, Files] | None,
        images: Files | None,
    ) -> "FileSet":
        methods = _by_method(predictions)
        maps = {} if probability is None else _by_method(probability, like=methods)
        truths = files_by_name(truth)
        predicted = {method: _named(files, truths) for method, files in methods.items()}
        names = [name for name in truths if all(name in own for own in predicted.values())]
        if not names:
            examples = " and ".join(
                file.name for own in (*predicted.values(), truths) for file in [*own.values()][:1]
            )
            raise InputError(f"No names pair up, such as {examples}. Rename the files.")
        masks = _required(mask, names, truths, "mask")
        pictures = {} if images is None else _named(images, truths, photographs=True)
        items = {}
        for method, files in predicted.items():
            own = _required(maps.get(method), names, truths, "probability map")
            items[method] = [
                Item(method, files[n], truths[n], masks.get(n), own.get(n), pictures.get(n))
                for n in names
            ]
        paired = set(names)
        unpaired = (
            file
            for own in (truths, *predicted.values())
            for name, file in own.items()
            if name not in paired
        )
        return cls(items, tuple(unpaired))

    @property
    def items(self) -> list[Item]:
        return [item for own in self.by_method.values() for item in own]


def _by_method(files: Any, like: Mapping[str, Files] | None = None) -> Mapping[str, Files]:
    if not isinstance(files, Mapping):
        is_path = isinstance(files, str | os.PathLike) and Path(files).is_dir()
        name = next(iter(like)) if like else Path(files).resolve().name if is_path else "prediction"
        files = {name: files}
    if not files or (like and files.keys() != like.keys()):
        raise InputError("Give files for each method: predictions, and probability maps if any.")
    return dict(files)


def _named(
    files: Files, truths: Mapping[str, Path], *, photographs: bool = False
) -> dict[str, Path]:
    """One file that was named outright goes with a single truth, whatever the two are called."""
    found = files_by_name(files, photographs=photographs)
    is_one_file = isinstance(files, str | os.PathLike) and Path(files).is_file()
    if is_one_file and len(truths) == 1:
        return dict(zip(truths, found.values(), strict=False))
    return found


def _required(
    files: Files | None, names: list[str], truths: Mapping[str, Path], what: str
) -> dict[str, Path]:
    found = {} if files is None else _named(files, truths)
    if files is not None and (
        missing := [truths[name].name for name in names if name not in found]
    ):
        raise InputError(f"There is no {what} for {', '.join(missing[:5])}. Check the names.")
    return found
