"""A curator's way through the review queue."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import param

from peaklens.model.search import Match, find
from peaklens.session.actions import DeclinedError
from peaklens.session.notices import LONG
from peaklens_core.decisions import Decision
from peaklens_core.review import doubts, triage
from peaklens_core.review.reviewed import reviewed
from peaklens_core.support.parallel import Progress

if TYPE_CHECKING:
    from peaklens.model.state import State

LENGTH = 100  # items listed at a time
REFILL = 15  # the list is topped up when so few are left
REVIEWED = {"open": False, "reviewed": True, "all": None}
ON_ITS_WAY = "The queue is on its way. Its first item opens as soon as it is ready."


class Item(NamedTuple):
    well: str  # "" for a whole colour
    color: int
    genes: str
    reasons: str
    size: float  # a peak's chance of being wrong, or a colour's expected number of wrong wells
    z_change: float
    reviewed: bool

    @property
    def key(self) -> str:
        return f"{self.well}:{self.color}"

    def is_at(self, well: str, color: int) -> bool:
        return self.color == color and self.well in ("", well)


class Shortlist(NamedTuple):
    """Peaks that another tab has sent for review."""

    title: str
    peaks: tuple[tuple[str, int], ...]


class Review(param.Parameterized):
    """The list keeps its order while single peaks are decided, so the next one is the one seen.

    It is ranked again after any wider change, but that never moves the selection.
    """

    kind: str = param.Selector(objects=["peaks", "colors"])
    reason: str = param.String("")
    where: str = param.String("", doc="Words that name genes, colours, wells or treatments.")
    match: Match = param.ClassSelector(class_=Match, default=Match(), doc="What they name.")
    show: str = param.Selector(objects=list(REVIEWED))
    shortlist: Shortlist | None = param.ClassSelector(class_=Shortlist)

    queue: triage.Queue | None = param.ClassSelector(class_=triage.Queue)
    items: tuple[Item, ...] = param.ClassSelector(class_=tuple, default=())

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._ranked: tuple[Any, tuple[Decision, ...]] = None, ()  # settings and decisions
        self._listed: list[Item] = []
        self._place = ""  # the key of the item that was opened last
        self._length, self._truncated = LENGTH, False
        self._is_waiting = False  # for the queue, to open its first item
        state.opened.param.watch(self._forget, "loaded")
        state.opened.param.watch(self._prepare, "loaded")
        state.results.param.watch(self._follow, "result")
        state.saved.param.watch(self._tick, "decisions")
        state.selection.param.watch(self._stop_waiting, ["well", "color"])
        self.param.watch(self._filter, ["kind", "reason", "match", "show", "shortlist"])
        self.param.watch(self._arrived, "queue")
        self._follow()

    @property
    def open_item(self) -> Item | None:
        """The item that the page shows, if it is in the list."""
        peak = self._state.selection.well, self._state.selection.color
        return next((item for item in self.items if item.is_at(*peak)), None)

    def lists_whole(self, wells: tuple[str, ...]) -> bool:
        """Whether the items are colours in just these wells, or with none in all wells."""
        is_narrower = self.reason or self.shortlist
        return self.kind == "colors" and wells == self.match.wells and not is_narrower

    def narrow(self, where: str) -> None:
        self.param.update(match=find(self._state.plate, where), where=where.strip())
        if self.match.note:
            self._state.notices.add(self.match.note, seconds=LONG)

    def show_only(self, title: str, peaks: Iterable[tuple[str, int]]) -> None:
        """List just these (well, colour) pairs under a title, and open the first in Inspect."""
        unfiltered = {"kind": "peaks", "reason": "", "where": "", "match": Match(), "show": "all"}
        self.param.update(shortlist=Shortlist(title, tuple(peaks)), **unfiltered)
        self._state.inspect()
        self.step(1)

    def show_all(self) -> None:
        self.param.update(shortlist=None, show="open")

    def rank(self) -> None:
        """Rank the latest result afresh."""
        result = self._state.result
        if result is None:
            return

        def work(progress: Progress) -> triage.Queue:
            progress("Ranking peaks", 0.0)
            return triage.review_queue(result)

        def done(queue: triage.Queue) -> None:
            self._ranked = result.settings, result.decisions
            self.queue = queue

        self._state.jobs.run("queue", work, done, interrupt=False)

    def _prepare(self, _: Any) -> None:
        """The ranking needs a second method's calls, and the fit leaves a core free at times."""
        deconvolver = self._state.opened.loaded.deconvolver
        work = partial(doubts.second_opinion, deconvolver)
        self._state.session.quiet_jobs.run("second opinion", work, lambda _: None)

    def go(self, item: Item) -> None:
        """Open an item. A colour opens at its most doubtful well."""
        selection, well = self._state.selection, item.well
        if not well and self.queue:
            filters = self._filters
            filters["color"] = item.color
            worst = self.queue.peaks(**filters, limit=1)
            well = next(iter(worst["well"]), selection.well)
        selection.select(well, item.color)
        self._place = item.key

    def resume_here(self) -> None:
        """Go on from the open peak, if it is listed. Merely passing over a peak does not."""
        if item := self.open_item:
            self._place = item.key

    def step(self, direction: int) -> None:
        """Open the item below or above. After a look elsewhere, return to an undecided one."""
        self._require_queue()
        if self._cursor + direction >= len(self.items) and self._truncated:
            self._fill(self._length + LENGTH)
        at = self._cursor
        if at < 0:
            at = 0
        elif self.items[at].reviewed or self.items[at] == self.open_item:
            at += direction
        if not 0 <= at < len(self.items):
            raise DeclinedError(f"The list has no {'further' if at > 0 else 'earlier'} item.")
        self.go(self.items[at])

    def advance(self) -> None:
        """Open the next item that awaits a decision."""
        self._require_queue()
        at = max(self._cursor, 0)
        if self._truncated and sum(not item.reviewed for item in self.items[at:]) < REFILL:
            self._fill(sum(not item.reviewed for item in self.items[:at]) + LENGTH)
            at = max(self._cursor, 0)
        ahead, shown = self.items[at:] + self.items[:at], self.open_item
        item = next((i for i in ahead if not i.reviewed and i != shown), None)
        if item is None:
            raise DeclinedError("Nothing is left to review in this list.")
        self.go(item)

    def refuse_while_waiting(self) -> None:
        """After a step that is still to come, a decision is not meant for the open peak."""
        if self._is_waiting:
            raise DeclinedError(f"Nothing was decided. {ON_ITS_WAY}", lambda: self._is_waiting)

    def _require_queue(self) -> None:
        if self.queue is None:
            self._is_waiting = True
            raise DeclinedError(ON_ITS_WAY, lambda: self._is_waiting)
        if not self.items:
            raise DeclinedError("The list is empty.")

    def _stop_waiting(self, *_: Any) -> None:
        self._is_waiting = False

    def _arrived(self, _: Any) -> None:
        self._fill(self._length)
        if self.queue and self._is_waiting:
            self._is_waiting = False
            if self.items and self._state.session.tab == "inspect":
                self.go(self.items[0])

    @property
    def _cursor(self) -> int:
        """Where the curator is in the list, or -1 before its top."""
        return next((at for at, item in enumerate(self.items) if item.key == self._place), -1)

    @property
    def _filters(self) -> dict[str, Any]:
        return {
            "reason": self.reason or None,
            "color": self.match.colors or None,
            "wells": self.match.wells or None,
            "among": self.shortlist and self.shortlist.peaks,
        }

    def _filter(self, *_: Any) -> None:
        self._place = ""
        self._fill(LENGTH)
        self._follow()

    def _forget(self, *_: Any) -> None:
        self._ranked, self._place = (None, ()), ""
        self.param.update(queue=None, where="", match=Match(), shortlist=None)

    def _since_ranking(self) -> tuple[Decision, ...]:
        known = set(self._ranked[1])
        return tuple(decision for decision in self._state.decisions if decision not in known)

    def _follow(self, *_: Any) -> None:
        state, (settings, decisions) = self._state, self._ranked
        if not state.results.current:
            return
        added = self._since_ranking()
        undone = state.decisions[: len(decisions)] != decisions
        wide = any(len(decision.wells) != 1 or decision.color is None for decision in added)
        if settings != state.settings or undone or wide or (added and self.show != "open"):
            self.rank()

    def _fill(self, length: int) -> None:
        """List the worst items, leaving out what is reviewed if the filter says so."""
        self._listed, self._length, self._truncated = [], length, False
        if self.queue is not None:
            limit = length + len(self._since_ranking())
            ranked = self.queue.peaks if self.kind == "peaks" else self.queue.colors
            table = ranked(**self._filters, reviewed=REVIEWED[self.show], limit=limit)
            self._truncated = len(table) == limit
            self._listed = list(map(_item, table.to_dict("records")))
            if self.show == "open":
                self._listed = [
                    item
                    for item, now in zip(self._listed, self._ticked(), strict=True)
                    if not now.reviewed or item.key == self._place
                ]
        self._tick()

    def _tick(self, *_: Any) -> None:
        self.items = self._ticked()

    def _ticked(self) -> tuple[Item, ...]:
        """The listed items, with what has been decided since the ranking marked as reviewed."""
        if not self._listed:
            return ()
        plate, added = self._state.plate, self._since_ranking()
        done = reviewed(plate, added)
        excluded = {well for d in added if d.action == "exclude_well" for well in d.wells}
        column = {well: index for index, well in enumerate(plate.wells)}

        def is_done(item: Item) -> bool:
            if not item.well:
                return done.colors[item.color]
            return item.well in excluded or done.peaks[item.color, column[item.well]]

        return tuple(i._replace(reviewed=True) if is_done(i) else i for i in self._listed)


def _item(row: dict[str, Any]) -> Item:
    size, z_change = (row["chance"], row["z_change"]) if "well" in row else (row["wrong_wells"], 0)
    where = row.get("well", ""), int(row["color"])
    return Item(*where, row["genes"], row["reasons"], size, z_change, bool(row["reviewed"]))
