"""Handing the surest superpixels to the self-training widget."""

from collections.abc import Callable, Sequence
from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.plugin import layers, links
from napari_pathseg.plugin.widgets.dpc.work import Work
from napari_pathseg.plugin.widgets.selftrain import work as selftrain
from napari_pathseg.plugin.widgets.selftrain.specs import strokes_spec
from napari_pathseg.selftrain.classes import LabelClass


def hand_over(
    viewer: Any, work: Work, labels: Sequence[int], confirm: Callable[[str], bool]
) -> bool:
    """Make them the image's strokes, and open the widget. Earlier marks stay as plain layers."""
    result, image = work.result, work.layer(viewer, "image")
    assert result
    if len(labels) < 2:
        raise InputError("Self-training needs two classes. Select two rows or more, or none.")
    training = selftrain.Work.of(image, "image")
    if training is None:
        links.link(image, training := selftrain.Work(), "image")
        training.assign(viewer, "channel", work.layers(viewer, "channel"))
    elif (training.mark_layers(viewer) or training.base) and not confirm(
        "Self-training has already begun on this image. Start again from these superpixels? "
        "Its present marks stay as layers."
    ):
        return False
    for layer in training.mark_layers(viewer):
        links.unlink(layer, training)
        layer.visible = False
    training.classes, training.base = tuple(map(LabelClass.default, labels)), None
    training.options |= result.settings.of_image().changed()
    if result.source.is_slide and not result.settings.resolution_um:
        training.options.pop("resolution_um", None)
        training.options["downsample"] = result.grid.step
    training.assign(viewer, "region", work.layers(viewer, "region"))
    training.is_in_view, training.skips_glass = work.is_in_view, work.skips_glass

    number, level = next(pair for pair in enumerate(result.mosaic.levels) if not pair[1].is_wide)
    spec = strokes_spec(image.name, result.grid.every(2**number), level.stack, training.classes)
    spec.data[...] = level.mapped(result.scribble_lookup(labels).take).compute()
    for layer, link in links.linked(viewer.layers, work):
        layer.visible &= link.role in links.INPUT_ROLES
    layers.add(viewer, spec, work.placement(viewer), training)
    _, widget = viewer.window.add_plugin_dock_widget(
        "napari-pathseg", "Self-training segmentation", tabify=True
    )
    widget.controls.image.select(image)
    widget.parent().show()
    widget.parent().raise_()
    return True
