"""Broad's quantile normalisation and robust z-scores, for point estimates."""

import numpy as np

MAD_TO_SD = 1.4826
MIN_MAD = 0.1


def quantile_normalize(values: np.ndarray) -> np.ndarray:
    """Give every well the same distribution: the median over wells at each rank.

    `values` is genes × wells, in log2 units (Subramanian et al. 2017). Tied genes share their mean
    rank. NaN stays NaN. A well with missing genes does not shift its other genes' ranks: each gap
    is held open, at the rank that the gene usually has.
    """
    missing = np.isnan(values)
    normalized = np.full(values.shape, np.nan, values.dtype)
    live = np.ix_(~missing.all(axis=1), ~missing.all(axis=0))
    if missing.all():
        return normalized
    wells = np.ascontiguousarray(values[live].T)
    _hold_gaps_open(wells)
    order = np.argsort(wells, axis=1)
    ascending = np.take_along_axis(wells, order, axis=1)
    target = row_medians(ascending.T)
    twice_rank = _twice_mean_rank(ascending)
    np.put_along_axis(wells, order, (target[twice_rank // 2] + target[-(-twice_rank // 2)]) / 2, 1)
    normalized[live] = wells.T
    normalized[missing] = np.nan
    return normalized


def robust_zscores(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(x - median) / (1.4826 · max(MAD, 0.1)) for each gene of a genes × wells array.

    Median and MAD are taken over the wells where the boolean `reference` is true and the gene has
    a value. A gene with no value in any of them gets NaN.
    """
    population = values[:, reference]
    centre = row_medians(population)[:, None]
    spread = np.maximum(row_medians(np.abs(population - centre)), MIN_MAD)[:, None]
    return (values - centre) / (MAD_TO_SD * spread)


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of the numbers in each row, or NaN. Several times faster than `np.nanmedian`."""
    return row_quantiles(values, 0.5)


def row_quantiles(values: np.ndarray, level: float) -> np.ndarray:
    """A quantile, linearly interpolated, of the numbers in each row. NaN for a row with none."""
    if values.shape[1] == 0:
        return np.full(len(values), np.nan, values.dtype)
    ascending = np.array(values, order="C")
    ascending.sort(axis=1)
    place = level * np.maximum(np.count_nonzero(~np.isnan(ascending), axis=1) - 1, 0)
    rows = np.arange(len(values))
    below, above = (ascending[rows, side(place).astype(int)] for side in (np.floor, np.ceil))
    return (below + (above - below) * (place % 1)).astype(values.dtype)


def _hold_gaps_open(wells: np.ndarray) -> None:
    """Fill the gaps of a wells × genes array with values that rank as the gene usually does."""
    gaps = np.isnan(wells)
    if not gaps.any():
        return
    usual = row_medians(wells.T)
    by_level = np.argsort(usual, kind="stable")
    for well in np.flatnonzero(gaps.any(axis=1)):
        is_gap = gaps[well, by_level]
        known = np.sort(wells[well, ~gaps[well]])
        filled = np.interp(np.flatnonzero(is_gap), np.flatnonzero(~is_gap), known)
        wells[well, by_level[is_gap]] = filled


def _twice_mean_rank(ascending: np.ndarray) -> np.ndarray:
    """First plus last index of the run of equal values that each entry of a sorted row is in."""
    index = np.arange(ascending.shape[1], dtype=np.int32)
    is_edge = np.ones((len(ascending), len(index) + 1), bool)
    is_edge[:, 1:-1] = ascending[:, 1:] != ascending[:, :-1]
    first = np.maximum.accumulate(np.where(is_edge[:, :-1], index, 0), axis=1)
    last = np.minimum.accumulate(np.where(is_edge[:, 1:], index, len(index))[:, ::-1], axis=1)
    return first + last[:, ::-1]
