import dataclasses
import pickle

import numpy as np

from napari_pathseg.core.pyramid import Pyramid
from napari_pathseg.core.store import Store, kept
from napari_pathseg.core.tiling import Tiled

VALUES = np.random.default_rng(0).integers(1, 9, (700, 530), np.uint8)


def test_levels_are_every_so_many_pixels_and_fill_from_a_point(shrink_memory):
    shrink_memory()
    pyramid = Pyramid(dataclasses.replace(Tiled.of(VALUES), side=256))
    next(filling := pyramid.filling(first=(690, 20)))
    so_far = pyramid.levels[0].compute()
    assert np.array_equal(so_far[512:, :256], VALUES[512:, :256])
    assert np.count_nonzero(so_far) == 188 * 256
    list(filling)
    assert pyramid.factors == [1, 2, 4]
    for factor, level in zip(pyramid.factors, pyramid.levels, strict=True):
        assert np.array_equal(level.lazy(), VALUES[::factor, ::factor])


def test_a_kept_tile_is_computed_once():
    asked = []

    def read(plane, window):
        asked.append(window)
        return VALUES[window]

    tiled = kept(Tiled(read, VALUES.shape, np.uint8, side=256), margin=2)
    for window in (np.s_[254:514, 0:258], np.s_[300:310, 5:9]):
        assert np.array_equal(tiled.read((), window), VALUES[window])
    assert len(asked) == 1


def test_a_store_travels_whole():
    store = Store()
    store["a"] = VALUES
    assert np.array_equal(pickle.loads(pickle.dumps(store)).get("a"), VALUES)
    assert store.get("b") is None
