"""The user's images and masks, paired and made ready to train on."""

import functools
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.core.types import PathLike
from napari_pathseg.io.file_pairs import files_by_name, image_name
from napari_pathseg.io.files import IMAGE_SUFFIXES
from napari_pathseg.io.inputs import as_image
from napari_pathseg.io.listing import list_files
from napari_pathseg.vessels.augmentation import Example
from napari_pathseg.vessels.field import find_field
from napari_pathseg.vessels.masks import mask_on
from napari_pathseg.vessels.pictures import read_picture, require_photograph
from napari_pathseg.vessels.preparation import Framing, Prepared, working_zoom

# About a gigabyte. Any further examples are read again when their turn comes.
_MOST_IN_MEMORY = 128
# Real vessels fill up to half of an angiogram, and a field-of-view mask nearly all of it.
_MOST_VESSEL = 0.7
# In flattened units. Under a true mask it is above 1.
_LEAST_CONTRAST = 0.2


class Examples(Sequence[Example]):
    """All are read once at the start, so that a bad one stops the run before it has begun."""

    def __init__(self, images: Any, masks: Any) -> None:
        self._pairs = _paired(images, masks)
        self._cached = functools.lru_cache(_MOST_IN_MEMORY)(self._read)
        digest, has_vessels = hashlib.sha256(), False
        for index, example in enumerate(self):
            report("Reading", index / len(self))
            digest.update(example.picture.tobytes() + example.truth.tobytes())
            has_vessels |= bool(example.truth[example.field].any())
        if not has_vessels:
            raise InputError("The masks are empty inside the field of view. Mark the vessels.")
        self.fingerprint = digest.hexdigest()

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: Any) -> Any:
        return self._cached(int(index))

    def _read(self, index: int) -> Example:
        image, mask = self._pairs[index]
        try:
            return _example(image, mask)
        except InputError as error:
            is_path = isinstance(image, str | os.PathLike)
            name = Path(image).name if is_path else getattr(mask, "origin", f"Image {index + 1}")
            raise InputError(f"{name}: {error}") from error


def _example(source: Any, mask: Any) -> Example:
    image = as_image(source)
    require_photograph(image)
    if image.stack:
        raise InputError(f"It is a stack of shape {image.shape}. Give its planes as a list.")
    truth = mask_on(image, mask, "mask")
    picture = read_picture(image)
    field = find_field(picture)
    if truth[field].mean() > _MOST_VESSEL:
        raise InputError(
            f"The mask covers {truth[field].mean():.0%} of the field of view, so it is inverted or "
            "is not a vessel mask. Vessels must be white on black."
        )
    zoom = working_zoom(field)
    prepared = Prepared.of(picture, field, zoom, bright=False)
    marked = prepared.values[..., 1][prepared.framing.cut_mask(truth & field)]
    contrast = marked.mean() if marked.size else -1
    if abs(contrast) < _LEAST_CONTRAST:
        raise InputError(
            "The mask does not lie on the image's vessels. Check that it is this image's, and that "
            "neither is turned or mirrored: a JPEG's EXIF orientation is not applied."
        )
    bright = bool(contrast > 0)
    framing = Framing.of(field, min(zoom, 1))
    picture = framing.cut(picture)
    if picture.dtype != np.uint8:
        picture = np.rint(picture.clip(0) * (255 / max(picture.max(), 1e-9))).astype(np.uint8)
    return Example(picture, framing.cut(truth * np.uint8(255)), framing.cut_mask(field), bright)


def _paired(images: Any, masks: Any) -> list[tuple[Any, Any]]:
    are_paths = all(isinstance(each, str | os.PathLike) for each in (images, masks))
    if are_paths and not (Path(images).is_file() and Path(masks).is_file()):
        return list(zip(*pair_files([images], [masks]), strict=True))
    images, masks = (each if isinstance(each, list | tuple) else [each] for each in (images, masks))
    if len(images) != len(masks) or not images:
        raise InputError(
            f"There are {len(images)} images and {len(masks)} masks. Give two lists of the same "
            "length, or two folders."
        )
    return list(zip(images, masks, strict=True))


def pair_files(
    images: Sequence[PathLike], masks: Sequence[PathLike]
) -> tuple[list[Path], list[Path]]:
    """Pair files, folders or globs by name. Images and masks may share a folder."""
    pictures, marks = (list_files(each, IMAGE_SUFFIXES) for each in (images, masks))
    if pictures == marks:
        marks = [file for file in marks if image_name(file) != file.name.rsplit(".", 1)[0]]
    pictures = sorted(set(pictures) - set(marks))
    if not (pictures and marks):
        raise InputError(
            "The images and the masks cannot be told apart. Put them in two folders, or name them "
            "like eye.jpg and eye_mask.png."
        )
    by_name, marks_by_name = files_by_name(pictures, photographs=True), files_by_name(marks)
    if alone := sorted(by_name.keys() ^ marks_by_name.keys()):
        files = ", ".join((by_name | marks_by_name)[name].name for name in alone[:5])
        raise InputError(
            f"{len(alone)} files have no image or mask of the same name: {files}. Rename them, or "
            "leave them out."
        )
    return list(by_name.values()), [marks_by_name[name] for name in by_name]
