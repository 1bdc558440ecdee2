"""Threads that give way to the page."""

import os
import sys
import threading
from collections.abc import Callable

NICENESS, QUIET_NICENESS = 5, 12  # the second is for work that nobody waits for yet


def in_background(
    work: Callable[[], object], niceness: int = NICENESS, *, daemon: bool = True
) -> None:
    """Run `work` on a thread that gives way to the page's own, and to a browser beside it."""

    def run() -> None:
        if sys.platform == "linux":  # elsewhere it would slow the whole process
            os.nice(niceness)
        work()

    threading.Thread(target=run, daemon=daemon).start()
