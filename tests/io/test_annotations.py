import json

import numpy as np
import pytest
import shapely

import napari_pathseg as ps
from napari_pathseg.io.geojson import Annotation

RECTANGLE = {"type": "Polygon", "coordinates": [[[2, 1], [7, 1], [7, 3], [2, 3], [2, 1]]]}
FEATURE = {"type": "Feature", "geometry": RECTANGLE, "properties": {}}


def read(tmp_path, content, encoding="utf-8"):
    (tmp_path / "a.geojson").write_text(json.dumps(content, ensure_ascii=False), encoding)
    return ps.read_annotations(tmp_path / "a.geojson")


@pytest.mark.parametrize(
    "content", [RECTANGLE, FEATURE, [FEATURE], {"type": "FeatureCollection", "features": [FEATURE]}]
)
def test_x_is_the_column_and_corners_are_not_centres(tmp_path, content):
    annotations = read(tmp_path, content)
    expected = np.zeros((4, 9), int)
    expected[1:3, 2:7] = 1
    assert np.array_equal(annotations.to_labels((4, 9)), expected)
    assert annotations.shapes[0].bounds == (0.5, 1.5, 2.5, 6.5)
    assert annotations.points.shape == (0, 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_points_names_and_colours_are_read_and_written(tmp_path, encoding):
    points = {"type": "MultiPoint", "coordinates": [[10.5, 2.5], [0.5, 0.5]]}
    kind = {"classification": {"name": "核分裂", "colorRGB": -16744320}}
    read(tmp_path, [FEATURE | {"geometry": points, "properties": kind}], encoding).save(
        tmp_path / "b.json"
    )
    annotations = ps.read_annotations(tmp_path / "b.json")
    assert annotations.points.tolist() == [[2, 10], [0, 0]]
    assert annotations.point_classes == ["核分裂"] * 2
    assert annotations.items[0].colour == "#008080"


@pytest.mark.parametrize(
    "measurements",
    [
        {"Area µm^2": 1.5, "Ratio": float("nan")},
        [{"name": "Area µm^2", "value": "1.5"}, {"name": "Ratio", "value": "NaN"}],
    ],
)
def test_measurements_that_have_a_value_are_kept(tmp_path, measurements):
    read(tmp_path, FEATURE | {"properties": {"measurements": measurements}}).save(tmp_path / "b")
    assert ps.read_annotations(tmp_path / "b").items[0].measurements == {"Area µm^2": 1.5}


def test_a_hierarchy_and_an_old_derived_class_are_read(tmp_path):
    kind = {"name": "Positive", "parentClass": {"name": "Tumor"}, "colorRGB": -16744320.0}
    child = FEATURE | {"properties": {"classification": kind}}
    root = FEATURE | {"geometry": {}, "properties": {"childObjects": [FEATURE, child]}}
    items = read(tmp_path, root).items
    assert [(i.class_name, i.colour) for i in items] == [("", ""), ("Tumor: Positive", "#008080")]


def test_qupath_gets_a_colour_with_each_class_and_no_geometry_collection(tmp_path):
    mixed = shapely.GeometryCollection([shapely.box(0, 0, 2, 2), shapely.Point(5, 5)])
    ps.Annotations((Annotation(mixed, "Tumor"),)).save(tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert [each["geometry"]["type"] for each in features] == ["Polygon", "Point"]
    assert all(len(each["properties"]["classification"]["color"]) == 3 for each in features)


@pytest.mark.parametrize("seed", range(10))
def test_mask_to_geojson_to_mask_is_exact_and_valid(tmp_path, seed):
    """Noise is full of holes, touching objects, single pixels and corner contacts."""
    values = [0, 1, 5, 4_000_000_000][: 2 + seed % 3]
    labels = np.random.default_rng(seed).choice(values, (17, 29))
    ps.Annotations.from_labels(labels).save(tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert all(shapely.geometry.shape(feature["geometry"]).is_valid for feature in features)
    assert np.array_equal(
        ps.read_annotations(tmp_path / "a.geojson").to_labels(labels.shape), labels
    )


def test_a_small_shape_shows_inside_a_large_one_and_a_crossed_one_is_repaired(tmp_path):
    def feature(name, corners):
        geometry = {"type": "Polygon", "coordinates": [corners]}
        return FEATURE | {"geometry": geometry, "properties": {"classification": {"name": name}}}

    small, large = [[1, 1], [2, 1], [2, 2], [1, 2]], [[-5, -5], [30, -5], [30, 3], [-5, 3]]
    crossed = [[0, 4], [8, 8], [8, 4], [0, 8]]
    annotations = read(tmp_path, [feature("b", small), feature("a", large), feature("a", crossed)])
    labels = annotations.to_labels((8, 8))
    assert labels[[0, 1, 6, 6, 4], [0, 1, 0, 7, 4]].tolist() == [1, 2, 1, 1, 0]
    assert annotations.to_labels((8, 8), instances=True).max() == 3
    assert annotations.to_labels((8, 8), class_names=["b", "a"])[1, 1] == 1


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "7",
        "[[]",
        '{"type": "Polygon"}',
        '{"a": 1}',
        "[" * 100_000,
        '{"type": "Point", "coordinates": [NaN, 1]}',
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_geojson_is_refused(tmp_path, text):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(ps.InputError, match=r"a\.geojson is not valid GeoJSON"):
        ps.read_annotations(tmp_path / "a.geojson")


def test_files_from_qupath(data, tmp_path):
    files = sorted((data / "formats" / "geojson").iterdir())
    assert len(files) == 9
    for file in files:
        annotations = ps.read_annotations(file)
        assert annotations.items
        assert shapely.is_valid(annotations.shapes).all()
        annotations.save(tmp_path / file.name)
        assert ps.read_annotations(tmp_path / file.name).classes == annotations.classes
    doughnut = ps.read_annotations(data / "formats" / "geojson" / "islet_doughnut.geojson")
    covered = np.count_nonzero(doughnut.to_labels((2000, 2000)))
    assert covered == pytest.approx(shapely.union_all(doughnut.shapes).area, rel=1e-3)
