"""Training a model from marks on one image or several."""

import dataclasses
import itertools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from napari_pathseg.core.axes import stack_axes
from napari_pathseg.core.errors import InputError
from napari_pathseg.core.glass import on_tissue
from napari_pathseg.core.progress import report
from napari_pathseg.core.region import Region
from napari_pathseg.core.settings import ImageSettings, keywords_from
from napari_pathseg.io.inputs import as_image, bare_shape
from napari_pathseg.io.masks import read_masks
from napari_pathseg.selftrain import annotated
from napari_pathseg.selftrain.bank import FeatureBank
from napari_pathseg.selftrain.classes import ClassNames, LabelClass, describe_classes
from napari_pathseg.selftrain.committee import train_committee
from napari_pathseg.selftrain.embedding import Embedding
from napari_pathseg.selftrain.features import Palette
from napari_pathseg.selftrain.gather import gather
from napari_pathseg.selftrain.imaging import Imaging
from napari_pathseg.selftrain.looks import Look, looks_of
from napari_pathseg.selftrain.model import SelfTrainModel
from napari_pathseg.selftrain.result import SelfTrainResults
from napari_pathseg.selftrain.samples import Samples
from napari_pathseg.selftrain.scale import infer_scale
from napari_pathseg.selftrain.scribbles import as_marks
from napari_pathseg.selftrain.settings import SelfTrainSettings


@keywords_from(SelfTrainSettings)
def self_train(
    image: Any,
    scribbles: Any,
    *,
    class_names: ClassNames = None,
    ignore: int | Iterable[int] | None = None,
    region: Any = None,
    within: Any = None,
    tissue: Any = True,
    base: SelfTrainModel | None = None,
    **options: Any,
) -> Any:
    """Segment an image from a few labelled pixels.

    Parameters
    ----------
    image
        An array with colour last, a path, an `Image` or a napari Image layer. A list of images,
        with a list of scribbles, trains one model on all of them.
    scribbles
        A label array of the image's shape, with 0 for unlabelled; a path to one; a Labels layer; a
        Points layer with a ``"class"`` feature; or a dict from class value to (row, column) points.
        Or annotations, their file or their Shapes layer, whose classes are numbered by name.
    class_names
        A name for each class, in order of value, or a dict from value to name.
    ignore
        Class values to leave out of area totals. So is a class named ``"ignore"``.
    region
        A box ``(top, left, bottom, right)``, polygons or a Shapes layer to stay in. Marks outside
        it are not used.
    within
        Like `region`, but it limits only the result, and all the marks teach.
    tissue
        On a slide, glass is skipped unless it looks like a marked class. ``False`` turns that off,
        and a mask, such as the value of `find_tissue` or a Labels layer, says where the tissue is.
    base
        A model to add to. Its marks count as well, so the scribbles need only correct it.

    Returns
    -------
    SelfTrainResult
        Or, for a list of images, `SelfTrainResults`, with one for each.

    Notes
    -----
    If borders are too smooth, lower `scale`; if regions are speckled, raise it. Marks at
    ``result.suggestions`` help more than longer strokes do.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.full((40, 60), 30, np.uint8)
    >>> image[:, 30:] = 200
    >>> result = self_train(image, {1: [(20, 10)], 2: [(20, 50)]})
    >>> result.labels[5, [5, 55]].tolist()
    [1, 2]
    """
    if _is_list(image) and not _is_list(scribbles):
        image = as_image(image)
    elif _is_list(image) and len(image) == len(scribbles):
        image = [_as_marked(*pair) for pair in zip(image, scribbles, strict=True)]
    else:
        image = _as_marked(image, scribbles)
    trainer = SelfTrainer(image, region=region, tissue=tissue, base=base, **options)
    return trainer.fit(scribbles, class_names=class_names, ignore=ignore, within=within)


