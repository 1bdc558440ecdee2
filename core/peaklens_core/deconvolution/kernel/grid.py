"""The positions at which a posterior is evaluated."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from peaklens_core.deconvolution.kernel.tiles import SIDE
from peaklens_core.settings import Parameters
from peaklens_core.support.parallel import inner_kernel, unsigned

# Reads are looked up in tables with this many slots per log2 unit, from 0 to 20.
SLOTS_PER_LOG2 = 256
SLOT_COUNT = 20 * SLOTS_PER_LOG2
SLOT_VALUES = np.arange(SLOT_COUNT) / SLOTS_PER_LOG2

STRIDE = 4  # grid points per point of the coarse grid, on which modes are looked for
FINEST_LEVEL = 6


def read_slots(values: np.ndarray) -> np.ndarray:
    return np.clip(values * SLOTS_PER_LOG2 + 0.5, 0, SLOT_COUNT - 1).astype(np.int64)


@inner_kernel
def read_slot(value: float) -> int:
    """`read_slots` for one value, inside kernels."""
    place = np.float32(value) * np.float32(SLOTS_PER_LOG2) + np.float32(0.5)
    return unsigned(np.int32(min(max(place, np.float32(0)), np.float32(SLOT_COUNT - 1))))


@inner_kernel
def fill_slots(values: np.ndarray, slots: np.ndarray) -> None:
    """In a loop of its own, this runs on the vector units."""
    for read in range(unsigned(len(values))):
        slots[read] = read_slot(values[read])


def level_for(reads: float) -> int:
    """A posterior narrows as 1/√reads, so each level serves twice the reads of the one before."""
    return min(max(math.ceil(math.log2(max(reads, 1) / 40)), 0), FINEST_LEVEL)


@dataclass(frozen=True, eq=False)
class Grid:
    """Points that are evenly spaced in peak widths, so they crowd where peaks are sharp."""

    step: float  # in peak widths
    x: np.ndarray  # log2 position of each point
    width: np.ndarray  # log2 distance that each point stands for
    edges: np.ndarray  # of the eight slices into which each point's stretch is cut
    slot_place: np.ndarray  # where each read slot lies on the grid, in points

    @cached_property
    def points(self) -> np.ndarray:
        """`x` and `width` as two rows, each followed by its values at the coarse points."""
        fine = np.array([self.x, self.width])
        return np.hstack([fine, fine[:, STRIDE // 2 :: STRIDE]])

    @cached_property
    def slot_steps(self) -> np.ndarray:
        """The log2 distance between the points nearest each read slot."""
        return self.width[self.nearest_point.astype(int)]

    @cached_property
    def nearest_point(self) -> np.ndarray:
        """For each read slot."""
        return np.clip(np.rint(self.slot_place), 0, len(self.x) - 1)


@lru_cache(maxsize=32)
def make_grid(model: Parameters, level: int, low: float, high: float, widest: float) -> Grid:
    """A grid from `low` to `high` that treats no peak as wider than `widest`."""
    x = np.linspace(low - 4, high + 4, 4097)
    stretch = 1 / np.minimum(model.sigma(x), widest)
    widths = np.concatenate([[0], np.cumsum((stretch[1:] + stretch[:-1]) / 2 * np.diff(x))])
    start, stop = np.interp([low, high], x, widths)
    block = SIDE * STRIDE
    size = block * math.ceil((stop - start) / (0.5 * 2 ** (-level / 2)) / block)
    step = (stop - start) / size
    place = (widths - start) / step - 0.5
    edges = np.interp(np.arange(size * SIDE + 1) / SIDE - 0.5, place, x).astype(np.float32)
    points = edges[SIDE // 2 :: SIDE].copy()
    return Grid(step, points, np.diff(edges[::SIDE]), edges, np.interp(SLOT_VALUES, x, place))
