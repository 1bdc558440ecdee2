"""The posterior of every histogram of a colour. `bayes` and `plate` differ only in its inputs."""

import math
from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.calls import LEVELS
from peaklens_core.deconvolution.kernel.background import Background
from peaklens_core.deconvolution.kernel.clear_peaks import clear_peaks
from peaklens_core.deconvolution.kernel.grid import SLOTS_PER_LOG2, STRIDE, Grid, read_slot
from peaklens_core.deconvolution.kernel.grouping import (
    WIDEST_GROUP,
    Groups,
    SortedReads,
    group_reads,
    new_groups,
    new_sorted_reads,
    take_reads,
)
from peaklens_core.deconvolution.kernel.likelihood import LOG2_E, Histogram
from peaklens_core.deconvolution.kernel.marginals import (
    Marginals,
    new_marginals,
    sum_tiles,
    summarize,
)
from peaklens_core.deconvolution.kernel.mixture import Mixture, stray_density
from peaklens_core.deconvolution.kernel.modes import joint_mode
from peaklens_core.deconvolution.kernel.search import (
    Counted,
    Search,
    coarse_region,
    fill_prior,
    find_mass,
    find_mass_around,
    forget_tiles,
    new_search,
)
from peaklens_core.deconvolution.kernel.tiles import SIDE
from peaklens_core.plate.plate import ColorReads
from peaklens_core.support.kernel_cache import is_missing_from_cache
from peaklens_core.support.parallel import filling_kernel, inner_kernel, signed

# The grid steps that a group of reads may span, on the fine and on the coarse grid.
FINE_SPAN, COARSE_SPAN = 1.25, 4.0


class Posteriors(NamedTuple):
    """The kernel's output, with wells on the last axis but for `quantiles`. NaN without reads."""

    mode: np.ndarray  # 2 × wells: the joint one, and only where bead counts are summed over
    mean: np.ndarray
    sd: np.ndarray
    major_brighter: np.ndarray  # posterior chance
    tile_count: np.ndarray
    quantiles: np.ndarray  # 2 × wells × LEVELS


class Solution(NamedTuple):
    """`search` and `marginals` still hold the last histogram in full."""

    posteriors: Posteriors
    search: Search
    marginals: Marginals


def flat_prior(wells: int) -> np.ndarray:
    """A prior is 2 × wells × (centre, scale, flat share): see `prior_density`."""
    return np.ones((2, wells, 3), np.float32)


def solve(
    reads: ColorReads, grid: Grid, mixture: Mixture, background: Background, prior: np.ndarray
) -> Solution:
    """Every well's posterior."""
    wells, most = len(reads.offsets) - 1, int(np.diff(reads.offsets).max(initial=0))
    rows = np.full((8, wells), np.nan, np.float32)
    quantiles = np.full((2, wells, len(LEVELS)), np.nan, np.float32)
    out = Posteriors._make([*rows[:6].reshape(3, 2, wells), *rows[6:], quantiles])
    search, marginals = new_search(grid), new_marginals(len(grid.x))
    # The coarse grid can miss a mode by half of its step, which costs each read this much.
    slack = (grid.step * STRIDE / 2 / mixture.narrowest) ** 2 / 2 * LOG2_E
    spans = np.array([min(FINE_SPAN, WIDEST_GROUP / grid.step), COARSE_SPAN]) * min(
        mixture.narrowest, 1
    )
    _solve(
        *(reads.values, reads.offsets, grid.slot_steps, grid.edges, spans, slack, mixture),
        *(background, prior, new_sorted_reads(most), (new_groups(most), new_groups(most))),
        *(search, marginals, out, mixture.counted or None),
    )
    return Solution(out, search, marginals)


def awaits_compilation() -> bool:
    """Whether this is a first start, and what it compiles can be kept."""
    return is_missing_from_cache(_solve)


