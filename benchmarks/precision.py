"""Timing the networks as a processor without bfloat16 runs them."""

from contextlib import AbstractContextManager
from unittest import mock

import torch

from napari_pathseg.nn import devices


def in_float32() -> AbstractContextManager:
    return mock.patch.object(devices, "precision", return_value=torch.float32)
