"""One browser session: where the user is, and when the views are drawn again."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import param

from peaklens.background import QUIET_NICENESS
from peaklens.session.actions import DeclinedError, Router
from peaklens.session.address import Address
from peaklens.session.jobs import Jobs, explain
from peaklens.session.link import Link
from peaklens.session.notices import LONG, Notices

IDLE_PAUSE, BUSY_PAUSE = 30, 300  # milliseconds

type Draw = Callable[[], None]


class Session(param.Parameterized):
    """Without a `link`, jobs and redraws run at once, which suits tests."""

    tab: str = param.String("inspect")
    dialog: str = param.String("", doc="The open dialog, if any.")
    dark: bool = param.Boolean(False)

    def __init__(self, url: Mapping[str, str] | None = None, link: Link | None = None) -> None:
        super().__init__()
        self._link, self._closed = link or Link(), False
        self._draws: dict[Draw, str | None] = {}  # with where each is shown
        self._stale: set[Draw] = set()
        self._redraw_due = False
        # What is sent while the browser still builds the page is lost, so views wait for its word.
        self.listening = not self._link.is_live
        self.tell: Callable[..., None] = lambda command, **details: None  # see `Shell.tell`
        self.address = Address(values=dict(url or {}))
        self.notices, self.actions = Notices(), Router()
        self.jobs = Jobs(self._post if self._link.is_live else None, self.notices.fail)
        # For looks that are too frequent to show in the header, and for work that is done ahead.
        self.quiet_jobs = Jobs(
            self._post if self._link.is_live else None, self.notices.fail, QUIET_NICENESS
        )
        self.param.watch(lambda *_: self._schedule_redraw(), ["tab", "dialog"])
        self.address.keep(self, "tab")

    def watch(self, draw: Draw, parameters: Iterable[param.Parameter], place: str | None) -> None:
        """Call `draw()` now, and once after each burst of changes to these parameters.

        Calls come in the order of their `watch`. While `place`, a tab or dialog, is hidden, the
        call waits.
        """

        def mark(*_: Any) -> None:
            self._stale.add(draw)
            self._schedule_redraw()

        self._draws[draw] = place
        for parameter in parameters:
            parameter.owner.param.watch(mark, parameter.name)
        self.attempt(draw)

    def respond(
        self, action: Callable[[], object] = lambda: None, then: Draw = lambda: None
    ) -> None:
        """Run `action`, bring the visible views up to date, and run `then` last."""
        if self._closed:
            return
        self._redraw_due = True
        try:
            with self._link.hold():
                self.attempt(action)
                self.notices.drop_outdated()
                while self.listening and (draw := self._next_visible()):
                    self._stale.remove(draw)
                    self.attempt(draw)
                then()
        finally:
            self._redraw_due = False

    def attempt(self, action: Callable[[], object]) -> bool:
        """Run `action`. If it fails, tell the user why and return False."""
        try:
            action()
            return True
        except DeclinedError as news:
            self.notices.add(str(news), holds=news.holds)
        except Exception as error:
            self.notices.add(explain(error), "error", seconds=LONG)
        return False

    def later(self, action: Callable[[], None], milliseconds: int) -> None:
        self._link.later(partial(self.respond, action), milliseconds)

    def run_when_idle(self, tasks: list[partial[Any]], *, after: int) -> None:
        """Take tasks off the list one by one, with pauses in which keys are answered.

        They wait for any job, since they would keep the interpreter from it.
        """

        def step() -> None:
            if tasks and self.jobs.names:
                self.later(step, BUSY_PAUSE)
            elif tasks:
                tasks.pop(0)()
                self.later(step, IDLE_PAUSE)

        self.later(step, after)

    def close(self) -> None:
        self._closed = True
        self.jobs.cancel()
        self.quiet_jobs.cancel()

    def _next_visible(self) -> Draw | None:
        visible = (None, self.tab, self.dialog)
        due = (draw for draw, place in self._draws.items() if place in visible)
        return next(filter(self._stale.__contains__, due), None)

    def _schedule_redraw(self) -> None:
        if not self._redraw_due:
            self._redraw_due = True
            self._post(lambda: None)

    def _post(self, call: Callable[[], None]) -> None:
        if not self._closed:
            self._link.post(partial(self.respond, call))
