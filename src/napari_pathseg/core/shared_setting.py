"""A setting of the whole process that several threads may want at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any


class SharedSetting:
    """Holds from the first thread's entry to the last one's exit, in whatever order they leave."""

    def __init__(self, apply: Callable[[], AbstractContextManager[Any]]) -> None:
        self.users, self._apply = 0, apply
        self._lock, self._applied = threading.Lock(), ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self.users:
                self._applied.enter_context(self._apply())
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self.users -= 1
            if not self.users:
                self._applied.close()
