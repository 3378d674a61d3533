"""Reading a region of a slide, beside OpenSlide and tiffslide."""

from pathlib import Path

import numpy as np
import openslide
import pandas as pd

import napari_pathseg as ps
from benchmarks.measure import seconds


def speed(data: Path) -> pd.DataFrame:
    """From a slide that is open, but has none of its tiles cached. No region starts on a tile."""
    import tiffslide

    file = data / "formats" / "svs" / "CMU-1-Small-Region.svs"
    level, other = ps.read_image(file).levels[0], tiffslide.TiffSlide(file)
    slide = openslide.OpenSlide(file)
    slide.set_cache(openslide.OpenSlideCache(0))
    rows = {}
    for side in (256, 2048):
        window, region = np.s_[500 : 500 + side, 100 : 100 + side], ((100, 500), 0, (side, side))
        readers = {
            "napari-pathseg": lambda window=window: np.asarray(level[window]),
            "OpenSlide": lambda region=region: np.asarray(slide.read_region(*region))[..., :3],
            "tiffslide": lambda region=region: other.read_region(*region, as_array=True),
        }
        own, *peers = (read() for read in readers.values())
        assert all(np.abs(own.astype(int) - each).mean() < 1 for each in peers)
        row = {name: seconds(read, 15) for name, read in readers.items()}
        rows[side] = row | {
            f"{peer} ratio": row[peer] / row["napari-pathseg"] for peer in [*row][1:]
        }
    return pd.DataFrame(rows).T
