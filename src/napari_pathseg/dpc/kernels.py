"""Compiling the loops that NumPy cannot express."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compiled at the first call and kept on disk. Serial, as a napari worker needs."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
