import json

import pytest

import napari_pathseg as ps


def read(folder, name, text, **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return ps.read_annotations(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "x,y\n30.5,7\n"),
        ("a.CSV", '\ufeff"Y"; "X" ;\r\n\r\n7;30,5;\r\n;;\r\n'),
        ("a.csv", "sep=;\n# Exported\nx;y\n30,500;7,0\n"),
        ("a.csv", "Row\tColumn\tnote\n7\t30.5\n"),
        ("a.csv", "index,axis-0,axis-1\n0.0,7,30.5\n"),
        ("a_mitosis.csv", "30.5,7,0.8 \n"),
        ("a_mitosis.csv", "30,5;7;0,8\r\n"),
        ("a.csv", "#,x,y\n1,30.5,7\n#Checked\n"),
        ("a.csv", "image,x,y\n#3.png,30.5,7"),
        ("a.csv", 'note,x,y\n"two\nlines",30.5,7'),
        ("a.csv", "29,7,30,7,31,7,32,7,,,,\n"),
    ],
)
def test_a_point_is_read_however_it_was_saved(tmp_path, name, text):
    assert read(tmp_path, name, text).points.tolist() == [[7, 30.5]]


@pytest.mark.parametrize("name", ["a.csv", "a_mitosis.csv"])
def test_two_bare_columns_are_never_guessed(tmp_path, name):
    with pytest.raises(ps.InputError, match="x,y or row,column"):
        read(tmp_path, name, "3,9\n")
    assert read(tmp_path, name, "3,9\n", order="row,column").points.tolist() == [[3, 9]]
    assert read(tmp_path, name, "3,9\n", order="x,y").points.tolist() == [[9, 3]]


def test_a_file_that_says_its_order_is_believed(tmp_path):
    for name, text in {"a.csv": "x,y\n3,9", "a_mitosis.csv": "3,9,1"}.items():
        assert read(tmp_path, name, text, order="row,column").points.tolist() == [[9, 3]]


def test_empty_files_hold_no_mitoses_and_rejected_cells_are_named(tmp_path):
    for text in ("", " \r\n", "x,y\n"):
        assert read(tmp_path, "a_mitosis.csv", text).points.shape == (0, 2)
    assert read(tmp_path, "a_not_mitosis.csv", "1,2,0.0").point_classes == ["Not mitosis"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,9,0.5", "x,y or row,column"),
        ("10,20,60,70", "neither points nor lists"),
        ("1,2\n3,4,5", "neither points nor lists"),
        ("a,b\n1,2", "must name the columns"),
        ("x,y\n1,nan", "not all numbers"),
        ('x,y\n"1,250",7', "thousands"),
        ("x;y\n1.250;7,5", "thousands"),
        ("x,y\n#N/A,1\n2,3", "#N/A"),
        ("x,y,X\n1,2,3", "several columns named x"),
        ('x,y,class\n1,2,"a\n3,4,b\n', "never closed"),
        ("x,y\n1", "not all numbers"),
        ("x,y\n1,5,2,5", "more cells than titles"),
        ("image,x,y\na,1,2\nb,1,2", "labels 2 images"),
        ("x,y\n1,2".encode("utf-16"), "UTF-8"),
    ],
)
def test_an_unclear_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ps.InputError, match=cause):
        read(tmp_path, "a.csv", text)


def test_an_image_is_found_however_its_accents_are_stored(tmp_path):
    text = "image,x,y\ncas e\u0301.png,1,2\nb.png,3,4"
    assert read(tmp_path, "a.csv", text, image="cas \u00e9.tif").points.tolist() == [[2, 1]]


def test_midog_s_boxes_are_corners_and_other_coco_files_are_refused(tmp_path):
    content = {
        "images": [{"id": n, "file_name": f"00{n}.tiff"} for n in (1, 2, 3)],
        "categories": [{"id": 1, "name": "mitotic figure"}],
        "annotations": [
            {"bbox": [100 * n, 10, 100 * n + 50, 60], "category_id": 1, "image_id": n}
            for n in (1, 2)
        ],
    }
    text = json.dumps(content)
    assert read(tmp_path, "a.json", text, image="002.png").points.tolist() == [[35, 225]]
    for options, cause in (({}, "labels 2 images"), ({"image": "003.tiff"}, "no labels")):
        with pytest.raises(ps.InputError, match=cause):
            read(tmp_path, "a.json", text, **options)
    content["annotations"][0]["bbox"] = [100, 10, 50, 50]
    with pytest.raises(ps.InputError, match="not MIDOG's"):
        read(tmp_path, "a.json", json.dumps(content))


@pytest.mark.parametrize(
    ("name", "options", "first"),
    [
        ("ICPR14_xyconf/A03_00Aa_mitosis.csv", {}, (1223, 1094)),
        ("ICPR14_xyconf/A03_00Ab_not_mitosis.csv", {}, (474, 1205)),
        ("ICPR12_pixellist/A04_08.csv", {}, (280, 1345)),
        ("TUPAC_rowcol/mitoses_ground_truth/01/01.csv", {"order": "row,column"}, (839, 2)),
        ("MIDOG_coco/MIDOG.json", {"image": "001.tiff"}, (371, 4361)),
    ],
)
def test_the_public_formats(data, name, options, first):
    points = ps.read_annotations(data / "formats" / "mitosis" / name, **options).points
    assert points[0] == pytest.approx(first, abs=10 if "pixellist" in name else 0)
