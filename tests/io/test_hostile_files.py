"""Files that are cut short or claim absurd sizes, opened by a process with little memory."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

import napari_pathseg as ps

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's RLIMIT_DATA")

PICTURE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
SAVED = Path(__file__).parents[1] / "saved" / "v1.vessels.pathseg"
ENTITIES = (
    '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "laughs">'
    + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    + "]>"
)
# The cap is 256 MiB above what the libraries take, which depends on the number of processors.
OPENER = """
import json, pathlib, re, resource, sys
import dask.array, numpy as np, napari_pathseg as ps

def opened(file):
    if file.suffix in (".pathseg", ".safetensors"):
        return ps.load(file)
    if file.suffix in (".csv", ".geojson", ".xml"):
        return ps.read_annotations(file)
    return np.asarray(ps.read_image(file).levels[0])

folder, said = pathlib.Path(sys.argv[1]), {}
for file in folder.glob("sound*"):
    opened(file)
used = int(re.search(r"VmData:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
resource.setrlimit(resource.RLIMIT_DATA, (1024 * used + 2**28,) * 2)
for file in folder.iterdir():
    try:
        opened(file)
        said[file.name] = "opened"
    except Exception as error:
        said[file.name] = f"{type(error).__name__}: {error}"
print(json.dumps(said))
"""


def tiff(to, values=PICTURE, **layout):
    tifffile.imwrite(to, values, **{"metadata": None} | layout)
    return to


def halved(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def patched(file, place, content):
    with file.open("r+b") as stream:
        stream.seek(place)
        stream.write(content)


def claiming(file, **tags):
    with tifffile.TiffFile(file, mode="r+b") as opened:
        for name, value in tags.items():
            opened.pages[0].tags[name].overwrite(value)


def with_tile(file, change):
    with tifffile.TiffFile(file) as opened:
        start, length = opened.pages[0].dataoffsets[1], opened.pages[0].databytecounts[1]
    patched(file, start, change(file.read_bytes()[start : start + length]))


def looped(file):
    with tifffile.TiffFile(file) as opened:
        place, target = opened.pages.next_page_offset, opened.pages[110].offset
    patched(file, place, struct.pack("<I", target))


def ome(planes, start=""):
    sizes = f'SizeX="96" SizeY="64" SizeZ="{planes}" SizeC="1" SizeT="1"'
    pixels = f'<Pixels DimensionOrder="XYZCT" Type="uint8" {sizes}><TiffData/></Pixels>'
    return f'{start}<OME><Image Name="{"&e10;" if start else ""}">{pixels}</Image></OME>'


def png(side):
    content = imagecodecs.png_encode(PICTURE)
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def resized_jpeg(content, side):
    place = content.index(b"\xff\xc0") + 5
    return content[:place] + struct.pack(">HH", side, side) + content[place + 4 :]


def saved(to, **claims):
    with zipfile.ZipFile(SAVED) as source, zipfile.ZipFile(to, "w") as archive:
        for name in source.namelist():
            content = source.read(name)
            is_array = name == "0/zarr.json"
            archive.writestr(
                name, json.dumps(json.loads(content) | claims) if is_array else content
            )


def chunk(*shape):
    return {
        "shape": shape,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shape}},
    }


def zip_bomb(to):
    archive = zipfile.ZipFile(to, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("zarr.json", "w") as member:
        member.writelines([b" " * 2**20] * 280)


def hollow(to, size):
    """It takes no room on the disk."""
    with to.open("wb") as stream:
        stream.truncate(size)


def tensors(header):
    return struct.pack("<Q", len(text := json.dumps(header).encode())) + text


JPEG = imagecodecs.jpeg8_encode(PICTURE)
TILED = {"tile": (32, 32), "compression": "jpeg"}
SVS = TILED | {"description": "Aperio Image Library|MPP = 0.25"}
GREY = PICTURE[..., 0]
WEIGHTS = ps.VesselModel.bundled_file().read_bytes()
#: Each file's content or the function that writes it, and what its refusal must say.
FILES = {
    "cut.svs": (lambda to: halved(tiff(to, **SVS)), "cut short"),
    "cut stack.tif": (lambda to: halved(tiff(to, np.stack([GREY] * 6))), "cut short"),
    "zeroed tile.svs": (
        lambda to: with_tile(tiff(to, **SVS), lambda tile: tile[:-200] + bytes(200)),
        "lost its end",
    ),
    "vast tile.svs": (
        lambda to: with_tile(tiff(to, **SVS), lambda tile: resized_jpeg(tile, 60_000)),
        "more memory",
    ),
    "bad tile.tif": (
        lambda to: with_tile(tiff(to, tile=(32, 32), compression="zlib"), lambda tile: tile[::-1]),
        "could not be read",
    ),
    "wide.svs": (lambda to: claiming(tiff(to, **SVS), ImageWidth=2**31), "1,000,000 pixels"),
    "large.svs": (lambda to: claiming(tiff(to, **SVS), ImageWidth=900_000), "lacks tiles"),
    "large raw.tif": (lambda to: claiming(tiff(to), ImageWidth=900_000), "pixels"),
    "planes.ome.tif": (lambda to: tiff(to, GREY, description=ome(10**10)), "planes"),
    "entities.ome.tif": (lambda to: tiff(to, GREY, description=ome(1, ENTITIES)), "entities"),
    "imagej.tif": (
        lambda to: tiff(to, GREY, description="ImageJ=1.54\nimages=2000000000\nslices=2000000000"),
        "planes",
    ),
    "shaped.tif": (
        lambda to: tiff(to, GREY, description='{"shape": [2000000000, 64, 96], "truncated": true}'),
        "planes",
    ),
    "loop.tif": (lambda to: looped(tiff(to, np.zeros((120, 5, 5), np.uint8))), "loop"),
    "cut.png": (imagecodecs.png_encode(PICTURE)[:9000], "truncated"),
    "large.png": (png(9000), "more memory"),
    "vast.png": (png(10**6), "exceeds limit"),
    "cut.jpg": (JPEG[: len(JPEG) // 2], "truncated"),
    "large.jpg": (resized_jpeg(JPEG, 9000), "too short"),
    "vast.jpg": (resized_jpeg(JPEG, 65_000), "exceeds limit"),
    "bomb.ppm.gz": (lambda to: to.write_bytes(gzip.compress(bytes(2**23)) * 200), "more memory"),
    "cut.geojson": (b'{"type": "Point", "coordinates": [1, ', "not valid GeoJSON"),
    "deep.geojson": (b"[" * 10**6, "not valid GeoJSON"),
    "far.geojson": (b'{"type": "Point", "coordinates": [1, 1e300]}', "10,000,000 pixels"),
    "large.geojson": (lambda to: hollow(to, 2**30), "more memory"),
    "vast.geojson": (lambda to: hollow(to, 2**32), "2 GiB"),
    "cut.xml": (b"<Annotations><Annotation>", "not valid"),
    "entities.xml": (f"{ENTITIES}<Annotations>&e10;</Annotations>".encode(), "entities"),
    "vast.xml": (lambda to: hollow(to, 2**30), "512 MiB"),
    "cut.csv": (b"x,y\n1,2\n3,", "not all numbers"),
    "far.csv": (b"x,y\n1,1e300", "10,000,000 pixels"),
    "large.csv": (lambda to: hollow(to, 2**28), "more memory"),
    "vast.csv": (lambda to: hollow(to, 2**30), "256 MiB"),
    "cut.pathseg": (SAVED.read_bytes()[:9000], "damaged"),
    "many chunks.pathseg": (lambda to: saved(to, shape=[10**9] * 3), "missing"),
    "vast chunk.pathseg": (lambda to: saved(to, **chunk(10**6, 10**6)), "absurd size"),
    "other chunk.pathseg": (lambda to: saved(to, **chunk(90, 90)), "missing"),
    "large chunk.pathseg": (lambda to: saved(to, **chunk(5000, 5000, 3)), "damaged"),
    "lazy chunk.pathseg": (lambda to: saved(to, **chunk(30_000, 30_000, 3)), "more memory"),
    "bomb.pathseg": (zip_bomb, "absurd size"),
    "cut.safetensors": (WEIGHTS[:-1000], "damaged"),
    "vast header.safetensors": (struct.pack("<Q", 2**60) + b"{}", "damaged"),
    "vast.safetensors": (
        tensors({"a": {"dtype": "F32", "shape": [2**40], "data_offsets": [0, 2**42]}}),
        "damaged",
    ),
}
SOUND = {
    "sound.svs": lambda to: tiff(to, **SVS),
    "sound.ppm.gz": gzip.compress(b"P5 2 1 255 ab"),
    "sound.csv": b"x,y\n1,2",
    "sound.pathseg": saved,
    "sound.safetensors": WEIGHTS,
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    for name, content in (SOUND | {name: each for name, (each, _) in FILES.items()}).items():
        content(folder / name) if callable(content) else (folder / name).write_bytes(content)
    return json.loads(subprocess.check_output([sys.executable, "-c", OPENER, folder], timeout=300))


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_with_the_cause(said, name):
    assert said[name].startswith("InputError: ")
    assert FILES[name][1] in said[name]


def test_sound_files_open_under_the_same_cap(said):
    assert {said[name] for name in SOUND} == {"opened"}
