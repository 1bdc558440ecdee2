"""Finding the tiles of a joint posterior that carry mass.

Nearly all of the (major, minor) plane is empty. A coarse grid over the reads finds the modes.
From each, tiles are added for as long as their edges still hold mass, which follows the ridge of
overlapping peaks and the plateau of a gene that could be anywhere.
"""

from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.kernel.background import Background
from peaklens_core.deconvolution.kernel.grid import STRIDE, Grid, read_slot
from peaklens_core.deconvolution.kernel.lattice import (
    Region,
    corner,
    is_peak,
    lattice_shift,
    peak_point,
    profiles,
)
from peaklens_core.deconvolution.kernel.likelihood import Histogram, counted_mixture, fixed_mixture
from peaklens_core.deconvolution.kernel.mixture import Mixture, stray_density
from peaklens_core.deconvolution.kernel.tiles import (
    LANES,
    SIDE,
    STRIP,
    across,
    at_least,
    down,
    down_strip,
    full,
    largest,
    load,
    lowest_bit,
    store,
)
from peaklens_core.deconvolution.prior_density import prior_density
from peaklens_core.support.parallel import inner_kernel, signed, unsigned

# In log2 units below the top of the posterior:
EDGE_CUTOFF = 18.0  # an edge below this does not lead on to the next tile
GUIDED_EDGE_CUTOFF = 12.0  # the same under learned priors, which leave no long plateau to follow
MODE_CUTOFF = 13.0  # a mode below this carries under 0.1% of the mass
# The lanes on a tile's edges, as `at_least` gives them.
FIRST_ROW, FIRST_COLUMN = np.uint64(0xFF), np.uint64(0x0101010101010101)
LAST_ROW, LAST_COLUMN = FIRST_ROW << np.uint64(LANES - SIDE), FIRST_COLUMN << np.uint64(SIDE - 1)


# True to sum over bead counts, or else None: then Numba does not even compile that sum.
type Counted = bool | None


class Search(NamedTuple):
    """The grid, and scratch space for one histogram after another."""

    points: np.ndarray  # see `Grid.points`
    span: float  # of the grid, in log2 units
    prior: np.ndarray  # 2 × points: the mass at those that have been looked at
    coarse: np.ndarray  # tiles of log2 posterior on the coarse grid
    tiles: np.ndarray  # and on the fine grid, in the order of `corners`
    corners: np.ndarray  # tiles × 2: the first point of each gene
    numbers: np.ndarray  # for each block of 8 × 8 points, the tile with its corner there, or -1