def reachable_slots(grid: Grid, slots: np.ndarray) -> np.ndarray:
    """The slots in which reads in these ascending `slots`, or the means of groups of them, lie."""
    reach = SLOTS_PER_LOG2 * COARSE_SPAN * grid.slot_steps[slots] + 2
    ends = np.where(np.diff(slots, append=np.inf) < reach, np.roll(slots, -1), slots)
    return np.unique(np.concatenate([slots, *map(np.arange, slots, ends, strict=True)]))


def prior_masses(grid: Grid, prior: np.ndarray) -> np.ndarray:
    """One histogram's prior, given as 2 × 3, at every point of the grid."""
    search = new_search(grid)
    _fill_priors(search, np.ascontiguousarray(prior))
    return search.prior[:, : len(grid.x)]


@filling_kernel
def _fill_priors(s: Search, prior: np.ndarray) -> None:
    for gene in range(2):
        for block in range(len(s.numbers)):
            fill_prior(s, gene, prior[gene], block * SIDE)


@filling_kernel
def _solve(
    values: np.ndarray,
    offsets: np.ndarray,
    slot_steps: np.ndarray,
    edges: np.ndarray,
    spans: np.ndarray,
    slack: float,
    mixture: Mixture,
    background: Background,
    prior: np.ndarray,
    reads: SortedReads,
    groupings: tuple[Groups, Groups],
    s: Search,
    m: Marginals,
    out: Posteriors,
    counted: Counted,
) -> None:
    major, minor, share, alpha_c = mixture.major, mixture.minor, mixture.share, mixture.alpha_c
    for well in range(len(offsets) - 1):
        own = values[offsets[well] : offsets[well + 1]]
        size, priors = len(own), (prior[0, well], prior[1, well])
        if not size:
            continue
        take_reads(own, slot_steps, reads)
        likely_i = likely_j = signed(-1)
        if priors[0][2] < 1:
            likely_i = signed(mixture.rows[read_slot(priors[0][0]), 2])
        if priors[1][2] < 1:
            likely_j = signed(mixture.rows[read_slot(priors[1][0]), 2])
        h = Histogram(size, groupings[0], major, minor, share, alpha_c)
        _fill_groups(reads, size, spans, mixture, background, well, signed(0), groupings[0])

        count, top = signed(0), -np.inf
        if counted is None and mixture.is_compact and min(likely_i, likely_j) >= 0:
            is_clear, i, j = clear_peaks(h, mixture.rows[:, 2], likely_i, likely_j)
            if is_clear:
                count, top = find_mass_around(h, s, priors, i, j)
        if not count:
            _fill_groups(reads, size, spans, mixture, background, well, signed(1), groupings[1])
            missed, rough_alpha = slack * size, alpha_c
            if counted is not None:  # The coarse grid fixes the shares, which an odd split defies.
                missed -= size * math.log2(max(1 - share, 0.05)) / 4
                rough_alpha = min(alpha_c + 1.5 / size, 0.5)
            regions = (
                coarse_region(s, own, mixture, background, well, signed(0)),
                coarse_region(s, own, mixture, background, well, signed(1)),
            )
            rough = Histogram(size, groupings[1], major, minor, share, rough_alpha)
            likely = likely_i, likely_j
            count, top = find_mass(h, rough, s, priors, regions, counted, missed, likely)
        if counted is not None:
            out.mode[0, well], out.mode[1, well] = joint_mode(s, count)
        forget_tiles(s, count)
        out.major_brighter[well], out.tile_count[well] = sum_tiles(s, m, count, top), count
        for gene in range(2):
            summary = summarize(s, m, count, gene, edges, out.quantiles[gene, well])
            out.mean[gene, well], out.sd[gene, well] = summary


@inner_kernel
def _fill_groups(
    reads: SortedReads,
    size: int,
    spans: np.ndarray,
    mixture: Mixture,
    background: Background,
    well: int,
    is_coarse: int,
    groups: Groups,
) -> None:
    for group in range(group_reads(reads, size, spans[is_coarse], groups)):
        groups.rows[group] = mixture.rows[groups.slots[group], is_coarse]
        groups.stray[group] = stray_density(mixture, background, well, groups.slots[group])
