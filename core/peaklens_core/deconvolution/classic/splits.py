"""Exact k-means in one dimension, by dynamic programming (Wang and Song 2011)."""

import numpy as np

from peaklens_core.support.parallel import inner_kernel, kernel


@kernel
def optimal_splits(reads: np.ndarray, most: int) -> np.ndarray:
    """The best partitions of ascending reads into 1 to `most` clusters.

    With k clusters, the last cluster of the first j reads starts at `starts[k - 1, j]`.
    The last row is filled for j = len(reads) alone.
    """
    count = len(reads)
    sums = np.zeros(count + 1)
    inverse = np.zeros(count + 1)
    gains = np.zeros((most, count + 1))  # Σ (cluster sum)² / size: high where the variance is low
    for end in range(1, count + 1):
        sums[end] = sums[end - 1] + (reads[end - 1] - reads[count // 2])
        inverse[end] = 1 / end
        gains[0, end] = sums[end] * sums[end] * inverse[end]
    starts = np.zeros((most, count + 1), np.int64)
    for row in range(1, most):
        before, start = gains[row - 1], starts[row]
        gains[row, count], start[count] = _best_start(
            sums, inverse, before, start[0], count - 1, count
        )
        # Starts never decrease with j, so solved neighbours bound each search: O(n log n).
        stride = 1
        while row < most - 1 and stride < count:
            stride *= 2
        while stride > 1:
            stride //= 2
            for end in range(stride, count, 2 * stride):
                low, high = start[end - stride], min(start[min(end + stride, count)], end - 1)
                gains[row, end], start[end] = _best_start(sums, inverse, before, low, high, end)
    return starts


@inner_kernel
def _best_start(
    sums: np.ndarray, inverse: np.ndarray, before: np.ndarray, low: int, high: int, end: int
) -> tuple[float, int]:
    best, where = -1.0, low
    for start in range(low, high + 1):
        # Unsigned indices spare Numba's test for negative ones.
        total = sums[np.uint64(end)] - sums[np.uint64(start)]
        gain = before[np.uint64(start)] + total * total * inverse[np.uint64(end - start)]
        where = start if gain > best else where
        best = max(best, gain)
    return best, where
