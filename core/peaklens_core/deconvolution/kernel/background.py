"""The density of stray reads: that of all the reads in the same well."""

from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.kernel.grid import SLOT_VALUES, fill_slots
from peaklens_core.plate.plate import Plate
from peaklens_core.settings import Parameters
from peaklens_core.support.blas import one_blas_thread
from peaklens_core.support.parallel import filling_kernel, map_threads, unsigned

TOP_EDGE, BIN_WIDTH_IN_SIGMAS = 15.09, 0.7
FLOOR_SHARE, FLAT_DENSITY = 0.1, 1 / 15
BLOCK = 32  # wells that are counted together, since their reads of a colour lie together


class Background(NamedTuple):
    """A read in slot `s` of well `w` has the density `density[w, slot_bin[s]]` per log2 unit."""

    density: np.ndarray
    slot_bin: np.ndarray


def flat_background(wells: int) -> Background:
    density = np.full((wells, 1), FLAT_DENSITY, np.float32)
    return Background(density, np.zeros(len(SLOT_VALUES), np.uint8))


def well_backgrounds(plate: Plate) -> Background:
    """A smoothed histogram of each well, with the bins of Qiu et al.'s program."""
    steps = [TOP_EDGE]
    while steps[-1] > 0:
        steps.append(steps[-1] - BIN_WIDTH_IN_SIGMAS * float(Parameters().sigma(steps[-1])))
    edges = np.array(steps[::-1])
    bins = len(edges) - 1  # one more bin, left empty, takes the reads above the top edge
    slot_bin = (np.searchsorted(edges, SLOT_VALUES) - 1).astype(np.uint8)
    counts = np.zeros((len(plate.wells), bins + 1), np.uint32)
    most = plate.counts.max(initial=0)

    def count(first: int) -> None:
        slots = np.empty(most, np.uint32)
        _count_wells(plate.values, plate.offsets, first, slot_bin, slots, counts)

    map_threads(count, range(0, len(plate.wells), BLOCK))
    distance = np.subtract.outer(np.arange(bins), np.arange(bins))
    blur = np.exp(-0.5 * distance**2) * (np.abs(distance) <= 2)
    with one_blas_thread():
        smooth = counts[:, :bins] @ (blur / blur.sum(axis=1, keepdims=True))
    density = np.full(counts.shape, FLOOR_SHARE * FLAT_DENSITY)
    reads = np.maximum(smooth.sum(axis=1, keepdims=True), 1)
    density[:, :bins] += (1 - FLOOR_SHARE) * smooth / reads / np.diff(edges)
    return Background(density.astype(np.float32), slot_bin)


@filling_kernel
def _count_wells(
    values: np.ndarray,
    offsets: np.ndarray,
    first: int,
    slot_bin: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
) -> None:
    for color_start in range(0, len(offsets) - 1, len(counts)):
        for well in range(first, min(first + BLOCK, len(counts))):
            own = counts[well]
            reads = values[offsets[color_start + well] : offsets[color_start + well + 1]]
            fill_slots(reads, slots)
            for read in range(unsigned(len(reads))):
                own[slot_bin[slots[read]]] += 1
