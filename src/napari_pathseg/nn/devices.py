"""Where a network runs, and in which precision."""

import copy
import functools
import gc
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

import torch
from torch import nn

from napari_pathseg.core.types import Array

_Network = TypeVar("_Network", bound=nn.Module)
_Value = TypeVar("_Value")

# Only CUDA's allocator has an error class for this. MPS and CUDA's libraries say it in words.
_NO_MEMORY = ("out of memory", "alloc_failed", "allocation_failed", "invalid buffer size")
_has_fallen_back = ContextVar("has_fallen_back", default=False)
_gpu_in_use = threading.RLock()


@functools.cache
def _best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def device() -> torch.device:
    return torch.device("cpu") if _has_fallen_back.get() else _best_device()


def precision() -> torch.dtype:
    """bfloat16 where the processor has it natively. Emulated, it is far slower than float32."""
    is_native = device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def as_batch(pictures: Array, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """N x rows x columns x channels as a channels-last tensor on the device."""
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).to(device()).to(dtype)


def placed(network: _Network) -> _Network:
    """The same network, moved to the device and made channels-last."""
    network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


@contextmanager
def repeatable() -> Iterator[None]:
    """Within this block, a GPU gives the same numbers each time, and nearly the processor's.

    cuDNN's switches hold for the whole process and MPS is not thread-safe, so threads take turns.
    """
    if device().type == "cpu":
        yield
        return
    cudnn = torch.backends.cudnn
    with _gpu_in_use, cudnn.flags(cudnn.enabled, deterministic=True, allow_tf32=False):
        yield


def with_fallback(work: Callable[[], _Value]) -> _Value:
    """Do `work`. If the GPU's memory runs out, do it afresh with the processor as the device."""
    gpu = device().type
    try:
        return work()
    except RuntimeError as error:
        if gpu == "cpu" or not any(words in str(error).lower() for words in _NO_MEMORY):
            raise
    # Only now that the error is gone can the tensors in its traceback be freed.
    gc.collect()
    with _gpu_in_use:
        getattr(torch, gpu).empty_cache()
    warnings.warn("The GPU ran out of memory, so the slower processor is used.", stacklevel=1)
    token = _has_fallen_back.set(True)
    try:
        return work()
    finally:
        _has_fallen_back.reset(token)


class Portable(Generic[_Network]):
    """A network for inference, copied to each device that it comes to run on.

    `reduce` puts a copy into the given precision.
    """

    def __init__(
        self, network: _Network, reduce: Callable[[_Network, torch.dtype], object] = nn.Module.to
    ) -> None:
        self._network, self._reduce = network.cpu(), reduce
        self._copies: dict[tuple[torch.device, torch.dtype], _Network] = {}

    def here(self) -> _Network:
        if (key := (device(), precision())) not in self._copies:
            network = placed(copy.deepcopy(self._network))
            self._reduce(network, precision())
            self._copies[key] = network
        return self._copies[key]

    def run(self, work: Callable[[_Network], _Value]) -> _Value:
        """`work` must move its own input to the device, since it may be called twice."""

        def attempt() -> _Value:
            with repeatable(), torch.no_grad():
                return work(self.here())

        return with_fallback(attempt)
