"""The cascade's time beside the least that a one-stage detector costs."""

import statistics
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import pandas as pd
import torch
from monai.networks.nets import resnet18
from torch.nn.utils.fusion import fuse_conv_bn_eval

import napari_pathseg as ps
from benchmarks.measure import seconds
from benchmarks.mitosis_data import labelled_images
from benchmarks.precision import in_float32
from napari_pathseg.mitosis.inference import Predictor
from napari_pathseg.nn import devices


def _backbone() -> torch.nn.Module:
    """MONAI's ResNet-18, with the usual stem and with its batch norms folded."""
    network = resnet18(spatial_dims=2, n_input_channels=3, conv1_t_stride=2, feed_forward=False)
    for module in list(network.eval().modules()):
        for number in "12":
            if norm := getattr(module, f"bn{number}", None):
                fused = fuse_conv_bn_eval(getattr(module, f"conv{number}"), norm)
                setattr(module, f"conv{number}", fused)
                setattr(module, f"bn{number}", torch.nn.Identity())
    return network.to(devices.device(), memory_format=torch.channels_last)


def speed(data: Path) -> pd.DataFrame:
    backbone, spent, rows = _backbone(), Counter(), {}

    def timed(name: str):
        method = getattr(Predictor, name)

        def run(*arguments):
            start, value = time.perf_counter(), method(*arguments)
            spent[name] += time.perf_counter() - start
            return value

        return mock.patch.object(Predictor, name, run)

    def mean_seconds(images: list[ps.Image]) -> float:
        return seconds(lambda: [ps.detect_mitoses(image) for image in images]) / len(images)

    for split in ("val", "test"):
        images = [image for image, _, _ in labelled_images(data, split)]
        ps.detect_mitoses(images[0])
        spent.clear()
        with timed("find"), timed("judge"):
            each = mean_seconds(images)
        with in_float32():
            ps.detect_mitoses(images[0])
            in_full = mean_seconds(images)
        with torch.inference_mode():
            batch = devices.as_batch(images[0].levels[0][None])
            peer = seconds(lambda batch=batch: backbone(batch).cpu(), repeats=5)
        area = statistics.mean(i.size[0] * i.size[1] * i.pixel_size_um**2 / 1e6 for i in images)
        rows[split] = {
            "stage 1, s": spent["find"] / len(images),
            "stage 2, s": spent["judge"] / len(images),
            "cascade, s": each,
            "in float32, s": in_full,
            "ResNet-18, s": peer,
            "times faster": peer / each,
            "in float32": peer / in_full,
            "mm2 a second": area / each,
        }
    return pd.DataFrame(rows).T
