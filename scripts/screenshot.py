"""Retake the pictures in docs/images from a real window."""

import time
from pathlib import Path

import skimage
from qtpy.QtWidgets import QApplication

from napari_pathseg.plugin.samples import open_demo

viewer = open_demo()
viewer.window.resize(1240, 720)


def capture(name: str) -> None:
    widgets = viewer.window.dock_widgets.values()
    for _ in range(2):
        start = time.monotonic()
        while time.monotonic() < start + 1 or not all(widget.settled for widget in widgets):
            QApplication.processEvents()
        viewer.reset_view()
    target = Path(__file__).parents[1] / "docs" / "images" / f"{name}.png"
    viewer.screenshot(str(target), canvas_only=False, flash=False)


capture("selftrain")

viewer.window.remove_dock_widget("all")
image, segmentation, strokes = viewer.layers
segmentation.visible = strokes.visible = False
stain = skimage.filters.gaussian(skimage.color.rgb2hed(image.data)[..., 2], 2)
threshold = viewer.add_labels(stain > 0.045, name="DAB threshold", visible=False)
_, evaluator = viewer.window.add_plugin_dock_widget("napari-pathseg", "Metric evaluator")
evaluator.controls.layers["prediction"].select(segmentation)
evaluator.controls.layers["truth"].select(threshold)
evaluator.controls.pairing.show([1, 2], [0, 1], {}, None)
for value, target in {1: "true 1", 2: "background"}.items():
    evaluator.controls.pairing.values[value].native.setCurrentText(target)
evaluator.run()
capture("evaluator")

viewer.window.remove_dock_widget("all")
for layer in list(viewer.layers)[1:]:
    viewer.layers.remove(layer)
_, superpixels = viewer.window.add_plugin_dock_widget("napari-pathseg", "DPC superpixels")
superpixels.run()
capture("superpixels")

viewer.window.remove_dock_widget("all")
previous = list(viewer.layers)
viewer.open_sample("napari-pathseg", "retina")
for layer in previous:
    viewer.layers.remove(layer)
_, vessels = viewer.window.add_plugin_dock_widget("napari-pathseg", "Retinal vessels")
vessels.run()
capture("vessels")

viewer.window.remove_dock_widget("all")
previous = list(viewer.layers)
# No H&E comes with scikit-image, so its DAB is shown as eosin.
stains = skimage.color.rgb2hed(skimage.data.immunohistochemistry())
recoloured = skimage.color.hed2rgb(stains @ [[1.5, 0.2, 0], [0, 0, 0], [0.15, 0.45, 0]])
viewer.add_image(recoloured, name="colon")
for layer in previous:
    viewer.layers.remove(layer)
_, mitosis = viewer.window.add_plugin_dock_widget("napari-pathseg", "Mitosis detection")
mitosis.controls.shown.value = "all candidates"
mitosis.controls.pixel_size.value = 0.5
mitosis.controls.threshold.value = 0.03
mitosis.run()
capture("mitosis")
