"""Exact k-means in one dimension, by dynamic programming (Wang and Song 2011)."""

from typing import NamedTuple

import numpy as np

from peaklens_core.support.parallel import inner_kernel, signed, unsigned


class Splits(NamedTuple):
    """Scratch space for one histogram after another.

    With k clusters, the last cluster of the first j reads starts at `starts[k - 1, j]`.
    """

    sums: np.ndarray  # of the reads before each
    inverse: np.ndarray  # of each cluster size
    gains: np.ndarray  # like `starts`: Σ (cluster sum)² / size, high where the variance is low
    starts: np.ndarray


def new_splits(clusters: int, reads: int) -> Splits:
    shape, sizes = (clusters, reads + 1), np.arange(reads + 1).clip(1)
    return Splits(np.zeros(reads + 1), 1 / sizes, np.zeros(shape), np.zeros(shape, np.uint64))


@inner_kernel
def fill_splits(reads: np.ndarray, splits: Splits) -> None:
    """Find the best partitions of ascending reads into each number of clusters.

    The last row of `starts` is filled for j = len(reads) alone.
    """
    (sums, inverse, gains, starts), count = splits, len(reads)
    for end in range(1, count + 1):
        sums[end] = sums[end - 1] + (reads[end - 1] - reads[count // 2])
        gains[0, end] = sums[end] * sums[end] * inverse[end]
    for row in range(1, len(starts)):
        before, gain, start = gains[row - 1], gains[row], starts[row]
        gain[count], start[count] = _best_start(splits, before, signed(0), count - 1, count)
        # Starts never decrease with j, so solved neighbours bound each search: O(n log n).
        stride = 1
        while row < len(starts) - 1 and stride < count:
            stride *= 2
        while stride > 1:
            stride >>= 1
            end = stride
            while end < count:
                low = signed(start[unsigned(end - stride)])
                high = min(signed(start[unsigned(min(end + stride, count))]), end - 1)
                best = _best_start(splits, before, low, high, end)
                gain[unsigned(end)], start[unsigned(end)] = best
                end += 2 * stride


@inner_kernel
def _best_start(s: Splits, before: np.ndarray, low: int, high: int, end: int) -> tuple[float, int]:
    best, where = -1.0, unsigned(low)
    for start in range(unsigned(low), unsigned(high + 1)):
        total = s.sums[unsigned(end)] - s.sums[start]
        gain = before[start] + total * total * s.inverse[unsigned(end) - start]
        where = start if gain > best else where
        best = gain if gain > best else best
    return best, where
