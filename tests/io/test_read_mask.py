import numpy as np
import pandas as pd
import PIL.Image
import pytest

import napari_pathseg as ps


def with_palette(indices, colours):
    picture = PIL.Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(colours)
    return picture


FORMS = {
    "palette.gif": lambda mask: with_palette(mask, [0, 0, 0, 255, 255, 255]),
    "white_first.gif": lambda mask: with_palette(~mask, [255, 255, 255, 0, 0, 0]),
    "nearly.gif": lambda mask: with_palette(~mask, [252, 254, 252, 4, 2, 4]),
    "nearly.png": lambda mask: with_palette(mask, [4, 2, 4, 252, 254, 252]).convert("RGB"),
    "one_bit.png": PIL.Image.fromarray,
    "one_bit.tif": PIL.Image.fromarray,
    "grey.png": lambda mask: PIL.Image.fromarray(mask * np.uint8(255)),
    "rgb.png": lambda mask: PIL.Image.fromarray(mask).convert("RGB"),
    "rgba.tif": lambda mask: PIL.Image.fromarray(mask).convert("RGBA"),
    "lossy.JPG": lambda mask: PIL.Image.fromarray(mask).convert("RGB"),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_mask_reads_the_same_however_it_was_saved(scene, tmp_path, name):
    mask = scene.truth == 2
    FORMS[name](mask).save(tmp_path / name)
    read = ps.read_mask(tmp_path / name)
    assert np.array_equal(read > 0, mask)
    assert len(np.unique(read)) == 2


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA"])
def test_coloured_strokes_keep_their_classes(scene, tmp_path, mode):
    picture = with_palette(scene.scribbles, [0, 0, 0, 255, 0, 0, 0, 255, 0])
    picture.convert(mode).save(tmp_path / "strokes.png")
    assert np.array_equal(ps.read_mask(tmp_path / "strokes.png"), scene.scribbles)


def test_a_jpeg_of_several_classes_is_refused(scene, tmp_path):
    PIL.Image.fromarray(scene.scribbles * 127).save(tmp_path / "strokes.jpg")
    with pytest.raises(ps.InputError, match="PNG or TIFF"):
        ps.read_mask(tmp_path / "strokes.jpg")


def test_drives_second_observer(data):
    index = pd.read_csv(data / "retina" / "index.csv")
    name = next(value for value in index.to_numpy().ravel() if "manual2" in str(value))
    mask = ps.read_mask(data / "retina" / name)
    assert mask.shape == (584, 565)
    assert 0.05 < (mask > 0).mean() < 0.15


@pytest.mark.parametrize(
    "colours",
    [
        [(255, 255, 255), (255, 0, 0), (0, 255, 0)],
        [(255, 255, 255, 0), (255, 0, 0, 255), (0, 255, 0, 255)],
        [(0, 0, 0, 0), (255, 255, 255, 255), (0, 0, 0, 255)],
    ],
)
def test_a_white_or_clear_background_is_unlabelled(scene, tmp_path, colours):
    PIL.Image.fromarray(np.uint8(colours)[scene.scribbles]).save(tmp_path / "strokes.png")
    assert np.array_equal(ps.read_mask(tmp_path / "strokes.png"), scene.scribbles)
