"""The outlier step of Li et al. 2017: drop reads that lie apart in the kernel density."""

import math

import numpy as np

from peaklens_core.plate.plate import ColorReads
from peaklens_core.support.parallel import filling_kernel, inner_kernel, unsigned

GRID_POINTS = 512
GRID_MARGIN = 3.0  # bandwidths past the data
KERNEL_REACH = 5.0  # bandwidths
MIN_MASS = 0.00013383  # the normal density at 4, which density × step must pass
MAX_GAP = 10  # grid steps
MIN_CLUSTER_READS = 3


def find_inliers(reads: ColorReads) -> np.ndarray:
    """Which reads to keep, well by well. A well that would lose all its reads keeps them all."""
    keep = np.zeros(len(reads.values), bool)
    _mark_wells(reads.values, reads.offsets, np.empty((2, 3 * GRID_POINTS), np.float32), keep)
    return keep


@filling_kernel
def _mark_wells(
    values: np.ndarray, offsets: np.ndarray, scratch: np.ndarray, keep: np.ndarray
) -> None:
    for well in range(len(offsets) - 1):
        first, last = offsets[well], offsets[well + 1]
        has_density = last - first > MIN_CLUSTER_READS and values[last - 1] > values[first]
        if not (has_density and _mark_clusters(values[first:last], scratch, keep[first:last])):
            for read in range(first, last):
                keep[read] = True


@inner_kernel
def _mark_clusters(reads: np.ndarray, scratch: np.ndarray, kept: np.ndarray) -> bool:
    """Mark the reads in dense ranges of three or more. Returns whether there are any."""
    bandwidth = _bandwidth(reads)
    origin = reads[0] - GRID_MARGIN * bandwidth
    step = (reads[-1] + GRID_MARGIN * bandwidth - origin) / (GRID_POINTS - 1)
    mass = scratch[1, _fill_mass(reads, origin, step, bandwidth, scratch[0], scratch[1]) :]
    point, read, found = 0, 0, False
    while point < GRID_POINTS:
        if mass[point] <= MIN_MASS:
            point += 1
            continue
        low = high = point
        while point < GRID_POINTS and point - high <= MAX_GAP:
            high = point if mass[point] > MIN_MASS else high
            point += 1
        while read < len(reads) and reads[read] < origin + low * step:
            read += 1
        first = read
        while read < len(reads) and reads[read] <= origin + high * step:
            read += 1
        if read - first >= MIN_CLUSTER_READS:
            found = True
            for inlier in range(first, read):
                kept[inlier] = True
    return found


@inner_kernel
def _bandwidth(reads: np.ndarray) -> float:
    """Silverman's rule, as R's `bw.nrd0`."""
    total = squares = 0.0
    for read in reads:
        total += read - reads[0]
        squares += (read - reads[0]) ** 2
    sd = math.sqrt((squares - total**2 / len(reads)) / (len(reads) - 1))
    quartile_range = _quantile(reads, 0.75) - _quantile(reads, 0.25)
    return 0.9 * (min(sd, quartile_range / 1.34) if quartile_range > 0 else sd) * len(reads) ** -0.2


@inner_kernel
def _quantile(reads: np.ndarray, level: float) -> float:
    place = level * (len(reads) - 1)
    below = int(place)
    return reads[below] + (place - below) * (reads[below + 1] - reads[below])


@inner_kernel
def _fill_mass(
    reads: np.ndarray,
    origin: float,
    step: float,
    bandwidth: float,
    bell: np.ndarray,
    padded: np.ndarray,
) -> int:
    """Gaussian kernel density × step, with each read shared between its two grid points.

    Returns where the grid starts in `padded`. The margins keep the bell shorter than two grids.
    """
    width = bandwidth / step
    reach = int(KERNEL_REACH * width) + 1
    bell[0] = bell[2 * reach + 2] = 0
    # A Gaussian's successive ratios form a geometric series, so one exp serves the whole bell.
    ratio = math.exp(-0.5 / width**2)
    height, shrink = 1 / (math.sqrt(2 * np.pi) * max(width, 0.4) * len(reads)), ratio * ratio
    for distance in range(reach + 1):
        bell[reach + 1 + distance] = bell[reach + 1 - distance] = height
        height, ratio = height * ratio, ratio * shrink
    for point in range(unsigned(GRID_POINTS + 2 * reach + 3)):
        padded[point] = 0
    for read in reads:
        place = (read - origin) / step
        upper, lower = np.float32(place - int(place)), np.float32(1 - place + int(place))
        window = padded[int(place) :]
        for index in range(unsigned(2 * reach + 2)):
            window[index] += lower * bell[index + unsigned(1)] + upper * bell[index]
    return reach
