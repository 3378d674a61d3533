"""The settings of superpixels, of density peaks, and of both together."""

from dataclasses import dataclass
from typing import Literal

from napari_pathseg.core.settings import ImageSettings, Settings, setting

DPC_KIND = "dpc"
PEAKS_KIND = "density peaks"
#: A region's value fits a byte.
MOST_CLUSTERS = 255
MOST_SUPERPIXELS = 200_000
_KERNELS = "by a Gaussian, by counting within the cut-off, or by the nearest neighbours' distances."


@dataclass(frozen=True, kw_only=True)
class PeakSettings(Settings):
    n_clusters: int | None = setting(
        None, "Clusters", "How many clusters to make.", limits=(1, 10**9), unset="auto"
    )
    kernel: Literal["gaussian", "cutoff", "knn"] = setting(
        "knn", "Kernel", f"How density is measured: {_KERNELS}"
    )
    cutoff: float | None = setting(
        None,
        "Cut-off",
        "The distance that the gaussian and cutoff kernels look over. Unset, entropy chooses it.",
        limits=(1e-100, 1e100),
        unset="auto",
    )


@dataclass(frozen=True, kw_only=True)
class SuperpixelSettings(ImageSettings):
    n_superpixels: int | None = setting(
        None,
        "Superpixels",
        "How many to make in a plane. More follow smaller structures. Unset, it is one for every "
        "150 pixels, from 300 to 4,000, and on a slide one for every 1,000.",
        limits=(1, MOST_SUPERPIXELS),
        unset="auto",
    )
    compactness: float = setting(
        10.0,
        "Compactness",
        "Higher makes superpixels more regular, and lower lets them follow faint edges.",
        limits=(1, 100),
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class DpcSettings(SuperpixelSettings):
    n_clusters: int | None = setting(
        None,
        "Clusters",
        "How many kinds of region to make. Unset, up to 30 are chosen.",
        limits=(1, MOST_CLUSTERS),
        unset="auto",
    )
    position_weight: float = setting(
        0.0,
        "Position",
        "How much position counts beside colour. At 0, like things far apart share a cluster.",
        limits=(0, 10),
        advanced=True,
    )
    texture_weight: float = setting(
        1.0, "Texture", "How much texture counts beside colour.", limits=(0, 10), advanced=True
    )
    kernel: Literal["gaussian", "cutoff", "knn"] = setting(
        "gaussian", "Kernel", f"How density is measured: {_KERNELS}", advanced=True
    )
    cutoff: float = setting(
        5.0,
        "Cut-off",
        "The difference in colour that the gaussian and cutoff kernels look over. Each picture's "
        "colours are scaled to lie about 40 from their mean.",
        limits=(1, 100),
        advanced=True,
    )
    merge_specks: bool = setting(
        True,
        "Merge specks",
        "Give a small region to its neighbour, unless it stands out clearly.",
        advanced=True,
    )
