import dask.array as da
import numpy as np
import pytest

import napari_pathseg as ps
from napari_pathseg.core.region import Region
from napari_pathseg.core.view import View


def view_of(image, step=1.0, region=None):
    return View(image, Region.of(region, image), step, image.intensity)


def pixels(image, step=1.0):
    view = view_of(image, step)
    return view.read((), view.grid.window)


def test_four_fluorescence_channels_are_not_rgba():
    channels = np.random.default_rng(0).integers(0, 256, (30, 40, 4), dtype=np.uint8)
    with pytest.raises(ps.InputError, match=r"\(30, 40, 4\).*channel_axis"):
        ps.as_image(channels)
    assert pixels(ps.as_image(channels, channel_axis=-1)).shape == (30, 40, 4)


def test_an_empty_or_constant_dim_fourth_channel_is_not_alpha(scene):
    for value in (0, 7):
        with pytest.raises(ps.InputError, match="channel_axis"):
            ps.as_image(np.dstack([scene.image, np.full(scene.truth.shape, value, np.uint8)]))


def test_three_planes_are_not_rgb():
    planes = np.zeros((3, 30, 40), np.uint8)
    with pytest.raises(ps.InputError, match="channels or a stack"):
        ps.as_image(planes)
    image = ps.as_image(planes, axes="ZYX")
    assert (image.stack, image.n_channels) == ((3,), 1)


def test_axes_of_length_one_go_and_channels_move_last():
    image = ps.as_image(da.zeros((1, 5, 2, 30, 40)), axes="TCZYX")
    assert (image.axes, image.levels[0].shape) == ("ZYXC", (2, 30, 40, 5))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros(5), "rows and columns"),
        (np.zeros((0, 5)), "rows and columns"),
        (np.zeros((5, 5), complex), "real numbers"),
        (da.zeros((2_000_000, 5)), "1,000,000"),
        (7, "not an image"),
        ("nowhere.png", "does not exist"),
        ([np.zeros((4, 5)), np.zeros((5, 4))], r"\(4, 5\), \(5, 4\)"),
    ],
)
def test_what_is_not_an_image_is_refused(source, message):
    with pytest.raises(ps.InputError, match=message):
        ps.as_image(source)


def test_the_intensity_range_is_the_images_and_not_a_tiles():
    values = np.full((20, 40), 101, np.uint16)
    values[:, 20:] = 4001
    dim_tile = view_of(ps.as_image(values)).read((), (slice(0, 20), slice(0, 20)))
    assert dim_tile == pytest.approx(101 / 4095)


def test_a_dark_picture_in_16_bits_keeps_its_exposure(scene):
    dark = scene.image // 5
    assert np.array_equal(pixels(ps.as_image(dark * np.uint16(257))), pixels(ps.as_image(dark)))


@pytest.mark.parametrize("step", [0.5, 1.5, 2, 5.3])
def test_resampling_keeps_positions_and_windows_agree(step):
    rows, columns = np.indices((90, 130))
    view = view_of(ps.as_image((rows + 2 * columns).astype(np.float32) / 400), step)
    whole = view.read((), view.grid.window)[..., 0]
    assert whole[7, 9] * 400 == pytest.approx(
        view.grid.to_pixels(np.array([7, 9])) @ (1, 2), abs=0.2
    )
    window = slice(5, 12), slice(8, 20)
    assert view.read((), window)[..., 0] == pytest.approx(whole[window], abs=1e-4)


def test_the_coarsest_sufficient_level_is_read():
    levels = tuple(np.full((64 >> n, 96 >> n), 50 * n, np.uint8) for n in range(3))
    image = ps.Image(levels, "YX")
    assert [round(pixels(image, step).mean() * 255) for step in (1, 3, 4, 8)] == [0, 50, 100, 100]
