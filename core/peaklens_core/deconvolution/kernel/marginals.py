"""From the tiles of a joint posterior to each gene's marginal and its summaries."""

import math
from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.calls import LEVELS
from peaklens_core.deconvolution.kernel.likelihood import exp2, log2
from peaklens_core.deconvolution.kernel.search import Search
from peaklens_core.deconvolution.kernel.tiles import (
    LANES,
    SIDE,
    across,
    at_least,
    column_sums,
    down,
    load,
    lowest_bit,
    maximum,
    row_sums,
    running_sums,
    store,
    total,
)
from peaklens_core.support.parallel import inner_kernel, unsigned

SLICE_OFFSETS = ((np.arange(SIDE) + 0.5) / SIDE - 0.5).astype(np.float32)
# For a tile whose major gene starts -8 to 7 points above its minor one: 1 where the major gene is
# the brighter one, and half where they tie.
_AHEAD = np.arange(-SIDE, SIDE)[:, None, None] + np.subtract.outer(range(SIDE), range(SIDE))
BRIGHTER = np.heaviside(_AHEAD, 0.5).astype(np.float32).ravel()


class Marginals(NamedTuple):
    """Scratch space for one histogram after another."""

    mass: np.ndarray  # 2 × grid points, with one spare point in front and padding behind
    logs: np.ndarray
    slices: np.ndarray  # 2 × 8·points: the refined marginals, not normalised
    below: np.ndarray  # the mass up to the end of each slice


def new_marginals(points: int) -> Marginals:
    shapes = (2, points + 2 * LANES), points + 2 * LANES, (2, points * SIDE), points * SIDE
    return Marginals(*(np.zeros(shape, np.float32) for shape in shapes))


@inner_kernel
def sum_tiles(s: Search, m: Marginals, count: int, top: float) -> float:
    """Turn log2 tiles into mass and sum them into `m.mass`.

    Returns the chance that the major gene is the brighter one.
    """
    whole = brighter = 0.0
    for tile in range(count):
        i, j = s.corners[tile, 0], s.corners[tile, 1]
        mass = exp2(load(s.tiles, tile * LANES) - top)
        store(s.tiles, tile * LANES, mass)
        by_minor = column_sums(mass)
        store(m.mass[0], 1 + i, across(m.mass[0], 1 + i) + row_sums(mass))
        store(m.mass[1], 1 + j, across(m.mass[1], 1 + j) + by_minor)
        own = total(by_minor)
        whole += own
        if abs(i - j) < SIDE:
            brighter += total(mass * load(BRIGHTER, (SIDE + i - j) * LANES))
        else:
            brighter += own * (i > j)
    return brighter / whole


@inner_kernel
def summarize(
    s: Search, m: Marginals, count: int, gene: int, edges: np.ndarray, quantiles: np.ndarray
) -> tuple[float, float]:
    """Fill one gene's `quantiles`, and return its mean and sd.

    The grid is coarser than a sharp posterior, so each point's stretch is cut into eight slices
    along the parabola through the log-marginal at the point and its neighbours.
    """
    mass, slices = m.mass[gene], m.slices[gene]
    first = last = s.corners[0, gene]
    for tile in range(count):
        first, last = min(first, s.corners[tile, gene]), max(last, s.corners[tile, gene])
    points = len(s.numbers) * SIDE
    mass[0], mass[points + 1] = mass[1], mass[points]
    for start in range(first, last + SIDE + 2, LANES):
        store(m.logs, start, log2(maximum(load(mass, start), 2.0**-30)))

    offset = across(SLICE_OFFSETS, 0)
    origin = edges[s.corners[0, gene] * SIDE]
    whole, first_moment, second_moment = np.float32(0), 0.0, 0.0
    for point in range(first, last + 1, SIDE):
        start = point * SIDE
        before, here, after = down(m.logs, point), down(m.logs, point + 1), down(m.logs, point + 2)
        bend = (after + before) * 0.5 - here
        weights = exp2(here + offset * ((after - before) * 0.5 + offset * bend))
        store(slices, start, weights)
        store(m.below, start, running_sums(weights) + whole)
        whole = m.below[start + LANES - 1]
        x = (load(edges, start) + load(edges, start + 1)) * 0.5 - origin
        first_moment += total(weights * x)
        second_moment += total(weights * x * x)
    for point in range(first, last + SIDE + 2):
        mass[point] = 0
    mass[0] = mass[points + 1] = 0

    start = first * SIDE
    for level in range(len(LEVELS)):
        wanted = np.float32(LEVELS[level]) * whole
        while m.below[unsigned(start + LANES - 1)] < wanted:
            start += LANES
        piece = unsigned(start + lowest_bit(at_least(load(m.below, start), wanted)))
        beyond, end = (m.below[piece] - wanted) / slices[piece], edges[piece + unsigned(1)]
        quantiles[level] = end - min(beyond, np.float32(1)) * (end - edges[piece])
    shift = first_moment / whole
    variance = float(second_moment / whole - shift * shift)
    return origin + shift, math.sqrt(max(variance, 0.0))
