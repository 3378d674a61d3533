"""Damage that tifffile only logs, before it goes on with whatever part of the image is left."""

import math
import re
import struct
from typing import Any

from tifffile import TIFF, TiffFile

MOST_PLANES = 1_000_000
CUT_SHORT = "the file is cut short"
# Tags from here on are vendors' own, and some point nowhere in files that are whole.
_FIRST_PRIVATE_TAG = 32_768


def require_intact(tiff: TiffFile) -> None:
    """Raises `ValueError`. Call it before ``tiff.series``, which allocates what is claimed."""
    _require_all_pages(tiff)
    require_few_planes(_claimed_planes(tiff))
    page = tiff.pages.first
    if tiff.is_imagej and page.is_final:
        # Its planes follow one another, perhaps with no page of their own.
        count = min(_claimed_planes(tiff), int((tiff.imagej_metadata or {}).get("images", 1)))
        if page.dataoffsets[0] + count * page.nbytes // page.shaped[0] > tiff.filehandle.size:
            raise ValueError(CUT_SHORT)


def require_few_planes(count: int) -> None:
    if count > MOST_PLANES:
        raise ValueError(f"it claims {count:,} planes, and the limit is {MOST_PLANES:,}")


def _require_all_pages(tiff: TiffFile) -> None:
    """Each page has a list of tags and then points to the next page, or the last one to 0."""
    layout, offset, seen = tiff.tiff, tiff.pages.first.offset, set()
    while offset:
        if offset in seen:
            raise ValueError("its pages form a loop")
        seen.add(offset)
        (count,) = struct.unpack(layout.tagnoformat, _read(tiff, offset, layout.tagnosize))
        start, length = offset + layout.tagnosize, count * layout.tagsize
        _require_values(tiff, _read(tiff, start, length))
        onward = _read(tiff, start + length, layout.offsetsize)
        (offset,) = struct.unpack(layout.offsetformat, onward)


def _require_values(tiff: TiffFile, tags: bytes) -> None:
    """A value too long for its tag lies elsewhere in the file."""
    layout = tiff.tiff
    fields = layout.tagformat1 + layout.tagformat2[1:]
    for code, kind, count, value in struct.iter_unpack(fields, tags):
        length = count * struct.calcsize(TIFF.DATA_FORMATS.get(kind, "0B"))
        if code < _FIRST_PRIVATE_TAG and length > layout.offsetsize:
            (start,) = struct.unpack(layout.offsetformat, value)
            _read(tiff, start + length, 0)


def _read(tiff: TiffFile, start: int, length: int) -> bytes:
    if start + length > tiff.filehandle.size:
        raise ValueError(CUT_SHORT)
    tiff.filehandle.seek(start)
    return tiff.filehandle.read(length)


def _claimed_planes(tiff: TiffFile) -> int:
    if tiff.is_imagej:
        described: dict[str, Any] = tiff.imagej_metadata or {}
        return math.prod(int(described.get(key, 1)) for key in ("frames", "slices", "channels"))
    xml = tiff.ome_metadata or ""
    if "<!ENTITY" in xml:
        raise ValueError("its OME-XML defines entities")
    images = re.findall(r"<(?:\w+:)?Pixels\s[^<>]*", xml)
    sizes = [map(int, re.findall(r"\sSize[ZCT]=.(\d+)", image)) for image in images]
    return max(map(math.prod, sizes), default=1)
