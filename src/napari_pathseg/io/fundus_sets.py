"""Where DRIVE, STARE, CHASE_DB1 and HRF keep the files that belong to an image."""

import glob
import re
from pathlib import Path

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.files import IMAGE_SUFFIXES

FIELD_OF_VIEW = "mask"
_PLACES = {
    "first observer": (
        "../1st_manual/{number}_manual1.*",
        "../labels-ah/{stem}.ah.*",
        "{stem}.ah.*",
        "{stem}_1stHO.*",
        "../manual1/{stem}.*",
    ),
    "second observer": (
        "../2nd_manual/{number}_manual2.*",
        "../labels-vk/{stem}.vk.*",
        "{stem}.vk.*",
        "{stem}_2ndHO.*",
    ),
    FIELD_OF_VIEW: ("../mask/{stem}_mask.*", "../mask/{stem}.*", "mask/{stem}.*"),
}

_ENDINGS = {
    "first observer": r"(_manual1|\.ah|_1stHO)\.",
    "second observer": r"(_manual2|\.vk|_2ndHO)\.",
    FIELD_OF_VIEW: r"_(test|training)_mask\.",
}


def role_of(file: Path) -> str | None:
    """What a file's name says that it holds, unless that is a photograph."""
    return next((role for role, end in _ENDINGS.items() if re.search(end, file.name, re.I)), None)


def companions(image: Path) -> dict[str, Path]:
    """The observers' labels and the field of view of `image`, as far as the set has them."""
    stem = glob.escape(image.name.split(".")[0])
    found = {}
    for role, places in _PLACES.items():
        patterns = [place.format(stem=stem, number=stem.split("_")[0]) for place in places]
        files = [file for pattern in patterns for file in sorted(image.parent.glob(pattern))]
        if files := [file for file in files if file.name.lower().endswith(IMAGE_SUFFIXES)]:
            found[role] = files[0].resolve()
    if role_of(image) or image.resolve() in found.values():
        raise InputError(f"{image.name} holds labels or a mask. Choose the photograph.")
    if not found:
        raise InputError(
            f"No labels were found for {image.name}. Choose a photograph of DRIVE, STARE, "
            "CHASE_DB1 or HRF, in the folders that the set came in."
        )
    return found
