import functools
import http.server
import pickle
import struct
import threading

import cloudpickle
import dask.array as da
import numpy as np
import openslide
import PIL.Image
import pooch
import pytest
import tifffile

import napari_pathseg as ps
from napari_pathseg.io import downloads, scanners, tiff
from napari_pathseg.io.label_tiff import write_labels

VALUES = np.random.default_rng(0).integers(256, size=(300, 2200, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    "layout",
    [{}, {"tile": (64, 64)}, {"compression": "zlib", "rowsperstrip": 16}, {"planarconfig": 2}],
    ids=["plain", "tiled", "strips", "planar"],
)
def test_any_slice_is_right_in_another_process_too(tmp_path, layout):
    stored = np.moveaxis(VALUES, -1, 0) if "planarconfig" in layout else VALUES
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **layout)
    level = pickle.loads(cloudpickle.dumps(ps.read_image(tmp_path / "a.tif").levels[0]))
    for key in (
        np.s_[:],
        np.s_[7, 2000:],
        np.s_[::-7, 5::900, 1],
        np.s_[9:9],
        np.s_[[4, 2], -1, 0],
        np.s_[None, 3:9, 2040:2060],
    ):
        np.testing.assert_array_equal(level[key], VALUES[key])


def test_opening_decodes_nothing_and_a_slice_only_its_own_tiles(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", VALUES, tile=(64, 64), compression="zlib")
    pasted = []
    monkeypatch.setattr(tiff, "paste", lambda *arguments: pasted.append(arguments))
    level = ps.read_image(tmp_path / "a.tif").levels[0]
    assert not pasted
    level[60:70, 10:20].compute()
    assert len(pasted) == 2


def test_a_qptiff_names_its_markers(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as writer:
        for names in ("<Name>DAPI</Name>", "<Name>Cy5</Name><Biomarker>CD8</Biomarker>"):
            root = "PerkinElmer-QPI-ImageDescription"
            writer.write(
                VALUES[:64, :80, 0],
                software="PerkinElmer-QPI",
                description=f"<{root}>{names}</{root}>",
                resolution=(20_000, 20_000),
                resolutionunit="centimeter",
                metadata=None,
            )
    image = ps.read_image(tmp_path / "a.qptiff")
    assert (image.axes, image.channel_names, image.pixel_size_um) == ("YXC", ("DAPI", "CD8"), 0.5)


@pytest.mark.parametrize(
    ("layout", "claims"),
    [
        ({"tile": (64, 64)}, {"ImageWidth": 900_000, "ImageLength": 900_000}),
        ({"tile": (64, 64)}, {"TileWidth": 2**20, "TileLength": 2**20}),
        ({"rowsperstrip": 300}, {"ImageWidth": 2**31}),
        (
            {"rowsperstrip": 300},
            dict.fromkeys(["ImageWidth", "ImageLength", "RowsPerStrip"], 10**5),
        ),
    ],
)
def test_a_header_that_claims_an_absurd_size_is_refused_on_opening(tmp_path, layout, claims):
    file = tmp_path / "a.tif"
    tifffile.imwrite(file, VALUES, compression="zlib", metadata=None, **layout)
    with tifffile.TiffFile(file) as opened:
        places = {opened.pages[0].tags[name].valueoffset: size for name, size in claims.items()}
    with file.open("r+b") as stream:
        for place, size in places.items():
            stream.seek(place)
            stream.write(struct.pack("<I", size))
    with pytest.raises(ps.InputError, match="pixels"):
        ps.read_image(file)


@pytest.mark.parametrize(("samples", "blank"), [((3,), 255), ((), 0)])
def test_a_tile_that_was_never_scanned_is_glass_or_darkness(tmp_path, samples, blank):
    tiles = iter([np.full((16, 16, *samples), 7, np.uint8), None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32, *samples), dtype="u1", tile=(16, 16))
    values = np.asarray(ps.read_image(tmp_path / "a.tif").levels[0])
    assert (values[:, :16] == 7).all()
    assert (values[:, 16:] == blank).all()


@pytest.mark.parametrize(
    ("values", "bits", "expected"),
    [(np.uint8([[0, 15]]), 4, [[15, 0]]), (np.float32([[0, 0.75]]), 32, [[1, 0.25]])],
)
def test_where_zero_is_white_any_depth_is_inverted(tmp_path, values, bits, expected):
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="miniswhite", bitspersample=bits)
    assert np.asarray(ps.read_image(tmp_path / "a.tif").levels[0]).tolist() == expected


@pytest.mark.parametrize("colours", ["CIELAB", "YCBCR"])
def test_colours_that_nothing_converts_are_not_taken_for_rgb(tmp_path, colours):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8, 3), np.uint8), photometric=colours)
    with pytest.raises(ps.InputError, match=f"{colours} colours"):
        ps.read_image(tmp_path / "a.tif")


def test_a_slide_that_is_cut_short_is_refused_on_opening(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VALUES, tile=(64, 64))
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-20_000])
    with pytest.raises(ps.InputError, match="cut short"):
        ps.read_image(tmp_path / "a.tif")


