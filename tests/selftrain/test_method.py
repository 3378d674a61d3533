"""The parts of the method, on tiny exact cases."""

import numpy as np
import pytest

from napari_pathseg.selftrain.committee import nearest_neighbours, pseudo_labels
from napari_pathseg.selftrain.members import Examples, NaiveBayes, WeightedNeighbours
from napari_pathseg.selftrain.samples import thinned


def examples(points, classes):
    return Examples(np.array([points], np.float32), np.array(classes), np.ones(len(classes), "f4"))


def test_neighbours_are_weighted_against_neighbour_k_plus_one():
    knn = WeightedNeighbours.fit(examples([1, 9, -2, 4], [0, 0, 1, 1]), 2)
    # k is 2 here. The third neighbour is 4 away, so the weights are 1 - 1/16 and 1 - 4/16.
    assert knn.posterior(np.zeros((1, 1), "f4"))[:, 0] == pytest.approx([15 / 27, 12 / 27], 1e-3)


def test_unlabelled_points_pull_the_mixture_towards_their_clusters():
    pool = np.repeat([[-2.0, 2.0]], 50, axis=1).astype(np.float32)
    means = NaiveBayes.fit(examples([-1, 1], [0, 1]), pool, 2).means[:, 0]
    assert -2 < means[0] < -1.1
    assert 1.1 < means[1] < 2


def test_the_edit_drops_a_confident_guess_that_its_neighbours_contradict():
    pool = np.array([[*np.linspace(0, 1, 20), *np.linspace(5, 6, 20)]], np.float32)
    first = np.repeat([0.9, 0.1], 20)
    first[10] = 0.0
    marked = examples([0.5, 5.5], [0, 1])
    neighbours = nearest_neighbours(pool, marked.points)
    kept = pseudo_labels(pool, np.stack([first, 1 - first]), neighbours, marked)
    assert np.array_equal(kept.classes, kept.points[0] > 3)
    assert set(kept.classes) == {0, 1}


def test_thinning_keeps_a_click_beside_a_flood_fill():
    cells = np.vstack([np.argwhere(np.ones((400, 400))), [[900, 900]]])
    chosen = thinned(cells, np.ones(len(cells), int))
    assert len(chosen) <= 300
    assert len(cells) - 1 in chosen
