"""Running a function on many items: on local threads with Dask, or on the active cluster."""

import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from napari_pathseg.core import cluster
from napari_pathseg.core.progress import quietly, report
from napari_pathseg.core.shared_setting import SharedSetting
from napari_pathseg.core.types import Array

# Each tile in flight costs memory, so a many-core machine does not get one per core.
_MOST_TILES_AT_ONCE, _LONG_BATCH = 4, 6

_Value = TypeVar("_Value")


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


#: Within this block, matrix products stay on the thread that asks for them.
one_blas_thread = SharedSetting(lambda: _thread_pools().limit(limits=1, user_api="blas"))


def run_all(
    function: Callable[[Any], _Value], items: Sequence[Any], step: str, *, is_costly: bool = False
) -> Iterator[_Value]:
    """Yield the function's value for each item, in order, reporting progress in between.

    Work that `is_costly`, beside sending its input, goes to the cluster if there is one.
    """
    if len(items) == 1:
        report(step, 0)
        yield function(items[0])
        return
    if is_costly and (client := cluster.active_client()):
        yield from cluster.spread(client, function, items, step)
        return
    at_once = min(os.cpu_count() or 1, _MOST_TILES_AT_ONCE)
    done, count = 0, at_once
    while done < len(items):
        batch = items[done : done + count]
        yield from _on_threads(function, batch, at_once, step, np.array([done, 1]) / len(items))
        # The first few come at once. In longer batches, less time goes on waiting for the last.
        done, count = done + count, min(2 * count, at_once * (_LONG_BATCH if is_costly else 2))


def _on_threads(
    function: Callable[[Any], _Value], items: Sequence[Any], threads: int, step: str, shares: Array
) -> Sequence[_Value]:
    """`shares` are the progress so far, and that of one item."""
    import dask.threaded

    finished = itertools.count()

    def on_task(*_: Any) -> None:
        report(step, float(shares[0] + next(finished) * shares[1]))

    on_task()

    def task(item: Any) -> _Value:
        with quietly():
            return function(item)

    tasks = {f"tile-{at:04}": (functools.partial(task, item),) for at, item in enumerate(items)}
    # The tiles already fill the cores; threads inside each would only compete.
    with one_blas_thread:
        values: Sequence[_Value] = dask.threaded.get(
            tasks, list(tasks), num_workers=threads, callbacks=[(None, None, None, on_task, None)]
        )
    return values
