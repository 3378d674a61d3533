"""The samples that are fetched on request, once."""

from dataclasses import dataclass
from pathlib import Path

from napari_pathseg.core.errors import InputError


@dataclass(frozen=True)
class Download:
    address: str
    sha256: str

    def fetch(self) -> Path:
        """From the user's cache, if it is there and whole."""
        import pooch

        name, cache = self.address.rsplit("/", 1)[1], pooch.os_cache("napari-pathseg")
        downloader = pooch.HTTPDownloader(timeout=20)
        try:
            return Path(pooch.retrieve(self.address, self.sha256, name, cache, None, downloader))
        except ValueError as error:
            raise InputError(
                f"What {self.address} sent is not the sample, and was thrown away. Try again later."
            ) from error
        except OSError as error:
            raise InputError(
                f"Could not download {name} from {self.address}. You may be offline: connect, and "
                f"try again. ({type(error).__name__})"
            ) from error


SLIDE = Download(
    "https://openslide.cs.cmu.edu/download/openslide-testdata/Aperio/CMU-1-Small-Region.svs",
    "ed92d5a9f2e86df67640d6f92ce3e231419ce127131697fbbce42ad5e002c8a7",
)
MITOSES = Download(
    "https://raw.githubusercontent.com/hk2333333/yolov5_mitosis/"
    "431c54154ffcbe558ce7d2074c8136b41e2dbdb9/VOCdevkit/VOC2007/JPEGImages/H05_04Cc.jpg",
    "b26e46b51b7bb18152ec7cac7e6174ca8f91e2896c32dc7b85066efe32ba6759",
)
#: The picture does not record it.
MITOSES_PIXEL_UM = 0.227
