import dask.array as da
import numpy as np
import pytest
import shapely
from patchwork import DISCS, PICTURE

import napari_pathseg as ps
from napari_pathseg.io.geojson import Annotation
from napari_pathseg.selftrain import annotated


def tags(name, points):
    return "".join(f'<{name} Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(points))


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def asap(*marks):
    items = "".join(
        f'<Annotation Name="n" Type="{kind}" PartOfGroup="{group}" Color="#F4FA58">\n'
        f"<Coordinates>{tags('Coordinate', points)}</Coordinates></Annotation>\n"
        for kind, group, points in marks
    )
    return (
        f'<?xml version="1.0"?>\n<ASAP_Annotations><Annotations>{items}</Annotations>'
        '<AnnotationGroups><Group Name="腫瘍" Color="#FF0000"/></AnnotationGroups>'
        "</ASAP_Annotations>"
    )


def region(kind, points, negative=0):
    vertices = tags("Vertex", points)
    return (
        f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{vertices}</Vertices></Region>'
    )


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.xml").write_text(text, encoding)
    return ps.read_annotations(tmp_path / "a.xml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_asap(tmp_path, encoding):
    marks = ("Polygon", "腫瘍", box(2, 1, 7, 3)), ("Dot", "None", [("8,5", "0,5")])
    found = read(tmp_path, asap(*marks, ("Polygon", "None", [])), encoding)
    assert [(item.class_name, item.colour) for item in found.items] == [
        ("腫瘍", "#ff0000"),
        ("", "#f4fa58"),
    ]
    assert found.points.tolist() == [[0, 8]]
    np.testing.assert_array_equal(
        found.to_labels((4, 9)), np.pad(np.ones((2, 5)), [(1, 1), (2, 2)])
    )


def test_imagescope_with_a_hole_an_ellipse_and_a_ruler(tmp_path):
    first = region(0, box(0, 0, 20, 10)) + region(0, box(5, 2, 9, 6), negative=1)
    second = region(2, [(0, 0), (40, 20)]) + region(4, [(0, 0), (3, 4)])
    found = read(
        tmp_path,
        f'<Annotations><Annotation Id="1" Name="Tumour" LineColor="255"><Regions>{first}</Regions>'
        f'</Annotation><Annotation Id="2" Name=""><Regions>{second}</Regions></Annotation>'
        "</Annotations>",
    )
    assert found.classes == ["Tumour", "Layer 2", "Layer 2"]
    assert found.items[0].colour == "#ff0000"
    holed, ellipse, ruler = found.shapes
    assert (holed.area, len(holed.interiors), ruler.length) == (184, 1, 5)
    assert ellipse.area == pytest.approx(np.pi * 200, rel=1e-3)
    assert ellipse.bounds == pytest.approx((-0.5, -0.5, 19.5, 39.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]><Annotations>&d;</Annotations>',
            "entit",
        ),
        ("<OME/>", "some other XML"),
        (asap(("Dot", "a", [(1, 2)]))[:-30], "not valid"),
        (asap(("Dot", "a", [("nan", 2)])), "not a number"),
        (asap(("Dot", "a", [(1, 2)])).replace('X="1"', ""), "lacks 'X'"),
    ],
)
def test_bad_xml_names_the_cause(tmp_path, text, message):
    with pytest.raises(ps.InputError, match=message):
        read(tmp_path, text)


def test_the_public_files(data):
    for file in (data / "formats").glob("*_xml/*.xml"):
        found = ps.read_annotations(file)
        text = file.read_text()
        assert len(found.items) == (text.count("<Region ") or text.count("<Annotation "))
        assert shapely.is_valid([item.geometry for item in found.items]).all()


MARKS = (
    ("Polygon", "pink", box(45, 50, 65, 70)),
    ("Measurement", "glass", [(10, 130), (90, 140)]),
    ("PointSet", "violet", [(150, 95), (140, 90)]),
    ("Polygon", "None", box(0, 0, 200, 150)),
)


@pytest.mark.parametrize("most", [10**6, 30])
def test_they_serve_as_scribbles(tmp_path, monkeypatch, most):
    monkeypatch.setattr(annotated, "_MOST_MARKS", most)
    read(tmp_path, asap(*MARKS))
    result = ps.self_train(PICTURE, tmp_path / "a.xml")
    assert result.areas["name"].tolist() == ["glass", "pink", "violet"]
    assert (result.labels == DISCS).mean() > 0.95


def test_a_name_has_one_value_across_images_and_models(tmp_path):
    two, three = read(tmp_path, asap(*MARKS[1:])), read(tmp_path, asap(*MARKS))
    both = ps.self_train([PICTURE, PICTURE], [two, three])
    assert both[0].labels[95, 150] == both[1].labels[95, 150] == 3
    added = ps.self_train(PICTURE, three, base=ps.self_train(PICTURE, two).model)
    assert added.areas["name"].tolist() == ["glass", "violet", "pink"]
    ordered = ps.self_train(PICTURE, three, class_names=["violet", "pink", "glass"])
    assert ordered.labels[95, 150] == 1
    with pytest.raises(ps.InputError, match=r"also have the classes \['pink'\]"):
        ps.self_train(PICTURE, three, class_names=["violet", "glass"])


def test_another_images_annotations_are_refused():
    far = ps.Annotations((Annotation(shapely.box(900, 900, 950, 950), "a"),))
    with pytest.raises(ps.InputError, match="outside the image"):
        ps.self_train(PICTURE, far)


def test_they_serve_as_the_region_and_as_truth(tmp_path):
    found = read(tmp_path, asap(MARKS[0]))
    inside = ps.superpixels(PICTURE, region=found) > 0
    assert np.argwhere(inside)[[0, -1]].tolist() == [[50, 45], [69, 64]]
    assert ps.evaluate_segmentation(inside, tmp_path / "a.xml").table["dice"].tolist() == [1]


def test_lazy_labels_are_traced_without_seams():
    labels = np.kron(np.random.default_rng(0).integers(3, size=(4, 30)), np.ones((7, 75), int))
    traced = ps.Annotations.from_labels(da.from_array(labels, chunks=500))
    np.testing.assert_array_equal(traced.to_labels(labels.shape), labels)
    assert shapely.is_valid(traced.shapes).all()
