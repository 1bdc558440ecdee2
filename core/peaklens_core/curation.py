"""Applying a curator's decisions to a method's calls."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from scipy.special import ndtri

from peaklens_core.decisions import Decision
from peaklens_core.deconvolution.calls import LEVELS, Calls
from peaklens_core.deconvolution.methods import Deconvolution
from peaklens_core.errors import InputError
from peaklens_core.normal import MEDIAN_ERROR
from peaklens_core.plate import Plate

APART = 0.5  # log2 distance beyond which two calls are different peaks


class Curated(NamedTuple):
    calls: Calls
    changed: np.ndarray  # genes × wells: whether a decision changed the value


ByColor = dict[int, list[Decision]]
# The calls that were curated last, if still in use. The next decision redoes only its own colour.
_latest: WeakKeyDictionary[Deconvolution, tuple[ByColor, Callable[[], Calls | None]]]
_latest = WeakKeyDictionary()


def well_indices(plate: Plate, decision: Decision) -> np.ndarray:
    """Where the decision's wells stand on the plate."""
    if not decision.wells:
        return np.arange(len(plate.wells))
    return np.array([plate.well_index(well) for well in decision.wells], np.int64)


def check(plate: Plate, decision: Decision) -> None:
    """Raise `InputError` if the decision does not fit the plate."""
    well_indices(plate, decision)
    if decision.color is None:
        return
    needs_pair = decision.action in ("swap", "brighter") or decision.minor is not None
    if plate.assay.gene_count(decision.color) == 1 and needs_pair:
        raise InputError(f"Colour {decision.color} holds one gene; '{decision.action}' needs two.")


def masked_reads(plate: Plate, color: int, decisions: Iterable[Decision]) -> np.ndarray:
    """Which of `plate.color_reads(color)` the decisions mask."""
    reads = plate.color_reads(color)
    masked = np.zeros(len(reads.values), bool)
    for decision in decisions:
        if decision.action == "mask" and decision.color == color:
            chosen = np.isin(np.arange(len(plate.wells)), well_indices(plate, decision))
            in_band = (reads.values >= decision.low) & (reads.values <= decision.high)
            masked |= in_band & np.repeat(chosen, plate.counts[color])
    return masked


def well_verdicts(plate: Plate, decisions: Iterable[Decision]) -> dict[int, bool]:
    """For each well that a curator ruled on, whether it is kept."""
    return {
        int(well): decision.action == "include_well"
        for decision in decisions
        if decision.color is None
        for well in well_indices(plate, decision)
    }


def pin_order(plate: Plate, calls: Calls, decision: Decision) -> Decision:
    """An `accept` or `swap` that also says which gene is the brighter one in each well."""
    assert decision.color is not None
    wells = well_indices(plate, decision)
    major, minor = calls.position[plate.assay.rows[decision.color]][:, wells]
    called = np.isfinite(major + minor)
    if not called.any():
        if decision.action == "accept":
            return decision
        raise InputError(f"Colour {decision.color} has no call to swap there.")
    major_brighter = (major > minor) == (decision.action == "accept")
    return replace(
        decision,
        wells=tuple(plate.wells[well] for well in wells[called]),
        brighter=tuple("major" if value else "minor" for value in major_brighter[called]),
    )


def curate(source: Deconvolution, decisions: Sequence[Decision]) -> Curated:
    """The whole plate's calls after the decisions. Each `take` must be pinned."""
    by_color: ByColor = defaultdict(list)
    for decision in decisions:
        if decision.color is not None:
            by_color[decision.color].append(decision)
    if not by_color:
        return Curated(source.calls, np.zeros(source.calls.position.shape, bool))
    applied, reference = _latest.get(source, ({}, lambda: None))
    if (start := reference()) is None:
        applied, start = {}, source.calls
    calls = start.copy()
    for color in by_color.keys() | applied.keys():
        if (own := by_color.get(color, [])) != applied.get(color, []):
            for name, values in curate_color(source, color, own).arrays().items():
                getattr(calls, name)[source.plate.assay.rows[color]] = values
    _latest[source] = by_color, ref(calls)
    return Curated(calls, differs(source.calls.position, calls.position))


def differs(before: np.ndarray, after: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
    """Where two arrays of positions differ, a value that went missing included."""
    return (np.abs(before - after) > tolerance) | (np.isnan(before) != np.isnan(after))


def curate_color(source: Deconvolution, color: int, decisions: Sequence[Decision]) -> Calls:
    """One colour's calls: refitted without masked reads, then edited in the decisions' order."""
    plate = source.plate
    calls = source.calls.copy(plate.assay.rows[color])
    if (masked := masked_reads(plate, color, decisions)).any():
        kept = plate.color_reads(color).keep(~masked)
        touched = np.diff(kept.offsets) != plate.counts[color]
        for name, values in source.recall(kept).arrays().items():
            getattr(calls, name)[:, touched] = values[:, touched]
    for decision in decisions:
        wells = well_indices(plate, decision)
        if decision.action == "no_call":
            for values in calls.arrays().values():
                values[:, wells] = np.nan
        elif decision.action in ("position", "take"):
            _place(calls, wells, decision, source)
        elif decision.brighter and len(calls.position) == 2:
            lead = calls.position[0, wells] - calls.position[1, wells]
            wrong = np.where(np.array(decision.brighter) == "major", lead < 0, lead > 0)
            _exchange(calls, wells[wrong])
        elif decision.action == "swap":
            _exchange(calls, wells)
    return calls


def _place(calls: Calls, wells: np.ndarray, decision: Decision, source: Deconvolution) -> None:
    """Give each stated gene that position, as sure as its share of the beads allows."""
    model = source.parameters
    beads = source.plate.counts[decision.color, wells]
    shares = (model.major_share, 1 - model.major_share) if len(calls.position) == 2 else (1.0,)
    for row, (position, share) in enumerate(
        zip((decision.major, decision.minor), shares, strict=False)
    ):
        if position is None:
            continue
        error = MEDIAN_ERROR * model.sigma(position) / np.sqrt(np.maximum(beads * share, 1))
        calls.position[row, wells], calls.sd[row, wells] = position, error
        if calls.quantiles is not None and calls.mean is not None and calls.flip is not None:
            calls.quantiles[row, wells] = position + np.outer(error, ndtri(LEVELS))
            calls.mean[row, wells], calls.flip[row, wells] = position, 0


def _exchange(calls: Calls, wells: np.ndarray) -> None:
    """Exchange the two genes, and drop the posterior's doubt about their order."""
    for values in calls.arrays().values():
        values[:, wells] = values[::-1, wells]
    if calls.quantiles is None or calls.mean is None or calls.flip is None:
        return
    for well in wells[calls.flip[0, wells] > LEVELS[0]]:
        position = calls.position[:, well]
        if abs(position[0] - position[1]) < APART:
            continue
        for row, quantiles in enumerate(calls.quantiles[:, well]):
            own_side = (quantiles > position.mean()) == (position[row] > position.mean())
            if own_side.sum() > 1:
                levels = LEVELS[own_side]
                spread = levels[0] + LEVELS * (levels[-1] - levels[0])
                quantiles[:] = np.interp(spread, levels, quantiles[own_side])
                low, high = np.interp([0.1587, 0.8413], LEVELS, quantiles)
                calls.mean[row, well], calls.sd[row, well] = (low + high) / 2, (high - low) / 2
        calls.flip[:, well] = 0
