"""Type aliases."""

import os
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A NumPy, Dask or Zarr array: anything with ``shape``, ``dtype`` and slicing.
AnyArray: TypeAlias = Any
PathLike: TypeAlias = str | os.PathLike[str]
#: A block of rows and columns, with explicit starts and stops.
Window: TypeAlias = tuple[slice, slice]
#: The index of one picture in a stack; ``()`` for a single picture.
Plane: TypeAlias = tuple[int, ...]
