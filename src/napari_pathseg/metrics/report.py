"""The scores of many images: by image, by case and overall, as CSV and as a web page."""

import base64
import functools
import io
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import PIL.Image
import PIL.ImageColor

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import make_folder, replacing
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.region import Region
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.core.types import Array, PathLike
from napari_pathseg.core.view import View
from napari_pathseg.io.exports import displayable, figure, write_table
from napari_pathseg.io.files import read_image
from napari_pathseg.metrics.error_map import LEGEND, shrunk

OUTPUTS = ("images.csv", "cases.csv", "summary.csv", "unpaired.csv", "report.html")
_KEYS = ["method", "image", "case", "class"]
_RESAMPLES = 2000
_THUMBNAIL_SIDE = 480


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `evaluate_folders` found.

    Attributes
    ----------
    images
        A row for each method, image and class.
    unpaired
        The files that were not scored, for want of a partner.
    failed
        What went wrong with each prediction whose image the command left out.
    """

    images: pd.DataFrame
    unpaired: tuple[Path, ...]
    kind: str
    unit: str
    settings: dict[str, Any]
    #: How each method's values were paired with the truth's.
    pairings: dict[str, str]
    #: A JPEG of the errors, by method and image.
    overlays: dict[tuple[str, str], bytes]
    failed: dict[Path, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.side_by_side.to_string()}\n{len(self.unpaired)} unpaired files"

    @property
    def metrics(self) -> list[str]:
        return [column for column in self.images if column not in _KEYS]

    @functools.cached_property
    def cases(self) -> pd.DataFrame:
        """The mean of each case's images."""
        groups = self.images.groupby(["method", "case", "class"], sort=False)
        return groups[self.metrics].mean().assign(images=groups.size()).reset_index()

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """The mean over images, with a 95% bootstrap interval that resamples whole cases.

        ``n`` counts the images on which the score is defined. An infinite score stays in the mean.
        """
        rows = []
        for (method, own), images in self.images.groupby(["method", "class"], sort=False):
            groups = images.groupby("case", sort=False)[self.metrics]
            sums, counts = groups.sum().astype(float), groups.count()
            rows += [
                (method, own, metric, *_mean_and_interval(sums[metric].to_numpy(), n.to_numpy()))
                for metric, n in counts.items()
                if n.any() or own not in ("macro", "micro")
            ]
        return pd.DataFrame(rows, columns=["method", "class", "metric", "mean", "low", "high", "n"])

    @property
    def side_by_side(self) -> pd.DataFrame:
        """`summary` as text, with a column for each method."""
        columns: dict[str, dict[tuple[Any, str], str]] = {}
        for method, own, metric, mean, low, high, _ in self.summary.itertuples(index=False):
            interval = "" if np.isnan(low) else f" ({figure(low)} to {figure(high)})"
            columns.setdefault(method, {})[own, metric] = figure(mean) + interval
        return pd.DataFrame(columns).fillna("").rename_axis(["class", "metric"])

    def write(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the tables as CSV, and a self-contained ``report.html``."""
        require_free(Path(folder), overwrite=overwrite)
        make_folder(Path(folder))
        *tables, page = (Path(folder) / name for name in OUTPUTS)
        problems = dict.fromkeys(self.unpaired, "It has no partner.") | self.failed
        unpaired = pd.DataFrame({"file": [*map(str, problems)], "problem": [*problems.values()]})
        for path, table in zip(
            tables, (self.images, self.cases, self.summary, unpaired), strict=True
        ):
            write_table(path, table)
        with replacing(page) as scratch:
            scratch.write_text(self._page(), encoding="utf-8")

    def _page(self) -> str:
        import jinja2

        loader = jinja2.FileSystemLoader(Path(__file__).parent)
        templates = jinja2.Environment(loader=loader, autoescape=True)
        templates.filters["figure"] = figure
        pictures: dict[str, dict[str, str]] = {}
        for (method, image), jpeg in self.overlays.items():
            pictures.setdefault(image, {})[method] = base64.b64encode(jpeg).decode()
        return templates.get_template("report.html").render(
            report=self,
            pictures=pictures,
            legend=LEGEND.values(),
            version=version("napari-pathseg"),
        )


def require_free(folder: Path, *, overwrite: bool) -> None:
    for name in () if overwrite else OUTPUTS:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists. Choose another folder, or ask to overwrite.")


def _mean_and_interval(sums: Array, counts: Array) -> tuple[float, float, float, int]:
    sums, counts = sums[counts > 0], counts[counts > 0]
    low = high = np.nan
    if len(counts) > 1:
        # The same seed gives every method the same resamples.
        random = np.random.default_rng(0)
        draws = (
            random.integers(len(counts), size=(100, len(counts))) for _ in range(_RESAMPLES // 100)
        )
        means = np.concatenate(
            [sums[each].sum(axis=1) / counts[each].sum(axis=1) for each in draws]
        )
        # Interpolating towards an infinite mean would give NaN.
        low, high = np.percentile(means, [2.5, 97.5], method="nearest")
    return sums.sum() / counts.sum() if len(counts) else np.nan, low, high, int(counts.sum())


def thumbnail(errors: Array | Tiled, picture: Path | None) -> bytes:
    """A small JPEG of the errors in the middle plane, over the picture or over black."""
    tiled = errors if isinstance(errors, Tiled) else Tiled.of(np.atleast_2d(errors))
    plane = tuple(length // 2 for length in tiled.stack)
    step = -(-max(tiled.size) // _THUMBNAIL_SIDE)
    grid = Grid.covering(Grid(tiled.size).window, step)
    palette = np.zeros((256, 4), np.uint8)
    for code, (_, colour) in LEGEND.items():
        palette[code] = (*PIL.ImageColor.getrgb(colour)[:3], 255)
    # Shrinking favours errors, so it only goes part of the way; averaging colours does the rest.
    codes = shrunk(tiled.plane(plane), max(step // 8, 1))
    colours = cv2.resize(palette[codes], grid.shape[::-1], interpolation=cv2.INTER_AREA)
    blended = colours[..., :3]
    if picture:
        image = read_image(picture)
        if image.shape != (*tiled.stack, *tiled.size):
            raise InputError(
                f"{picture.name} has shape {image.shape} but its labels have {tiled.shape}."
            )
        under = View(image, Region.of(None, image), step, image.intensity).read(plane, grid.window)
        # In grey, so that every colour in the thumbnail is a verdict.
        grey = displayable(under.mean(axis=-1, keepdims=True))
        blended = 0.8 * blended + 0.8 * grey * (255 - 0.8 * colours[..., 3:])
    buffer = io.BytesIO()
    PIL.Image.fromarray(blended.clip(0, 255).astype(np.uint8)).save(
        buffer, "JPEG", quality=88, subsampling=0
    )
    return buffer.getvalue()
