"""Values that are computed once, however many threads ask for them."""

import threading
from collections.abc import Callable, Hashable, MutableMapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from peaklens_core.support.parallel import Progress, silent

LOOK_EVERY = 0.1  # seconds


class _Making:
    """The right to make one value, and how far its holder has come."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reached: tuple[str, float] | None = None


class Once:
    """Values by key. With `weak`, each lives only as long as somebody uses it."""

    def __init__(self, *, weak: bool = False) -> None:
        self._values: MutableMapping[Hashable, Any] = WeakValueDictionary() if weak else {}
        self._makings: WeakValueDictionary[Hashable, _Making] = WeakValueDictionary()
        self._guard = threading.Lock()

    def __reduce__(self) -> tuple[Callable[[], Once], tuple[()]]:
        """A copy in another process starts empty."""
        return partial(Once, weak=isinstance(self._values, WeakValueDictionary)), ()

    def get[Value](
        self, key: Hashable, make: Callable[[Progress], Value], progress: Progress = silent
    ) -> Value:
        """Whoever waits for another thread to make the value is told that thread's progress."""
        with self._guard:
            making = self._makings.setdefault(key, _Making())

        def report(stage: str, done: float) -> None:
            making.reached = stage, done
            progress(stage, done)

        while not making.lock.acquire(timeout=LOOK_EVERY):
            if making.reached:
                progress(*making.reached)
        try:
            value = self._values.get(key)
            if value is None:
                value = self._values[key] = make(report)
            return value
        finally:
            making.lock.release()
