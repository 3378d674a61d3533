"""Spreading work over the Dask cluster of an active ``distributed.Client``."""

import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.progress import report
from napari_pathseg.core.shared_setting import SharedSetting

_Value = TypeVar("_Value")
# Finished results wait on the workers, so only a few tasks are sent ahead.
_AHEAD_PER_THREAD = 2
_POLL_SECONDS, _CONNECT_SECONDS = 0.2, 15


def _in_this_process() -> Any:
    import dask.config

    return dask.config.set(scheduler="synchronous")


#: Keeps Dask in this process while any task is inside.
_staying = SharedSetting(_in_this_process)


def active_client() -> Any:
    """``None`` if there is none, and inside a task, whose reads must not go back to the cluster."""
    if "distributed" not in sys.modules or _staying.users:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


def thread_count(client: Any) -> int:
    return max(sum(client.nthreads().values()), 1)


def spread(
    client: Any, function: Callable[[Any], _Value], items: Sequence[Any], step: str
) -> Iterator[_Value]:
    """Yield the function's value for each item, in order."""
    import cloudpickle
    from distributed import KilledWorker, wait

    # Sent once, model and all. Unlike scattered data, a task is run again if its worker dies.
    shared = client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)
    waiting, running = iter(items), deque[Any]()
    try:
        for done in range(len(items)):
            room = max(_AHEAD_PER_THREAD * thread_count(client) - len(running), 0)
            for item in itertools.islice(waiting, room):
                running.append(client.submit(_task, shared, item, pure=False))
            while not running[0].done():
                report(step, done / len(items))
                try:
                    wait(running[0], _POLL_SECONDS)
                except TimeoutError:
                    continue
            yield running.popleft().result()
    except KilledWorker as error:
        raise InputError(
            "Several workers died on the same task. Give them more memory, or fewer threads."
        ) from error
    finally:
        client.cancel([*running, shared])


def _task(function: Callable[[Any], _Value], item: Any) -> _Value:
    with _staying:
        return function(item)


@contextmanager
def connected(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask's distributed: pip install distributed") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Give the address that it printed."
        ) from error
    with client:
        yield
