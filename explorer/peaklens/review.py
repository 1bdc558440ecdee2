"""A curator's way through the review queue."""

from typing import Any, NamedTuple

import param

from peaklens.search import Match, find
from peaklens.state import State
from peaklens_core import triage
from peaklens_core.analysis import Result
from peaklens_core.decisions import Decision

LENGTH = 100  # items listed at a time
REFILL = 15  # the list is ranked again when so few are left
REVIEWED = {"open": False, "reviewed": True, "all": None}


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


class Review(param.Parameterized):
    """The list keeps its order while single peaks are decided, so the next one is the one seen.

    It is ranked again after any wider change, but that never moves the selection.
    """

    kind = param.Selector(objects=["peaks", "colors"])
    reason = param.String("")
    where = param.String("", doc="Words that name a gene, a colour, wells or a treatment.")
    show = param.Selector(objects=list(REVIEWED))

    queue = param.Parameter(None)
    items = param.Parameter(())

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._ranked: tuple[Any, tuple[Decision, ...]] = None, ()  # settings and decisions
        self._listed: list[Item] = []
        self._match = Match()
        self._cursor = -1
        state.param.watch(self._forget, "loaded")
        state.param.watch(self._follow, "result")
        state.param.watch(self._tick, "decisions")
        state.param.watch(self._track, ["well", "color"])
        self.param.watch(self._list, ["kind", "reason", "where", "show", "queue"])

    @property
    def open_item(self) -> Item | None:
        """The item that the page shows, if it is in the list."""
        state = self._state
        shown = (i for i in self.items if i.color == state.color and i.well in ("", state.well))
        return next(shown, None)

    def narrow(self, where: str) -> None:
        self._match = find(self._state.plate, where)
        self.where = where.strip()

    def rank(self) -> None:
        """Rank the latest result afresh."""
        result: Result | None = self._state.result
        if result is None:
            return

        def work(progress: Any) -> triage.Queue:
            progress("Ranking peaks", 0.0)
            return triage.review_queue(result)

        def done(queue: triage.Queue) -> None:
            self._ranked = result.settings, result.decisions
            self.queue = queue

        self._state.jobs.run("queue", work, done, interrupt=False)

    def go(self, item: Item) -> None:
        """Open an item. A colour opens at its most doubtful well."""
        well = item.well
        if not well:
            worst = self.queue.peaks(color=item.color, wells=self._match.wells or None, limit=1)
            well = next(iter(worst["well"]), self._state.well)
        self._state.select(well, item.color)
        self._track()

    def step(self, direction: int) -> None:
        """Open the item below or above, reviewed or not."""
        if not self.items:
            self._state.notify("The queue is empty." if self.queue else "The queue is on its way.")
            return
        self.go(self.items[min(max(self._cursor + direction, 0), len(self.items) - 1)])

    def advance(self) -> None:
        """Open the next item that awaits a decision."""
        after, shown = self._cursor + 1, self.open_item
        ahead = self.items[after:] + self.items[:after]
        if item := next((i for i in ahead if not i.reviewed and i != shown), None):
            self.go(item)
        elif self.items:
            self._state.notify("Nothing is left to review in this list.")

    def _forget(self, *_: Any) -> None:
        self._match, self._ranked = Match(), (None, ())
        self.param.update(queue=None, where="")

    def _since_ranking(self) -> tuple[Decision, ...]:
        known = set(self._ranked[1])
        return tuple(decision for decision in self._state.decisions if decision not in known)

    def _follow(self, *_: Any) -> None:
        state, (settings, decisions) = self._state, self._ranked
        if not state.current:
            return
        added = self._since_ranking()
        undone = state.decisions[: len(decisions)] != decisions
        wide = any(len(decision.wells) != 1 or decision.color is None for decision in added)
        left = sum(not item.reviewed for item in self.items)
        used_up = added and len(self.items) == LENGTH and left <= REFILL
        if settings != state.settings or undone or wide or used_up:
            self.rank()

    def _list(self, *_: Any) -> None:
        self._listed, self._cursor = [], -1
        if self.queue is not None:
            filters = self.reason or None, self._match.color, self._match.wells or None
            table = getattr(self.queue, self.kind)(*filters, REVIEWED[self.show], LENGTH)
            self._listed = [
                Item(
                    row.get("well", ""),
                    int(row["color"]),
                    row["genes"],
                    row["reasons"],
                    row.get("chance", row.get("wrong_wells")),
                    row.get("z_change", 0.0),
                    bool(row["reviewed"]),
                )
                for row in table.to_dict("records")
            ]
        self._tick()
        self._track()

    def _tick(self, *_: Any) -> None:
        """Tick off what has been decided since the ranking."""
        peaks, colors, excluded = set(), set(), set()
        for decision in self._since_ranking():
            if decision.action == "exclude_well":
                excluded.update(decision.wells)
            wells = decision.wells or self._state.plate.wells
            if len(wells) > 1:
                colors.add(decision.color)
            if len(wells) == 1 or decision.action != "mask":
                peaks.update((well, decision.color) for well in wells)

        def decided(item: Item) -> bool:
            if not item.well:
                return item.color in colors
            return (item.well, item.color) in peaks or item.well in excluded

        self.items = tuple(i._replace(reviewed=i.reviewed or decided(i)) for i in self._listed)

    def _track(self, *_: Any) -> None:
        if item := self.open_item:
            self._cursor = self.items.index(item)
