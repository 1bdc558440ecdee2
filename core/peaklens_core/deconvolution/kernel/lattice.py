"""Reading modes off the coarse grid, and laying the fine tiles so that the best one needs few."""

from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.kernel.grid import STRIDE
from peaklens_core.deconvolution.kernel.tiles import LANES, SIDE
from peaklens_core.support.parallel import inner_kernel, signed, unsigned

SHARP_BEND = 4.0  # log2, of the two drops beside a coarse mode; a flatter one needs many tiles
NARROW_REACH = 3.6  # grid steps from a mode, within which it must fade to fit in one tile


class Region(NamedTuple):
    """The first coarse point and the number of blocks in which one gene could have a mode."""

    first: int
    blocks: int


class Profile(NamedTuple):
    """One gene's coarse point, and the log2 drops from it to its neighbours in the region."""

    point: int
    before: float
    after: float


@inner_kernel
def profiles(
    coarse: np.ndarray, regions: tuple[Region, Region], tile: int, lane: int
) -> tuple[Profile, Profile]:
    """The major and the minor gene's, at one lane of the `coarse` tiles that cover the regions."""
    (first_i, rows), (first_j, columns) = regions
    i, j = tile // columns * SIDE + (lane >> 3), tile % columns * SIDE + (lane & 7)
    top = coarse[unsigned(tile * LANES + lane)]
    above, below = _value(coarse, rows, columns, i - 1, j), _value(coarse, rows, columns, i + 1, j)
    left, right = _value(coarse, rows, columns, i, j - 1), _value(coarse, rows, columns, i, j + 1)
    return Profile(first_i + i, top - above, top - below), Profile(
        first_j + j, top - left, top - right
    )


@inner_kernel
def _value(coarse: np.ndarray, rows: int, columns: int, i: int, j: int) -> float:
    if not (0 <= i < rows * SIDE and 0 <= j < columns * SIDE):
        return -np.inf
    return coarse[unsigned(((i >> 3) * columns + (j >> 3)) * LANES + (i & 7) * SIDE + (j & 7))]


@inner_kernel
def is_peak(profile: Profile) -> bool:
    return profile.before >= 0 and profile.after >= 0


@inner_kernel
def _vertex(peak: Profile) -> float:
    """The top of the parabola through a peak, in points of the fine grid."""
    bend = peak.before + peak.after
    lean = (peak.before - peak.after) / bend if 0 < bend < np.inf else 0.0
    return (peak.point + (1 + lean) / 2) * STRIDE


@inner_kernel
def peak_point(peak: Profile) -> int:
    """The fine point nearest the top, among those that the coarse one stands for."""
    return min(signed(_vertex(peak) + 0.5), (peak.point + 1) * STRIDE - 1)


@inner_kernel
def lattice_shift(best: Profile, region: Region, points: int, cutoff: float) -> int:
    """Where one gene's tiles start, if they are to cover its `best` mode down to `cutoff`.

    A narrow mode goes in the middle of one tile, and a wider one between two. A shift cuts off the
    ends of the grid's `points`, so there is none if a mode could lie there.
    """
    bend, start = best.before + best.after, region.first * STRIDE
    beyond = points - start - region.blocks * SIDE * STRIDE
    if not SHARP_BEND < bend < np.inf or start < SIDE or beyond < SIDE:
        return 0
    fits_one_tile = bend / 2 * (NARROW_REACH / STRIDE) ** 2 > cutoff
    return signed(_vertex(best) + 1 + SIDE // 2 * fits_one_tile) & (SIDE - 1)


@inner_kernel
def corner(point: int, shift: int) -> int:
    """The first point of the tile that holds `point`."""
    return point - ((point - shift) & (SIDE - 1))
