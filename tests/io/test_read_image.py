import numpy as np
import PIL.Image
import pytest
import scenes
import tifffile

import napari_pathseg as ps


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "ä b.tif"])
def test_pictures_are_read_exactly(scene, tmp_path, name):
    PIL.Image.fromarray(scene.image).save(tmp_path / name)
    image = ps.read_image(tmp_path / name)
    assert (image.axes, image.pixel_size_um) == ("YXS", None)
    assert np.array_equal(image.levels[0], scene.image)


def test_an_upper_case_jpeg_is_read(scene, tmp_path):
    PIL.Image.fromarray(scene.image).save(tmp_path / "A.JPG", quality=95)
    assert np.abs(ps.read_image(tmp_path / "A.JPG").levels[0] - scene.image.astype(int)).mean() < 8


@pytest.mark.parametrize(
    "layout",
    [{"tile": (32, 48)}, {"rowsperstrip": 7, "compression": "lzw"}, {"byteorder": ">"}],
)
def test_any_window_of_a_tiff_is_right(tmp_path, layout):
    values = scenes.fluorescence(5).image
    planes = np.moveaxis(values, -1, 0)
    tifffile.imwrite(tmp_path / "a.ome.tif", planes, metadata={"axes": "CYX"}, **layout)
    image = ps.read_image(tmp_path / "a.ome.tif")
    assert image.axes == "YXC"
    assert np.array_equal(image.levels[0][20:70, 40:101], values[20:70, 40:101])


def test_a_tiff_of_three_planes_is_a_stack(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((3, 20, 30), np.uint8), photometric="minisblack")
    assert ps.read_image(tmp_path / "a.tif").stack == (3,)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("dpi", [72, 96, 300])
def test_a_print_resolution_is_no_calibration(scene, tmp_path, suffix, dpi):
    PIL.Image.fromarray(scene.image).save(tmp_path / f"a{suffix}", dpi=(dpi, dpi))
    assert ps.read_image(tmp_path / f"a{suffix}").pixel_size_um is None


@pytest.mark.parametrize(("per_cm", "expected"), [(40_000, 0.25), (0, None), (2_000_000, None)])
def test_resolution_tags(scene, tmp_path, per_cm, expected):
    tags = {"resolution": (per_cm, per_cm), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.tif", scene.image, **tags)
    assert ps.read_image(tmp_path / "a.tif").pixel_size_um == expected


def test_ome_xml_wins_over_the_tags(scene, tmp_path):
    sizes = {f"PhysicalSize{axis}": 500 for axis in "XY"}
    units = {f"PhysicalSize{axis}Unit": "nm" for axis in "XY"}
    tags = {"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.ome.tif", scene.image, metadata=sizes | units, **tags)
    assert ps.read_image(tmp_path / "a.ome.tif").pixel_size_um == 0.5


def test_a_tile_that_fails_to_decode_is_an_error(scene, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, scene.image, tile=(32, 32), compression="zlib")
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages[0].dataoffsets[5]
    with path.open("r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * 64)
    image = ps.read_image(path)
    with pytest.raises(ps.InputError, match=r"a\.tif could not be read"):
        np.asarray(image.levels[0])


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_truncated_file_is_an_error(scene, tmp_path, name):
    PIL.Image.fromarray(scene.image).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:5000])
    with pytest.raises(ps.InputError, match="could not be read"):
        np.asarray(ps.read_image(tmp_path / name).levels[0])


@pytest.mark.parametrize(
    ("name", "shape", "n_levels", "pixel_size_um"),
    [
        ("svs/CMU-1-Small-Region.svs", (2967, 2220, 3), 1, 0.499),
        ("svs/tcga-cr-7395-01a-01-ts1.svs", (3567, 4443, 3), 2, None),
        ("tiff/CMU-1-Small-Region.webp.tiff", (2967, 2220, 3), 1, None),
        ("ome_tiff/rand_uint16.ome.tiff", (512, 128, 3), 3, 0.29),
        ("ome_tiff/cells.ome.tif", (131, 93, 3), 1, 0.25),
        ("ome_tiff/cells-2c.ome.tif", (131, 93, 2), 1, 0.25),
        ("imagej/cells-gray16.tif", (131, 93), 1, 0.25),
    ],
)
def test_files_from_real_software(data, name, shape, n_levels, pixel_size_um):
    image = ps.read_image(data / "formats" / name)
    assert (image.levels[0].shape, len(image.levels)) == (shape, n_levels)
    assert image.pixel_size_um == pixel_size_um
    expected = tifffile.imread(data / "formats" / name, level=n_levels - 1)
    if expected.shape != image.levels[-1].shape:
        expected = np.moveaxis(expected, 0, -1)
    assert np.array_equal(image.levels[-1], expected)
