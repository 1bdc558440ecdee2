"""The most probable pair of positions.

Each gene's own most probable position would not do: where the two orders are nearly tied, those
can be the same one of two clear peaks.
"""

import math

import numpy as np

from peaklens_core.deconvolution.kernel.likelihood import log2
from peaklens_core.deconvolution.kernel.search import Search
from peaklens_core.deconvolution.kernel.tiles import (
    LANES,
    SIDE,
    across,
    at_least,
    down,
    largest,
    load,
    lowest_bit,
)
from peaklens_core.support.parallel import inner_kernel, signed

# Rounding must not choose between two orders, so within this the major gene is the brighter one.
TIE = 0.001  # log2


@inner_kernel
def joint_mode(s: Search, count: int) -> tuple[float, float]:
    """The top of the density, from tiles of log2 mass: a Newton step from the best grid point."""
    widths, top, i, j = s.points[1], np.float32(-np.inf), signed(0), signed(0)
    for tile in range(count):
        first_i, first_j = s.corners[tile, 0], s.corners[tile, 1]
        areas = down(widths, first_i) * across(widths, first_j)
        density = load(s.tiles, tile * LANES) - log2(areas)
        best = largest(density)
        if best > top:
            lane = lowest_bit(at_least(density, best))
            top, i, j = best, first_i + lane // SIDE, first_j + lane % SIDE
    if i < j and _log_density(s, j, i, -np.inf) > top - TIE:
        i, j = j, i

    # The slopes and curvatures of the log density, from the eight neighbours.
    slope_i = slope_j = bend_i = bend_j = twist = 0.0
    for place in range(9):
        di, dj = place // 3 - 1, place % 3 - 1
        drop = _log_density(s, i + di, j + dj, top) - top
        slope_i, bend_i = slope_i + (dj == 0) * di * drop / 2, bend_i + (dj == 0) * di * di * drop
        slope_j, bend_j = slope_j + (di == 0) * dj * drop / 2, bend_j + (di == 0) * dj * dj * drop
        twist += di * dj * drop / 4
    bend_i, bend_j = min(bend_i, -1e-6), min(bend_j, -1e-6)
    if twist * twist > 0.95 * bend_i * bend_j:  # a ridge, along which a step could go anywhere
        twist = 0.0
    determinant = bend_i * bend_j - twist * twist
    step_i = min(max((twist * slope_j - bend_j * slope_i) / determinant, -1.0), 1.0)
    step_j = min(max((twist * slope_i - bend_i * slope_j) / determinant, -1.0), 1.0)
    return s.points[0, i] + step_i * widths[i], s.points[0, j] + step_j * widths[j]


@inner_kernel
def _log_density(s: Search, i: int, j: int, missing: float) -> float:
    row, column = (i - s.corners[0, 0]) % SIDE, (j - s.corners[0, 1]) % SIDE
    blocks, block_i, block_j = len(s.numbers), (i - row) // SIDE, (j - column) // SIDE
    if not (0 <= block_i < blocks and 0 <= block_j < blocks) or s.numbers[block_i, block_j] < 0:
        return missing
    lane = s.numbers[block_i, block_j] * LANES + row * SIDE + column
    return s.tiles[lane] - math.log2(s.points[1, i] * s.points[1, j])