def new_search(grid: Grid) -> Search:
    points, blocks = len(grid.x), len(grid.x) // SIDE
    return Search(
        grid.points,
        float(grid.edges[-1] - grid.edges[0]),
        np.empty_like(grid.points),
        np.empty((points // STRIDE) ** 2, np.float32),
        np.empty(points**2, np.float32),
        np.empty((blocks**2, 2), np.int64),
        np.full((blocks, blocks), -1, np.int32),
    )


@inner_kernel
def fill_prior(s: Search, gene: int, prior: np.ndarray, point: int) -> None:
    """One gene's prior mass at eight points."""
    density = prior_density(across(s.points[0], point), prior, s.span)
    store(s.prior[gene], point, density * across(s.points[1], point))


@inner_kernel
def _evaluate(
    h: Histogram,
    s: Search,
    first: int,
    i: int,
    j: int,
    counted: Counted,
    top: float,
    out: np.ndarray,
) -> float:
    """Fill `out` with one tile of log2 posterior, and return its largest value.

    `first` is where the fine or the coarse grid begins among the points.
    """
    minor_prior = across(s.prior[1], first + j)
    if h.share == 1:  # the absent gene spans one tile, whose mass must be 1
        minor_prior = full(minor_prior, 1 / SIDE)
    if counted is not None:
        for row in range(0, SIDE, STRIP):
            weights = down_strip(s.prior, first + i + row) * minor_prior
            strip = counted_mixture(h, unsigned(i + row), unsigned(j), weights, top - MODE_CUTOFF)
            store(out, row * SIDE, strip)
    else:
        weights = down(s.prior, first + i) * minor_prior
        store(out, 0, fixed_mixture(h, unsigned(i), unsigned(j), weights))
    return largest(load(out, 0))


@inner_kernel
def coarse_region(
    s: Search, values: np.ndarray, m: Mixture, background: Background, well: int, gene: int
) -> Region:
    """Where a gene could have a mode, given a histogram's ascending `values`.

    Outer reads are left out while explaining them all could not repay a gene for giving up its
    share of the others.
    """
    size, share, table = len(values), abs(gene - m.share), m.minor if gene else m.major
    if share == 0:
        return Region(signed(0), signed(1))
    budget = max(1 - share, 0.1) ** -min(0.55 * size, 300.0) * 2.0**-MODE_CUTOFF
    low = high = signed(0)
    for from_top in range(2):
        gain, slot = 1.0, unsigned(0)
        for skipped in range(size // 4 + 1):
            slot = read_slot(values[size - 1 - skipped if from_top else skipped])
            density = table[m.rows[slot, 0] + m.rows[slot, 2]]
            gain *= 1 + share * density / (m.alpha_c * stray_density(m, background, well, slot))
            if gain > budget:
                break
        low, high = high, signed(m.rows[slot, 2]) // STRIDE
    points = len(s.numbers) * SIDE // STRIDE
    blocks = min((high - low + 2 + SIDE) // SIDE, points // SIDE)
    return Region(
        min(max((low + high + 1 - blocks * SIDE) // 2, 0), points - blocks * SIDE), blocks
    )


@inner_kernel
def _visit(s: Search, count: int, i: int, j: int) -> int:
    """Queue the tile with its corner at (i, j), unless it is off the grid or already there."""
    last = (len(s.numbers) - 1) * SIDE
    if 0 <= i <= last and 0 <= j <= last and s.numbers[i >> 3, j >> 3] < 0:
        s.numbers[i >> 3, j >> 3] = count
        s.corners[count, 0], s.corners[count, 1] = i, j
        return count + 1
    return count


@inner_kernel
def _flood(
    h: Histogram,
    s: Search,
    priors: tuple,
    counted: Counted,
    cutoff: float,
    done: int,
    count: int,
    top: float,
) -> tuple[int, float]:
    """Evaluate the queued tiles and those that they lead to."""
    while done < count:
        i, j, tile = s.corners[done, 0], s.corners[done, 1], s.tiles[done * LANES :]
        done += 1
        for gene in range(2):
            fill_prior(s, gene, priors[gene], j if gene else i)
        best = _evaluate(h, s, signed(0), i, j, counted, top, tile)
        top = max(top, best)
        # An edge that holds the tile's best may be the foot of a mode next door.
        high = at_least(load(tile, 0), max(min(top - cutoff, best), top - 1.5 * cutoff))
        if high & FIRST_ROW:
            count = _visit(s, count, i - SIDE, j)
        if high & LAST_ROW:
            count = _visit(s, count, i + SIDE, j)
        if h.share < 1 and high & FIRST_COLUMN:
            count = _visit(s, count, i, j - SIDE)
        if h.share < 1 and high & LAST_COLUMN:
            count = _visit(s, count, i, j + SIDE)
    return count, top


@inner_kernel
def find_mass(
    h: Histogram,
    rough: Histogram,
    s: Search,
    priors: tuple,
    regions: tuple[Region, Region],
    counted: Counted,
    slack: float,
    likely: tuple[int, int],
) -> tuple[int, float]:
    """Fill `s.tiles` and `s.corners`. Returns their count and the top of the log2 posterior.

    `rough` is the histogram as the coarse grid sees it, and `slack` is the most by which that can
    miss the height of a mode. `counted` sums over bead counts. The grid point `likely` is always
    looked at, unless it is negative.
    """
    (first_i, rows), (first_j, columns) = regions
    coarse_start = len(s.numbers) * SIDE
    for gene in range(2):
        for block in range(regions[gene].blocks):
            fill_prior(s, gene, priors[gene], coarse_start + regions[gene].first + block * SIDE)
    coarse_top, best_tile = np.float32(-np.inf), 0
    for tile in range(rows * columns):
        i, j = first_i + tile // columns * SIDE, first_j + tile % columns * SIDE
        best = _evaluate(rough, s, coarse_start, i, j, None, -np.inf, s.coarse[tile * LANES :])
        if best > coarse_top:
            coarse_top, best_tile = best, tile

    cutoff = EDGE_CUTOFF if priors[0][2] == 1 else GUIDED_EDGE_CUTOFF
    lane = lowest_bit(at_least(load(s.coarse, best_tile * LANES), coarse_top))
    along_i, along_j = profiles(s.coarse, regions, best_tile, lane)
    shift_i = lattice_shift(along_i, regions[0], coarse_start, cutoff)
    shift_j = lattice_shift(along_j, regions[1], coarse_start, cutoff)
    while True:
        count, top = signed(0), -np.inf
        for limit in np.float64(coarse_top), coarse_top - MODE_CUTOFF - slack:
            done = count
            for tile in range(rows * columns):
                high = at_least(load(s.coarse, tile * LANES), limit)
                if h.share == 1:
                    high &= FIRST_COLUMN
                while high:
                    lane, high = lowest_bit(high), high & (high - unsigned(1))
                    along_i, along_j = profiles(s.coarse, regions, tile, lane)
                    if is_peak(along_i) and is_peak(along_j):
                        i, j = peak_point(along_i), peak_point(along_j)
                        count = _visit(s, count, corner(i, shift_i), corner(j, shift_j))
            if done:
                j = corner(likely[1], shift_j) if h.share < 1 else 0
                count = _visit(s, count, corner(likely[0], shift_i), j)
            count, top = _flood(h, s, priors, counted, cutoff, done, count, top)
        if not _is_cut_off(s, count):
            return count, top
        forget_tiles(s, count)
        shift_i = shift_j = signed(0)


@inner_kernel
def find_mass_around(
    h: Histogram, s: Search, priors: tuple, i: float, j: float
) -> tuple[int, float]:
    """`find_mass` for a single mode near (i, j), under learned priors. It may find no tiles."""
    count = _visit(s, signed(0), signed(i + 1) - SIDE // 2, signed(j + 1) - SIDE // 2)
    count, top = _flood(h, s, priors, None, GUIDED_EDGE_CUTOFF, signed(0), count, -np.inf)
    if _is_cut_off(s, count):
        forget_tiles(s, count)
        count = signed(0)
    return count, top


@inner_kernel
def _is_cut_off(s: Search, count: int) -> bool:
    """Whether the mass runs to an end of the grid, which a shifted lattice does not cover."""
    for tile in range(count):
        for gene in range(2):
            first = s.corners[tile, gene]
            if first % SIDE and not SIDE < first < (len(s.numbers) - 2) * SIDE:
                return True
    return False


@inner_kernel
def forget_tiles(s: Search, count: int) -> None:
    """Get ready for the next histogram."""
    for tile in range(count):
        s.numbers[s.corners[tile, 0] >> 3, s.corners[tile, 1] >> 3] = -1
