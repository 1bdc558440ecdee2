"""What the other methods say about the open peak."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import param

from peaklens.model.state import State
from peaklens_core.analysis import Result
from peaklens_core.deconvolution.calls import Calls
from peaklens_core.deconvolution.deconvolver import Deconvolver
from peaklens_core.methods import AGMM, BAYES, KMEANS, PLATE_MODEL, TITLES
from peaklens_core.review.doubts import find_doubts
from peaklens_core.settings import Settings
from peaklens_core.support.parallel import Progress

COMPARED = tuple(method.name for method in (PLATE_MODEL, BAYES, KMEANS, AGMM))
QUICKEST_FIRST = tuple(method.name for method in (KMEANS, PLATE_MODEL, BAYES, AGMM))


class Value(NamedTuple):
    """One gene in one well by one method. Whatever is unknown is NaN."""

    position: float = np.nan
    low: float = np.nan
    high: float = np.nan
    z: float = np.nan
    fold_change: float = np.nan  # log2


def values_of(result: Result, color: int, well: int, calls: Calls | None = None) -> list[Value]:
    """The genes of a colour, major first. `calls` are that colour's, in place of the result's."""
    rows = result.plate.assay.rows[color]
    calls = calls or result.calls.copy(rows)
    scores = zip(result.levels.z[rows, well], result.levels.fold_change[rows, well], strict=True)
    return [
        Value(calls.position[gene, well], *calls.interval(gene, well), z, change)
        for gene, (z, change) in enumerate(scores)
    ]


class Comparisons(param.Parameterized):
    """Each method with its default settings and no decisions on peaks, on the same kept wells.

    Their arrows come first, colour by colour. Their z-scores need the whole plate and follow.
    """

    results = param.Dict({})
    ready = param.Boolean(False, doc="Whether every method can call a colour without delay.")

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._basis: Any = None
        self._whole: dict[str, Calls] = {}  # these stay true while the z-scores are redone
        state.results.param.watch(self._follow, "result")
        self._follow()

    def values(self, method: str) -> list[Value] | None:
        """A method's values for the open peak, or None while there are none."""
        state = self._state
        well = state.plate.well_index(state.selection.well)
        if method == "published":
            return self._published()
        if method in self.results:
            return values_of(self.results[method], state.selection.color, well)
        if not self.ready:
            return None
        if calls := self._whole.get(method):
            rows = range(len(calls.position))[state.plate.assay.rows[state.selection.color]]
        else:
            calls = self._call(method, state.selection.color)
            rows = range(len(calls.position))
        return [Value(calls.position[row, well], *calls.interval(row, well)) for row in rows]

    def _published(self) -> list[Value] | None:
        state = self._state
        tables = state.opened.published_expression, state.opened.published_zscores
        if all(table is None for table in tables):
            return None

        def look_up(table: Any, probe: str) -> float:
            known = (
                table is not None and probe in table.index and state.selection.well in table.columns
            )
            return float(table.at[probe, state.selection.well]) if known else np.nan

        probes = state.plate.assay.genes.index[state.plate.assay.rows[state.selection.color]]
        pairs = [[look_up(table, probe) for table in tables] for probe in probes]
        return [Value(np.log2(level) if level > 0 else np.nan, z=z) for level, z in pairs]

    def _follow(self, *_: Any) -> None:
        state, result = self._state, self._state.result
        if result is None:
            self._basis, self._whole = None, {}
            self.param.update(results={}, ready=False)
            return
        verdicts = tuple(decision for decision in result.decisions if decision.color is None)
        basis = result.settings.untuned().changed(method=PLATE_MODEL.name), verdicts
        if basis == self._basis:
            return
        self._basis = basis
        self.results = {}
        if self.ready:
            self._next()
            return
        self._call = lru_cache(maxsize=64)(partial(_call_color, result.deconvolver))
        call, deconvolver, color = self._call, result.deconvolver, state.selection.color

        def warm_up(progress: Progress) -> None:
            find_doubts(result)  # The queue goes first, since a kernel to compile would hold it up.
            for index, method in enumerate(QUICKEST_FIRST):
                progress("Preparing the other methods", index / len(QUICKEST_FIRST))
                deconvolver.caller(Settings(method), progress)
                call(method, color)

        state.jobs.run("comparisons", warm_up, self._next)

    def _next(self, result: Result | None = None) -> None:
        self.ready = True
        if result:
            self._whole[result.settings.method] = result.calls
            self.results = self.results | {result.settings.method: result}
        if method := next((m for m in QUICKEST_FIRST if m not in self.results), None):
            settings, verdicts = self._basis
            analyze = partial(self._state.opened.loaded.result, settings.changed(method=method))

            def work(progress: Progress) -> Result:
                words = f"Comparing with {TITLES[method]}"  # the page's own peaks are called
                return analyze(verdicts, lambda _, share: progress(words, share))

            self._state.jobs.run("comparisons", work, self._next)


def _call_color(deconvolver: Deconvolver, method: str, color: int) -> Calls:
    return deconvolver.caller(Settings(method)).call(deconvolver.plate.color_reads(color))
