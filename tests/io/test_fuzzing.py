"""A damaged file gives `InputError`, or something that can be used."""

import copy
import io
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from seeded import seeded

import napari_pathseg as ps

SAVED = Path(__file__).parents[1] / "saved"
RING = [[2, 1], [7, 1], [7, 5], [2, 1]]
DESCRIBED = {
    "name": "a",
    "classification": {"names": ["Tumor", "Positive"], "color": [200, 0, 0]},
    "measurements": {"Label value": 3, "Area": 1.5},
}
GEOJSON = [
    {
        "type": "Feature",
        "geometry": {"type": "MultiPolygon", "coordinates": [[RING]]},
        "properties": DESCRIBED,
    },
    {
        "type": "Feature",
        "geometry": {"type": "MultiPoint", "coordinates": RING},
        "properties": {"colorRGB": -9, "measurements": [{"name": "a", "value": 1}]},
    },
    {"type": "GeometryCollection", "geometries": [{"type": "LineString", "coordinates": RING}]},
    {"type": "Point", "coordinates": [1, 2]},
]
MIDOG = {
    "images": [{"id": 1, "file_name": "001.tiff"}],
    "categories": [{"id": 1, "name": "mitotic figure"}],
    "annotations": [{"bbox": [1, 2, 5, 6], "category_id": 1, "image_id": 1}],
}
VERTICES = "".join(f'<Vertex Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(RING))
TEXTS = {
    "titled.csv": 'image;x;y;class\na.png;1,5;2;"Mitosis"\na.png;30;4;b\n',
    "a_mitosis.csv": "1,2,0.8\n30,4,1\n",
    "pixels.csv": "1,2,2,2,3,2\n",
    "asap.xml": '<?xml version="1.0" encoding="utf-8"?><ASAP_Annotations><Annotation Type="Spline" '
    f'PartOfGroup="a" Color="#F4FA58">{VERTICES.replace("Vertex", "Coordinate")}</Annotation>'
    "</ASAP_Annotations>",
    "aperio.xml": f'<Annotations><Annotation LineColor="255"><Region Type="2">{VERTICES}</Region>'
    f'<Region Type="0" NegativeROA="1">{VERTICES}</Region></Annotation></Annotations>',
}
WORDS = st.text(max_size=3) | st.sampled_from(
    [*'",;\t\n#<&', "nan", "inf", "1e308", "-1", "0", "2", "5", "9" * 30, "1.250", "x", "utf-32"]
)
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), WORDS, st.just(10**400)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def places(tree):
    """Every container in a JSON value, with each of its keys."""
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def altered(data, tree):
    tree = copy.deepcopy(tree)
    parent, key = data.draw(st.sampled_from(list(places(tree))))
    if data.draw(st.integers(0, 4)):
        parent[key] = data.draw(VALUES)
    else:
        del parent[key]
    return json.dumps(tree)


def assert_refused_or_usable(file):
    try:
        read = ps.read_annotations(file)
    except ps.InputError as error:
        assert file.name in str(error)  # noqa: PT017
        return
    assert shapely.is_valid(read.shapes).all()
    assert np.isfinite(read.points).all()
    assert len(read.point_classes) == len(read.points)
    read.save(file.with_name("again.geojson"))
    again = ps.read_annotations(file.with_name("again.geojson"))
    assert again.to_labels((9, 9)).tolist() == read.to_labels((9, 9)).tolist()


@pytest.mark.parametrize("tree", [GEOJSON, MIDOG], ids=["geojson", "midog"])
@seeded(120)
@given(st.data())
def test_json(tmp_path, tree, data):
    (tmp_path / "a.json").write_text(altered(data, tree), "utf-8")
    assert_refused_or_usable(tmp_path / "a.json")


@pytest.mark.parametrize("name", TEXTS)
@seeded(60)
@given(st.data())
def test_text(tmp_path, name, data):
    words = re.findall(r"[\w.#-]+|\W", TEXTS[name])
    # In XML, a change outside the quotes nearly always stops at the parser.
    free = [at for at in range(len(words)) if "csv" in name or words[at - 1] == '"' != words[at]]
    for at in data.draw(st.lists(st.sampled_from(free), min_size=1, max_size=3)):
        words[at] = data.draw(WORDS)
    (tmp_path / name).write_text("".join(words), "utf-8")
    assert_refused_or_usable(tmp_path / name)


PICTURE = np.random.default_rng(0).integers(0, 256, (2, 20, 30, 3), np.uint8)
WRITERS = {
    "raw.tif": lambda to: tifffile.imwrite(to, PICTURE, metadata=None),
    "tiled.tif": lambda to: tifffile.imwrite(to, PICTURE, tile=(16, 16), compression="jpeg"),
    "strips.ome.tif": lambda to: tifffile.imwrite(to, PICTURE, ome=True, compression="zlib"),
    "imagej.tif": lambda to: tifffile.imwrite(to, PICTURE, imagej=True, truncate=True),
    "a.png": lambda to: PIL.Image.fromarray(PICTURE[0]).save(to, "PNG"),
    "a.jpg": lambda to: PIL.Image.fromarray(PICTURE[0]).save(to, "JPEG"),
}


def written(name):
    WRITERS[name](stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("name", WRITERS)
@seeded(25)
@given(st.floats(0, 1))
def test_a_truncated_image_is_refused_unless_nothing_was_lost(tmp_path, name, share):
    content = written(name)
    (tmp_path / name).write_bytes(content)
    whole = ps.read_image(tmp_path / name)
    expected = whole.axes, np.asarray(whole.levels[0]).tolist()
    (tmp_path / name).write_bytes(content[: int(share * len(content))])
    with suppress(ps.InputError):
        image = ps.read_image(tmp_path / name)
        assert (image.axes, np.asarray(image.levels[0]).tolist()) == expected


@pytest.mark.parametrize("name", WRITERS)
@seeded(40)
@given(st.dictionaries(st.integers(0, 330), st.integers(0, 255), min_size=1, max_size=3))
def test_an_image_with_a_changed_header(tmp_path, name, changes):
    content = bytearray(written(name))
    for place, value in changes.items():
        content[place] = value
    (tmp_path / name).write_bytes(content)
    with suppress(ps.InputError):
        image = ps.read_image(tmp_path / name)
        corner = image.read((0,) * len(image.stack), (slice(0, 1), slice(0, 1)))
        assert corner.shape == (1, 1, image.n_channels)


@pytest.mark.parametrize("kind", ["dpc", "eval", "mitosis", "selftrain", "vessels"])
@seeded(6)
@given(st.data())
def test_a_saved_file_with_a_changed_description(tmp_path, kind, data):
    with zipfile.ZipFile(SAVED / f"v1.{kind}.pathseg") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    names = sorted(name for name in members if name.endswith(".json"))
    name = data.draw(st.just("zarr.json") | st.sampled_from(names))
    members[name] = altered(data, json.loads(members[name]))
    with zipfile.ZipFile(tmp_path / "a.pathseg", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with suppress(ps.InputError):
        assert type(ps.load(tmp_path / "a.pathseg")).__name__ in ps.__all__
