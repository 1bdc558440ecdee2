"""What a browser session needs whatever it shows: redrawing, jobs, messages and its address."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import panel as pn
import param
from bokeh.document import Document

from peaklens.jobs import Jobs, explain


class Notice(NamedTuple):
    text: str
    level: str  # "info" fades; "warning" and "error" stay until they are dismissed


class Session(param.Parameterized):
    """Without a `document`, jobs and redraws run at once, which suits tests."""

    tab = param.String("inspect")
    dialog = param.String("", doc="The open dialog, if any.")
    dark = param.Boolean(False)
    notices = param.Parameter(())
    url = param.Dict({}, doc="The parameters in the page's address.")
    activity = param.Integer(0, doc="Counts up whenever a job starts, advances or ends.")

    def __init__(self, document: Document | None, url: Mapping[str, str]) -> None:
        super().__init__(url=dict(url))
        self._document, self._closed = document, False
        self._stale: dict[Callable[[], None], str | None] = {}
        self._redraw_due = False
        self.jobs = Jobs(self._post if document else None, self._count_activity, self.fail)
        self.param.watch(lambda *_: self._schedule_redraw(), ["tab", "dialog"])

    def watch(self, draw: Callable[[], None], *names: str, shown_in: str | None = None) -> None:
        """Call `draw()` now, and once after each burst of changes to these parameters.

        While `shown_in`, the name of a tab or dialog, is hidden, the call waits until it is shown.
        """

        def mark(*_: Any) -> None:
            self._stale[draw] = shown_in
            self._schedule_redraw()

        self.param.watch(mark, list(names))
        draw()

    def redraw(self) -> None:
        """Bring the visible views up to date, in one message to the browser."""
        self._redraw_due = True
        try:
            with pn.io.hold(self._document):
                while draw := self._next_visible():
                    del self._stale[draw]
                    self.attempt(draw)
        finally:
            self._redraw_due = False

    def attempt(self, action: Callable[[], Any]) -> bool:
        """Run `action`. If it fails, tell the user why and return False."""
        try:
            action()
        except Exception as error:
            self.fail(explain(error))
            return False
        return True

    def notify(self, text: str, level: str = "info") -> None:
        kept = [old for old in self.notices if old.level != "info" and old.text != text]
        self.notices = (*kept[-2:], Notice(text, level))

    def fail(self, text: str) -> None:
        if Notice(text, "error") not in self.notices:
            self.notify(text, "error")

    def set_url(self, **values: object) -> None:
        """Put parameters into the page's address. None takes one out."""
        merged = self.url | values
        self.url = {name: str(value) for name, value in merged.items() if value is not None}

    def close(self) -> None:
        self._closed = True
        self.jobs.cancel()

    def _next_visible(self) -> Callable[[], None] | None:
        visible = (None, self.tab, self.dialog)
        return next((draw for draw, place in self._stale.items() if place in visible), None)

    def _schedule_redraw(self) -> None:
        if self._redraw_due:
            return
        if self._document is None:
            self.redraw()
        else:
            self._redraw_due = True
            self._post(lambda: None)

    def _post(self, call: Callable[[], None]) -> None:
        """Run `call` on the page's thread. Any thread may ask."""
        if self._document and not self._closed:
            self._document.add_next_tick_callback(partial(self._run, call))

    def _run(self, call: Callable[[], None]) -> None:
        if not self._closed:
            self._redraw_due = True
            with pn.io.hold(self._document):
                self.attempt(call)
                self.redraw()

    def _count_activity(self) -> None:
        self.activity += 1
