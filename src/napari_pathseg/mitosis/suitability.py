"""Refusing images on which a count would mean nothing."""

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.image import Image
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.staining import looks_like_h_and_e

_FINEST_UM, _COARSEST_UM = 0.05, 0.7
_OVERRIDE = (
    "To run anyway, turn on More settings > Run on any image (force), or give your own model."
)


def require_usable(image: Image) -> float:
    """Returns the pixel size. Nothing overrides these checks."""
    if image.stack:
        raise InputError(
            f"The image is a stack of shape {image.shape}, and a cell would be counted in each "
            "plane. Give one plane."
        )
    if image.n_channels not in (1, 3):
        raise InputError(f"The image has {image.n_channels} channels. Give an RGB picture of H&E.")
    if image.pixel_size_um is None:
        raise InputError(
            "The image's pixel size is unknown, and a wrong one would give a wrong count. Set it "
            "(pixel_size_um): scans at 40x have about 0.25 µm, and scans at 20x about 0.5 µm."
        )
    if image.pixel_size_um < _FINEST_UM:
        raise InputError(
            f"A pixel of {image.pixel_size_um:g} µm is finer than any scan of H&E. Check the pixel "
            "size (pixel_size_um) and its unit."
        )
    return image.pixel_size_um


def require_fine_colour(image: Image, resolution_um: float) -> None:
    if resolution_um > _COARSEST_UM:
        raise InputError(
            f"At {resolution_um:g} µm per pixel the image is too coarse to show a mitosis. Check "
            f"the pixel size, or use a scan with at most {_COARSEST_UM} µm. {_OVERRIDE}"
        )
    if image.n_channels == 1:
        raise InputError(f"The image is grey, and the model knows only H&E in colour. {_OVERRIDE}")


def require_h_and_e(tissue_colours: Array) -> None:
    if len(tissue_colours) and not looks_like_h_and_e(tissue_colours):
        raise InputError(
            "The image does not have the pink and purple of H&E, which is all that the model "
            f"knows. {_OVERRIDE}"
        )
