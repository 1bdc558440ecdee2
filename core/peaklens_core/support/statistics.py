"""Robust measures, and how the sd of a normal distribution relates to them."""

import numpy as np

MAD_TO_SD = 1.4826
IQR_IN_SDS = 1.349
MEDIAN_ERROR = 1.2533  # the standard error of a median, over that of a mean
REACH_90 = 1.645  # sds from the centre to either end of a 90% interval
MIN_MAD = 0.1  # Broad's floor, in log2


def robust_scale(population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the unit of each row's robust z-scores, as columns."""
    centre = row_medians(population)[:, None]
    mad = row_medians(np.abs(population - centre))[:, None]
    return centre, MAD_TO_SD * np.maximum(mad, MIN_MAD)


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of the numbers in each row, or NaN. Several times faster than `np.nanmedian`."""
    return row_quantiles(values, 0.5)


def row_quantiles(values: np.ndarray, level: float) -> np.ndarray:
    """A quantile, linearly interpolated, of the numbers in each row. NaN for a row with none."""
    if values.shape[1] == 0:
        return np.full(len(values), np.nan, values.dtype)
    ascending = np.array(values, order="C")
    ascending.sort(axis=1)
    rows, counts = np.arange(len(values)), np.full(len(values), values.shape[1])
    has_gaps = np.isnan(ascending[:, -1])  # NaN sorts last
    counts[has_gaps] -= np.isnan(ascending[has_gaps]).sum(axis=1)
    place = level * np.maximum(counts - 1, 0)
    below, above = (ascending[rows, side(place).astype(int)] for side in (np.floor, np.ceil))
    return (below + (above - below) * (place % 1)).astype(values.dtype)