class SelfTrainer:
    """`self_train`, keeping the image's features so that further fits are quick.

    `image` may be a list of images. Keywords given here are the defaults of every `fit`.
    """

    @keywords_from(SelfTrainSettings)
    def __init__(
        self,
        image: Any,
        *,
        region: Any = None,
        tissue: Any = True,
        base: SelfTrainModel | None = None,
        **options: Any,
    ) -> None:
        if base is not None and not isinstance(base, SelfTrainModel):
            raise InputError(f"base must be a model, such as result.model, not {base!r}.")
        self._base = base
        self._naming = {key: options.pop(key, None) for key in ("class_names", "ignore")}
        self.settings = settings = SelfTrainSettings.from_keywords(options)
        self._several = _is_list(image)
        self.images = [
            as_image(each, channel_axis=settings.channel_axis, pixel_size_um=settings.pixel_size_um)
            for each in (image if self._several else [image])
        ]
        if not self.images:
            raise InputError("The list of images is empty. Give at least one.")
        # The base or else the first image decides the resolution; the rest are resampled to it.
        self._imaging = base.imaging if base else Imaging.of(self.images[0], settings)
        self._views = [
            self._imaging.view(each, Region.of(region, each), settings if base else ImageSettings())
            for each in self.images
        ]
        is_shared = np.isscalar(tissue) or tissue is None or len(self.images) == 1
        tissues = tissue if _is_list(tissue) else [tissue] * len(self.images) * is_shared
        if len(tissues) != len(self.images):
            raise InputError("A tissue mask is for one image. Give a list, with one for each.")
        self._on_tissue = [
            on_tissue(view.region, own, view.image)
            for view, own in zip(self._views, tissues, strict=True)
        ]
        self._banks: list[FeatureBank] = []

    def fit(
        self,
        scribbles: Any,
        *,
        class_names: ClassNames = None,
        ignore: int | Iterable[int] | None = None,
        within: Any = None,
        **options: Any,
    ) -> Any:
        """Learn from `scribbles` and segment the image. `options` are scale, rounds, classifier."""
        settings = self._settings_with(options)
        base, given = self._base, self._opened(scribbles)
        class_names = self._naming["class_names"] if class_names is None else class_names
        named = annotated.named_classes(given, class_names, base.classes if base else ())
        marks = [as_marks(*pair, named) for pair in zip(given, self.images, strict=True)]
        banks = self._banks_for(settings)
        samples, tiles = gather(banks, marks, base.samples if base else None)
        classes = describe_classes(
            np.unique(samples.values).tolist(),
            named or class_names,
            self._naming["ignore"] if ignore is None else ignore,
            base.classes if base else (),
        )
        same_method = settings.changed() == settings.of_image().changed()
        if base and same_method and not any(tiles):
            model = dataclasses.replace(base, classes=classes)
        else:
            found = map(looks_of, self._views, self._on_tissue, marks)
            looks = tuple(itertools.chain(base.looks if base else (), *found))
            model = self._learn(samples, classes, settings, looks)
        places = zip(banks, marks, tiles, self._on_tissue, strict=True)
        results = [model.segment(*each, base, within) for each in places]
        return SelfTrainResults(tuple(results)) if self._several else results[0]

    def _learn(
        self,
        samples: Samples,
        classes: tuple[LabelClass, ...],
        settings: SelfTrainSettings,
        looks: tuple[Look, ...],
    ) -> SelfTrainModel:
        palette = self._banks[0].palette
        scale = self._scale(settings) or infer_scale(samples, palette)
        if scale < 2 and 0 not in samples.labelled:
            raise InputError(
                "The applied model has no features for a scale below 2. Use 2 or more."
            )
        report("Learning", 0.5)
        embedding = Embedding.fit(samples, palette, scale)
        committee, rounds = train_committee(
            *embedding.of_samples(samples), rounds=settings.rounds, speaker=settings.classifier
        )
        return SelfTrainModel(
            classes,
            settings,
            scale,
            rounds,
            self._imaging,
            palette,
            embedding,
            committee,
            samples,
            looks,
        )

    def _scale(self, settings: SelfTrainSettings) -> float | None:
        return settings.scale or (self._base.scale if self._base else None)

    def _settings_with(self, options: dict[str, Any]) -> SelfTrainSettings:
        settings = SelfTrainSettings.from_keywords(self.settings.changed() | options)
        if settings.of_image() != self.settings.of_image():
            raise InputError("How the image is read is fixed. Give that option to SelfTrainer().")
        return settings

    def _opened(self, scribbles: Any) -> list[Any]:
        """One entry an image."""
        if not self._several:
            scribbles = [scribbles]
        elif not _is_list(scribbles) or len(scribbles) != len(self.images):
            raise InputError(
                f"There are {len(self.images)} images, so scribbles must be a list of as many. "
                "If they are the channels of one image, pass ps.as_image([...])."
            )
        found = [annotated.opened(*pair) for pair in zip(scribbles, self.images, strict=True)]
        is_files = all(isinstance(each, str | os.PathLike) for each in found)
        return list(read_masks(found)) if is_files and self._several else found

    def _banks_for(self, settings: SelfTrainSettings) -> list[FeatureBank]:
        # Full-resolution features take four times the memory, and only scales below 2 use them.
        finest = (self._scale(settings) or 2) < 2
        if not self._banks or self._banks[0].finest != finest:
            base, rgb = self._base, self._imaging.rgb
            first = dataclasses.replace(self._views[0], region=self._on_tissue[0])
            palette = base.palette if base else Palette.of(first.sample(), rgb)
            self._banks = [FeatureBank(view, palette, finest=finest) for view in self._views]
        return self._banks


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _as_marked(image: Any, scribbles: Any) -> Any:
    """Scribbles with as many axes as a bare array show that it is a stack of grey planes."""
    shape = bare_shape(image)
    if len(shape) > 2 and shape[-1] > 4 and shape == bare_shape(scribbles):
        return as_image(image, axes=stack_axes(len(shape)))
    return image
