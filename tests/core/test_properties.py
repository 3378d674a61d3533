"""What holds for any image, any saved tree and any labels."""

import json

import dask.array as da
import numpy as np
import pandas as pd
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from seeded import seeded

import napari_pathseg as ps
from napari_pathseg.core import container
from napari_pathseg.core.tiling import Tiled
from napari_pathseg.io.geojson import LABEL_VALUE, Annotation

SIDES = st.integers(1, 9)
FORMS = [
    lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
    lambda rgb: rgb * np.uint16(257),
    lambda rgb: rgb * np.uint16(16),
    lambda rgb: np.rint(rgb * (4095 / 255)).astype(np.uint16),
    lambda rgb: (rgb * np.uint16(257)).astype(">u2"),
    lambda rgb: rgb / 255,
    lambda rgb: rgb.astype(np.float32),
    lambda rgb: da.from_array(rgb, 2),
]


@seeded(60)
@given(st.permutations("TZCYX"), st.tuples(*[st.integers(1, 4)] * 5), st.booleans())
def test_any_order_of_axes_holds_the_same_pixels(letters, shape, is_lazy):
    axes, values = "".join(letters), np.arange(np.prod(shape)).reshape(shape)
    image = ps.as_image(da.from_array(values, 2) if is_lazy else values, axes=axes)
    stack = [letter for letter in axes if letter in "TZ"]
    expected = values.transpose([axes.index(letter) for letter in (*stack, *"YXC")])
    assert image.stack == tuple(length for length in expected.shape[:2] if length > 1)
    planes = [image.read(plane, (slice(None),) * 2) for plane in np.ndindex(image.stack)]
    assert np.array_equal(planes, expected.reshape(-1, *expected.shape[2:]))


@seeded(100)
@given(st.tuples(SIDES, SIDES), st.integers(0, 999), st.integers(130, 255), st.sampled_from(FORMS))
def test_any_picture_comes_back_from_any_form(size, seed, brightest, form):
    """A few dark values would fit several bit depths, so one is odd and in the upper half."""
    rgb = np.random.default_rng(seed).integers(0, brightest, (*size, 3), np.uint8)
    rgb[0, 0] = brightest, 77, 2
    image = ps.as_image(form(rgb))
    assert np.array_equal(image.intensity.as_bytes(image.read((), (slice(None),) * 2)), rgb)


NUMBERS = npst.boolean_dtypes() | npst.integer_dtypes() | npst.floating_dtypes()
KEYS = st.text().filter(lambda key: not key.startswith("$"))  # The format's own start so.
TREES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text())
    | npst.arrays(NUMBERS, npst.array_shapes(min_dims=0, min_side=0, max_side=4)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


def through_a_file(folder, tree):
    container.write(folder / "a.pathseg", "any", tree)
    return container.read(folder / "a.pathseg", {"any": lambda tree, file: tree})


@seeded(50)
@given(TREES)
def test_any_tree_is_saved_exactly(tmp_path, tree):
    np.testing.assert_equal(through_a_file(tmp_path, tree), tree)


@seeded(15)
@given(npst.arrays(NUMBERS, npst.array_shapes(min_dims=2, max_dims=3, max_side=5)), SIDES)
def test_any_tiling_is_saved_exactly(tmp_path, values, side):
    whole = Tiled.of(values)
    tiled = Tiled(whole.read, whole.size, whole.dtype, whole.stack, side=side + 1)
    np.testing.assert_array_equal(through_a_file(tmp_path, tiled), values)


@seeded(15)
@given(st.lists(st.tuples(st.text(), st.floats(), st.integers(-9, 9)), min_size=1, max_size=4))
def test_any_table_is_saved_exactly(tmp_path, rows):
    table = pd.DataFrame(rows, columns=["name", "µm", "count"])
    pd.testing.assert_frame_equal(through_a_file(tmp_path, table), table, check_exact=True)


@st.composite
def label_arrays(draw):
    dtype = draw(npst.integer_dtypes(endianness="=") | npst.unsigned_integer_dtypes(endianness="="))
    values = [0, *draw(st.lists(npst.from_dtype(dtype), min_size=1, max_size=3))]
    shape = st.tuples(SIDES, SIDES)
    return draw(npst.arrays(dtype, shape, elements=st.sampled_from(values), fill=st.nothing()))


@seeded(80)
@given(label_arrays(), st.text())
def test_any_labels_come_back_from_geojson(tmp_path, labels, name):
    names = dict.fromkeys(labels.ravel().tolist(), name)
    ps.Annotations.from_labels(labels, names).save(tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert all(shapely.geometry.shape(feature["geometry"]).is_valid for feature in features)
    read = ps.read_annotations(tmp_path / "a.geojson")
    assert read.to_labels(labels.shape).tolist() == labels.tolist()
    assert set(read.classes) <= {name}


# Eighths, which the shift by half a pixel keeps exact.
PLACES = st.lists(st.tuples(*[st.integers(-999, 8 * 10**6).map(lambda n: n / 8)] * 2), min_size=1)
ITEMS = st.builds(
    Annotation,
    PLACES.map(shapely.MultiPoint) | PLACES.map(lambda each: shapely.MultiPoint(each).convex_hull),
    st.text(),
    st.text(),
    st.binary(min_size=3, max_size=3).map(lambda colour: f"#{colour.hex()}"),
    st.none() | st.integers(1, 2**32),
    st.dictionaries(st.text().filter(LABEL_VALUE.__ne__), st.floats(-1e300, 1e300), max_size=3),
)


@seeded(40)
@given(st.lists(ITEMS, max_size=3))
def test_any_annotations_come_back_from_geojson(tmp_path, items):
    ps.Annotations(tuple(items)).save(tmp_path / "a.geojson")
    assert list(map(vars, ps.read_annotations(tmp_path / "a.geojson").items)) == [*map(vars, items)]
