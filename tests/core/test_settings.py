import inspect

import numpy as np
import pytest

import napari_pathseg as ps
from napari_pathseg.selftrain.settings import SelfTrainSettings


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"rounds": -1}, "0 to 50 rounds"),
        ({"rounds": 1.5}, "whole number"),
        ({"rounds": None}, "whole number"),
        ({"scale": float("nan")}, "out of range"),
        ({"pixel_size_um": 0}, "µm"),
        ({"classifier": "forest"}, "committee, ridge"),
        ({"round": 2}, "Did you mean rounds"),
        ({"resolution_um": 1, "downsample": 2}, "only one"),
    ],
)
def test_bad_settings_name_the_rule(keywords, message):
    with pytest.raises(ps.InputError, match=message):
        SelfTrainSettings.from_keywords(keywords)


def test_numpy_numbers_become_plain_ones():
    settings = SelfTrainSettings(rounds=np.int64(2), scale=np.float32(4))
    assert repr(settings.changed()) == "{'scale': 4.0, 'rounds': 2}"


def test_signature_and_help_list_the_settings():
    parameter = inspect.signature(ps.self_train).parameters["rounds"]
    assert parameter.kind is parameter.KEYWORD_ONLY
    assert "pixel_size_um : float" in ps.self_train.__doc__
