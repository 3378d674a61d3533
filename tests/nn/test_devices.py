"""The fallback, with a pretended GPU that computes on the processor until its memory runs out."""

import itertools

import numpy as np
import pytest
import torch
from fundus import eye
from sections import FIGURES, section

import napari_pathseg as ps
from napari_pathseg.nn import devices, training
from napari_pathseg.vessels import augmentation

EYE = eye(0)
CUDA_FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")


@pytest.fixture
def pretend_gpu(monkeypatch):
    as_batch, placed = devices.as_batch, devices.placed
    monkeypatch.setattr(devices, "precision", lambda: torch.float32)
    monkeypatch.setattr(devices, "_best_device", lambda: torch.device("cpu"))

    def pretend(kind="cuda", error=CUDA_FULL, batches=0):
        """Until it has taken so many batches, it has memory enough."""
        count = itertools.count()

        def on_processor(function, is_full):
            def run(*arguments):
                if devices.device().type == kind and is_full():
                    raise error
                token = devices._has_fallen_back.set(True)
                try:
                    return function(*arguments)
                finally:
                    devices._has_fallen_back.reset(token)

            return run

        monkeypatch.setattr(devices, "_best_device", lambda: torch.device(kind))
        monkeypatch.setattr(getattr(torch, kind), "empty_cache", lambda: None)
        monkeypatch.setattr(devices, "placed", on_processor(placed, lambda: not batches))
        monkeypatch.setattr(
            devices, "as_batch", on_processor(as_batch, lambda: next(count) >= batches)
        )

    return pretend


def mitosis_scores():
    model = ps.load(ps.MitosisModel.bundled_file())
    return ps.detect_mitoses(section(), pixel_size_um=0.25, model=model).table["score"].to_numpy()


def vessel_probability():
    return ps.segment_vessels(EYE.image, model=ps.load(ps.VesselModel.bundled_file())).probability


def train_mitosis(**options):
    return ps.train_mitosis(
        section()[:256, :256], FIGURES[:1], pixel_size_um=0.25, steps=2, **options
    )


def train_vessels(**options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(augmentation, "BATCH", 2)
        patch.setattr(augmentation, "PATCH", 64)
        return ps.train_vessels(EYE.image, EYE.vessels, steps=4, **options)


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("cuda", CUDA_FULL),
        ("cuda", RuntimeError("CUDA error: out of memory")),
        ("cuda", RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate")),
        ("mps", RuntimeError("MPS backend out of memory (MPS allocated: 8.9 GB)")),
        ("mps", RuntimeError("Invalid buffer size: 18.00 GB")),
    ],
)
def test_the_processor_takes_over_for_one_piece_of_work(pretend_gpu, kind, error):
    pretend_gpu(kind, error)
    with pytest.warns(UserWarning, match="ran out of memory"):
        batch = devices.with_fallback(lambda: devices.as_batch(np.ones((1, 2, 2, 3))))
    assert (batch.device.type, devices.device().type) == ("cpu", kind)


def test_other_errors_are_not_hidden(pretend_gpu):
    pretend_gpu(error=RuntimeError("CUDA error: an illegal memory access was encountered"))
    with pytest.raises(RuntimeError, match="illegal"):
        vessel_probability()


@pytest.mark.parametrize(
    ("run", "batches"), [(mitosis_scores, 0), (mitosis_scores, 1), (vessel_probability, 0)]
)
def test_inference_falls_back(pretend_gpu, run, batches):
    expected = run()
    pretend_gpu(batches=batches)
    with pytest.warns(UserWarning, match="ran out of memory"):
        np.testing.assert_array_equal(run(), expected)


@pytest.mark.parametrize("train", [train_mitosis, train_vessels])
def test_training_falls_back_and_goes_on_from_its_checkpoint(
    pretend_gpu, train, tmp_path, monkeypatch
):
    expected = train()
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_SAVES", -1)
    pretend_gpu(batches=6)
    with pytest.warns(UserWarning, match="ran out of memory"):
        model = train(checkpoint=tmp_path / "state.safetensors")
    assert model.fingerprint == expected.fingerprint


def test_the_caller_s_cudnn_switches_are_put_back(pretend_gpu):
    pretend_gpu()
    with devices.repeatable():
        assert torch.backends.cudnn.deterministic
        assert not torch.backends.cudnn.allow_tf32
    assert not torch.backends.cudnn.deterministic
    assert torch.backends.cudnn.allow_tf32