def test_only_the_scanned_part_is_read_and_its_gaps_are_background(tmp_path, monkeypatch):
    picture = np.dstack([VALUES, np.full(VALUES.shape[:2], 255, np.uint8)])
    picture[50:60] = 0
    slide = openslide.ImageSlide(PIL.Image.fromarray(picture))
    bounds = {"bounds-x": 100, "bounds-y": 40, "bounds-width": 90, "bounds-height": 70}
    about = {f"openslide.{k}": str(v) for k, v in (bounds | {"mpp-x": 0.2, "mpp-y": 0.2}).items()}
    monkeypatch.setattr(type(slide), "properties", about)
    monkeypatch.setattr(scanners, "_opened", lambda file: slide)
    (tmp_path / "a.mrxs").touch()
    image, expected = ps.read_image(tmp_path / "a.mrxs"), VALUES[40:110, 100:190].copy()
    expected[10:20] = 255
    np.testing.assert_array_equal(image.levels[0], expected)
    assert image.pixel_size_um == 0.2


def test_a_scanners_file_that_is_no_slide_is_refused(tmp_path):
    (tmp_path / "a.ndpi").write_text("no slide")
    with pytest.raises(ps.InputError, match=r"a\.ndpi could not be read"):
        ps.read_image(tmp_path / "a.ndpi")


def test_openslides_pyramid_is_the_same_as_tifffiles(data):
    file = data / "formats" / "pyramidal_tiff" / "yb10kx5k.zstd.tiff"
    scanned, own = scanners.read_scan(file), ps.read_image(file)
    assert scanned.pixel_size_um is None
    for first, second in zip(scanned.levels[:4], own.levels, strict=False):
        np.testing.assert_array_equal(first[300:600, 500:1200], second[300:600, 500:1200])


def test_every_public_file_opens_with_openslides_colours(data):
    folders = ("dicom", "imagej", "ome_tiff", "pyramidal_tiff", "svs", "tiff")
    compared = 0
    for file in (each for name in folders for each in (data / "formats" / name).rglob("*.*")):
        corner = np.asarray(ps.read_image(file).levels[0][:1200, :1200])
        if file.parent.name not in ("tiff", "ome_tiff") and openslide.OpenSlide.detect_format(file):
            expected = openslide.OpenSlide(file).read_region((0, 0), 0, corner.shape[1::-1])
            assert np.abs(np.asarray(expected, int)[..., :3] - corner).mean() < 1, file
            compared += 1
    assert compared == 8


@pytest.mark.parametrize(
    ("shape", "count"), [((30, 40), 1), ((2, 70, 8300), 3), ((2, 1, 3, 9, 9), 1)]
)
def test_labels_become_a_pyramid_and_are_computed_once(tmp_path, shape, count):
    labels, seen = np.random.default_rng(0).integers(70_000, size=shape, dtype=np.int32), []
    lazy = da.from_array(labels, chunks=(*[1] * (len(shape) - 2), -1, -1))
    lazy = lazy.map_blocks(lambda each: seen.append(each.size) or each, meta=lazy._meta)
    write_labels(tmp_path / "a.ome.tif", lazy, 0.25)
    image = ps.read_image(tmp_path / "a.ome.tif")
    assert (len(image.levels), image.pixel_size_um, sum(seen)) == (count, 0.25, labels.size)
    for number, level in enumerate(image.levels):
        np.testing.assert_array_equal(level, labels[..., :: 4**number, :: 4**number].squeeze())


def test_wide_labels_are_narrowed_or_refused(tmp_path):
    write_labels(tmp_path / "a.tif", np.array([[0, 2**32 - 1]] * 2), None)
    assert tifffile.imread(tmp_path / "a.tif").max() == 2**32 - 1
    with pytest.raises(ps.InputError, match="32 bits"):
        write_labels(tmp_path / "a.tif", np.array([[0, 2**32]] * 2), None)


def test_a_sample_is_checked_kept_and_needs_the_network_once(tmp_path, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("a.png", "b.png"):
        PIL.Image.fromarray(VALUES[:20, :20]).save(tmp_path / name)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        folder, digest = (
            f"http://127.0.0.1:{server.server_port}",
            pooch.file_hash(tmp_path / "a.png"),
        )
        sample = downloads.Download(f"{folder}/a.png", digest)
        assert sample.fetch().read_bytes() == (tmp_path / "a.png").read_bytes()
        with pytest.raises(ps.InputError, match="not the sample"):
            downloads.Download(f"{folder}/b.png", "0" * 64).fetch()
        server.shutdown()
    assert [each.name for each in (tmp_path / "cache").iterdir()] == [sample.fetch().name]
    with pytest.raises(ps.InputError, match="offline"):
        downloads.Download(f"{folder}/b.png", digest).fetch()


def test_the_samples_hashes_are_those_of_the_public_files(data):
    for sample, folder in ((downloads.SLIDE, "formats/svs"), (downloads.MITOSES, "mitosis/fields")):
        assert pooch.file_hash(data / folder / sample.address.rsplit("/", 1)[1]) == sample.sha256
