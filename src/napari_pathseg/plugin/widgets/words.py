"""What several widgets say, in the same words."""

#: Of a segmentation, by suffix.
EXPORTS = {
    ".csv": "Table as CSV…",
    ".geojson": "Outlines for QuPath…",
    ".ome.tif": "Labels as OME-TIFF…",
}


def resolution(step: float, pixel_size_um: float | None) -> str:
    """For a status line, how coarsely the image was read. Nothing if at full size."""
    if step <= 1:
        return ""
    size = f", to {step * pixel_size_um:.3g} µm a pixel" if pixel_size_um else ""
    return f", on the image shrunk {step:.3g} times{size}"
