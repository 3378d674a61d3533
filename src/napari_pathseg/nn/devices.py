"""Where a network runs, and in which precision."""

import functools

import torch

from napari_pathseg.core.types import Array


@functools.cache
def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@functools.cache
def precision() -> torch.dtype:
    """bfloat16 where the processor has it natively. Emulated, it is far slower than float32."""
    is_native = device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def as_batch(pictures: Array, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """N x rows x columns x channels as a channels-last tensor on the device."""
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).to(device(), dtype)
