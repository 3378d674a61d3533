"""A level of a file as a Dask array that decodes only what is sliced from it."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_pathseg.core.types import AnyArray, Array, Plane, Window


@dataclass(frozen=True)
class Level:
    """`shape` is any stack, then rows, columns and samples."""

    read: Callable[[Plane, Window], Array]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def lazy(self, chunk: tuple[int, int]) -> AnyArray:
        import dask.array as da

        # Dask merges a slice of this array into the read itself, which a mapped one would not.
        return da.from_array(
            self,
            chunks=(*[1] * (self.ndim - 3), *chunk, -1),
            name=f"pathseg-{uuid.uuid4().hex}",
            meta=np.empty((0,) * self.ndim, self.dtype),
        )

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        """Dask asks within one chunk, and so within one plane."""
        spans: list[slice] = []
        relative = []
        for each in (*key, *[slice(None)] * (self.ndim - sum(k is not None for k in key))):
            if each is not None:
                span, each = _span(each, self.shape[len(spans)])
                spans.append(span)
            relative.append(each)
        *stack, rows, columns, samples = spans
        shape = [span.stop - span.start for span in spans]
        if 0 in shape:
            return np.empty(shape, self.dtype)[tuple(relative)]
        values = self.read(tuple(span.start for span in stack), (rows, columns))[..., samples]
        picked = values.reshape(shape)[tuple(relative)]
        # A view would keep the whole window alive.
        return np.asarray(picked if picked.size == values.size else picked.copy())


def _span(key: Any, length: int) -> tuple[slice, Any]:
    """The run of an axis that an index touches, and the same index within that run."""
    if isinstance(key, slice):
        picked = range(length)[key]
        first, last = sorted((picked[0], picked[-1])) if picked else (0, -1)
        return slice(first, last + 1), slice(None, None, picked.step)
    places = np.arange(length)[key]
    first, last = (int(places.min()), int(places.max())) if places.size else (0, -1)
    return slice(first, last + 1), places - first
