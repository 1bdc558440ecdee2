"""Background work for one browser session."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import param

from peaklens.background import NICENESS, in_background
from peaklens_core.errors import InputError
from peaklens_core.support.parallel import Progress

Post = Callable[[Callable[[], None]], None]
REPORT_EVERY = 0.2  # seconds

log = logging.getLogger(__name__)


class CancelledError(Exception):
    """Raised from a job's `progress` once nobody wants its outcome."""


@dataclass(eq=False)
class _Job:
    name: str
    work: Callable[[Progress], Any]
    done: Callable[[Any], None]
    failed: Callable[[str], None]
    cancelled: bool = False
    stage: str = ""
    share: float = 0.0


def explain(error: Exception) -> str:
    """What to tell the user. Errors that are not about their input also go to the log."""
    if isinstance(error, InputError | OSError):
        return str(error)
    log.error("Unexpected error", exc_info=error)
    return f"Peaklens met an error of its own ({type(error).__name__}). The server's log has more."


class Jobs(param.Parameterized):
    """Runs one job of each name at a time, on a thread. The latest request wins.

    `post` runs a function on the page's thread; without it, jobs run at once in the caller's.
    """

    activity: int = param.Integer(0, doc="Counts up whenever a job starts, advances or ends.")

    def __init__(
        self, post: Post | None, failed: Callable[[str], None], niceness: int = NICENESS
    ) -> None:
        super().__init__()
        self._post, self._failed, self._niceness = post, failed, niceness
        self._running: dict[str, _Job] = {}
        self._waiting: dict[str, _Job] = {}

    def run(
        self,
        name: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], None],
        *,
        failed: Callable[[str], None] | None = None,
        interrupt: bool = True,
    ) -> None:
        """Run `work(progress)`, then `done(outcome)` or `failed(message)` on the page's thread.

        A running job of the same name is cancelled, or with `interrupt=False` delivered first.
        """
        if interrupt:
            self.cancel(name)
        self._waiting[name] = _Job(name, work, done, failed or self._failed)
        self._start(name)

    def cancel(self, *names: str) -> None:
        """Drop these jobs, or all of them."""
        for name in names or [*self._running]:
            self._waiting.pop(name, None)
            if name in self._running:
                self._running[name].cancelled = True

    def progress(self, name: str) -> tuple[str, float] | None:
        """The stage of a job and the share of it that is done, or None if there is no such job."""
        job = self._running.get(name)
        if job is None or job.cancelled:
            return ("", 0.0) if name in self._waiting else None
        return job.stage, job.share

    @property
    def names(self) -> list[str]:
        return [name for name in self._running if self.progress(name)]

    def _changed(self) -> None:
        self.activity += 1

    def _start(self, name: str) -> None:
        if name in self._running or name not in self._waiting:
            return
        job = self._running[name] = self._waiting.pop(name)
        self._changed()
        if self._post:
            in_background(partial(self._work, job, self._post), self._niceness)
        else:
            self._work(job, lambda call: call())

    def _work(self, job: _Job, post: Post) -> None:
        reported = time.monotonic()

        def progress(stage: str, share: float) -> None:
            nonlocal reported
            if job.cancelled:
                raise CancelledError
            due = time.monotonic() > reported + REPORT_EVERY or stage != job.stage
            job.stage, job.share = stage, share
            if due:
                reported = time.monotonic()
                post(self._changed)

        deliver: Callable[[], None] | None = None
        try:
            deliver = partial(job.done, job.work(progress))
        except CancelledError:
            pass
        except Exception as error:
            deliver = partial(job.failed, explain(error))
        post(partial(self._finish, job, deliver))

    def _finish(self, job: _Job, deliver: Callable[[], None] | None) -> None:
        del self._running[job.name]
        try:
            if deliver and not job.cancelled:
                deliver()
        finally:
            self._changed()
            self._start(job.name)
