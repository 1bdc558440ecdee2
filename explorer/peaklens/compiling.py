"""Telling the user why the first start takes longer."""

from collections.abc import Callable

from numba.core import event

WORDS = "Compiling, only this once"
EVENT = "numba:compile"  # not sent for a kernel that comes from the cache


class Compilation(event.Listener):
    """Calls `started` for each kernel that is compiled, from the thread that does it."""

    def __init__(self, started: Callable[[], object] = lambda: None) -> None:
        self._started, self._depth = started, 0
        event.register(EVENT, self)

    @property
    def is_running(self) -> bool:
        return self._depth > 0

    def close(self) -> None:
        event.unregister(EVENT, self)

    def on_start(self, _: object) -> None:
        self._depth += 1
        self._started()

    def on_end(self, _: object) -> None:
        self._depth -= 1
