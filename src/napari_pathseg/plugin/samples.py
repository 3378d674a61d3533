"""File > Open Sample, and the demonstration."""

import dataclasses
from typing import Any

import skimage.data

from napari_pathseg import demo
from napari_pathseg.core.grid import Grid
from napari_pathseg.core.placement import Placement
from napari_pathseg.io import downloads
from napari_pathseg.io.files import read_image
from napari_pathseg.io.inputs import as_image
from napari_pathseg.plugin.exchange.slides import slide_layers
from napari_pathseg.plugin.layers import LayerSpec
from napari_pathseg.plugin.widgets.selftrain.specs import strokes_spec
from napari_pathseg.plugin.widgets.selftrain.work import Work
from napari_pathseg.selftrain.classes import describe_classes


def colon_with_strokes() -> list[Any]:
    picture, strokes = demo.sample()
    work = Work(classes=describe_classes(list(demo.CLASS_NAMES), demo.CLASS_NAMES, None))
    blank = strokes_spec("Colon", Grid(strokes.shape), (), work.classes)
    specs = [
        LayerSpec("image", "image", "Colon", picture),
        dataclasses.replace(blank, data=strokes),
    ]
    return [spec.layer_data(Placement.plain(2), work) for spec in specs]


def retina() -> list[Any]:
    return [(skimage.data.retina(), {"name": "Retina"}, "image")]


def slide() -> list[Any]:
    return slide_layers(read_image(downloads.SLIDE.fetch()), "Skin")


def mitoses() -> list[Any]:
    field = as_image(downloads.MITOSES.fetch(), pixel_size_um=downloads.MITOSES_PIXEL_UM)
    return slide_layers(field, "Breast tumour")


def open_demo() -> Any:
    """A viewer with the sample segmented and the brush in hand."""
    import napari

    viewer = napari.Viewer(title="napari-pathseg")
    viewer.open_sample("napari-pathseg", "colon")
    _, widget = viewer.window.add_plugin_dock_widget("napari-pathseg", "Self-training segmentation")
    widget.paint()
    return viewer


def run_demo() -> None:
    import napari

    open_demo()
    napari.run()
