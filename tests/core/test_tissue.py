import cv2
import glass
import numpy as np
import pytest

import napari_pathseg as ps


def holds(image, *places, **keywords):
    return ps.find_tissue(image, **keywords).contains(*np.array(places).T).tolist()


def test_glass_is_left_out_and_a_lumen_is_not():
    image, truth = glass.drawn()
    assert holds(image, glass.PINK, glass.LUMEN, glass.GLASS) == [True, True, False]
    mask = ps.find_tissue(image).mask
    assert mask[truth > 0].all()
    assert mask.mean() < (truth > 0).mean() + 0.02


def test_fat_and_mucin_stay_even_at_the_edge_of_the_tissue():
    image = glass.drawn().image
    for row in range(150, 330, 28):
        for column in range(900, 1050, 28):
            cv2.circle(image, (column, row), 16, (228, 205, 222), 1)
    image[500:700, 900:1050] -= np.uint8([16, 12, 2])
    assert holds(image, (234, 984), (600, 1000), (420, 1000)) == [True, True, False]


@pytest.mark.parametrize("padding", [0, 255])
def test_what_the_scanner_did_not_look_at_is_no_tissue(padding):
    image = glass.drawn().image
    image[:, 1050:] = padding
    assert holds(image, glass.PINK, (400, 1150), (400, 1000)) == [True, False, False]


def test_fluorescence_is_found_by_any_channel_however_dim():
    truth = glass.drawn().truth
    image = np.random.default_rng(0).normal(300, 10, (*truth.shape, 4))
    image[truth == 1, 0] += 20_000
    image[truth == 2, 3] += 150
    found = holds(image.astype(np.uint16), glass.PINK, glass.PURPLE, glass.GLASS, channel_axis=-1)
    assert found == [True, True, False]


def test_a_picture_without_glass_is_all_tissue(scene):
    assert ps.find_tissue(scene.image).mask.all()


def test_a_mask_of_other_proportions_is_refused(scene):
    with pytest.raises(ps.InputError, match="same proportions"):
        ps.dpc_segment(scene.image, tissue=np.ones((10, 60), bool))
