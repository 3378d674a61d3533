"""Floors on the development cases. benchmarks/ has the figures."""

from benchmarks.selftrain import load_cases, mean_by_kind, segment

FLOORS = {"glands": 0.73, "lung": 0.73, "blood": 0.89, "nuclei": 0.72}


def test_strokes(data):
    scores = mean_by_kind(load_cases(data), lambda case: segment(case.image, case.strokes))
    assert all(scores[kind] >= floor for kind, floor in FLOORS.items()), scores
    assert scores.mean() >= 0.78


def test_self_training_pays_on_clicks(data):
    cases = load_cases(data)
    without = mean_by_kind(cases, lambda case: segment(case.image, case.clicks, rounds=0))
    with_it = mean_by_kind(cases, lambda case: segment(case.image, case.clicks))
    assert without.mean() >= 0.71
    assert with_it.mean() >= max(0.74, without.mean() + 0.01)
    assert (with_it - without).min() >= -0.005
