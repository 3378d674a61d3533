"""Pixel sizes, and telling a calibration from a placeholder."""

import math

from tifffile import RESUNIT, TiffFile, xml2dict

_MICROMETRES = {
    **dict.fromkeys(["µm", "μm", "um", "micron", "microns", "\\u00b5m"], 1.0),
    **{"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25_400.0},
}
_TAG_UNITS: dict[int, str] = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "um",
}
# No light microscope samples finer than this.
_FINEST_UM = 0.02
# Resolution tags coarser than this (1,270 dpi) are for printing.
_COARSEST_TAG_UM = 20


def plausible(pixel_size_um: float | None) -> float | None:
    return pixel_size_um if pixel_size_um and _FINEST_UM <= pixel_size_um < math.inf else None


def from_resolution(per_unit: tuple[float, float], unit: str) -> float | None:
    """The pixel size that a generic resolution tag gives, unless it is a print resolution."""
    return _unless_for_print(_inverted(per_unit, unit))


def from_pixel_sides(width_um: float, height_um: float) -> float | None:
    """As `from_resolution`, for a reader that has already inverted the tags."""
    return _unless_for_print(plausible(_mean_side(width_um, height_um)))


def _unless_for_print(size: float | None) -> float | None:
    return size if size and size <= _COARSEST_TAG_UM else None


def tiff_calibration(tiff: TiffFile) -> tuple[float | None, tuple[str, ...]]:
    """The pixel size and channel names of a TIFF. A format's own metadata wins over the tags."""
    page = tiff.series[0].keyframe
    from_tags = from_resolution(page.resolution, _TAG_UNITS.get(page.resolutionunit, ""))
    if tiff.is_ome and tiff.ome_metadata:
        size, names = _ome_calibration(tiff.ome_metadata)
        return size or from_tags, names
    if tiff.is_imagej and (unit := (tiff.imagej_metadata or {}).get("unit", "inch")) != "inch":
        return _inverted(page.resolution, str(unit).lower()) or from_tags, ()
    if tiff.is_svs:
        entries = [entry.partition("=") for entry in page.description.split("|")]
        sizes = [value for key, _, value in entries if key.strip() == "MPP"]
        return plausible(float(sizes[0].replace(",", "."))) if sizes else from_tags, ()
    if tiff.is_qpi:
        return from_tags, _qptiff_names(tiff)
    return from_tags, ()


def _qptiff_names(tiff: TiffFile) -> tuple[str, ...]:
    """Each channel's page describes itself: the marker if one was entered, and the filter."""
    pages = [tiff.pages.get(number).aspage() for number in range(len(tiff.series[0]))]
    described = [next(iter(xml2dict(page.description).values())) for page in pages]
    names = [str(each.get("Biomarker") or each.get("Name") or "") for each in described]
    return tuple(names) if len(names) > 1 and all(names) else ()


def _ome_calibration(xml: str) -> tuple[float | None, tuple[str, ...]]:
    images = xml2dict(xml)["OME"]["Image"]
    pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
    sides = [
        float(pixels[key]) * _MICROMETRES.get(pixels.get(f"{key}Unit", "um"), 0)
        for key in ("PhysicalSizeX", "PhysicalSizeY")
        if key in pixels
    ]
    channels = pixels.get("Channel", [])
    names = [str(c.get("Name", "")) for c in channels] if isinstance(channels, list) else []
    size = plausible(_mean_side(sides[0], sides[-1])) if sides else None
    return size, tuple(names) if all(names) else ()


def _inverted(per_unit: tuple[float, float], unit: str) -> float | None:
    density = _mean_side(*per_unit)
    return plausible(_MICROMETRES.get(unit, 0) / density) if density else None


def _mean_side(width: float, height: float) -> float:
    return width if width == height else math.sqrt(abs(width * height))
