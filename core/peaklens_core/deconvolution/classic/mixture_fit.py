"""Maximum likelihood for two Gaussians per well that share σ and λ within a group of wells."""

import math

import numpy as np

from peaklens_core.deconvolution.classic.splits import Splits, fill_splits, new_splits
from peaklens_core.deconvolution.kernel.likelihood import LOG2_E, exp2, log2
from peaklens_core.deconvolution.kernel.tiles import SIDE, Tile, across, full, maximum, total
from peaklens_core.plate.plate import ColorReads
from peaklens_core.support.parallel import filling_kernel, inner_kernel, signed

MIN_SIGMA = 0.01
MIN_WEIGHT, MAX_WEIGHT = 0.1, 0.9
LOWER, UPPER, SIGMA, WEIGHT, LOG_LIKELIHOOD = range(5)  # the rows of a fit; λ weighs LOWER
# The first start is the 2-means split. The others split the reads at these shares.
START_WEIGHTS, START_SIGMA = np.array([1 / 2, 1 / 3, 2 / 3]), 0.3
ROOT_TWO_PI = math.sqrt(2 * math.pi)
TRIAL_ROUNDS, FINAL_ROUNDS, TOLERANCE = 8, 100, 1e-4
SURE = 40.0  # log2 odds, beyond which a chance changes nothing
IS_READ = np.repeat(np.array([1, 0], np.float32), SIDE)  # from n on, it masks the last n of eight


def fit_groups(reads: ColorReads, groups: np.ndarray) -> np.ndarray:
    """Fit the wells that share a number in `groups`, by EM from several starts.

    Returns 5 × wells: μ1 <= μ2, σ, λ and the well's log-likelihood. A well with no reads or a
    negative group number gets NaN.
    """
    result = np.full((5, len(groups)), np.nan)
    wells = np.flatnonzero((np.diff(reads.offsets) > 0) & (groups >= 0))
    if not len(wells):
        return result
    wells = wells[np.argsort(groups[wells], kind="stable")]
    edges = np.flatnonzero(np.diff(groups[wells], prepend=-1, append=-1))
    bounds = np.column_stack([reads.offsets[wells], reads.offsets[wells + 1]])
    moments, offsets = np.zeros((len(wells), 2)), np.zeros(len(reads.values) + SIDE, np.float32)
    fits = np.zeros((len(START_WEIGHTS), 5, len(wells)))
    fits[:, SIGMA], fits[:, WEIGHT] = START_SIGMA, START_WEIGHTS[:, None]
    _start(
        reads.values, bounds, new_splits(2, np.diff(reads.offsets).max()), moments, offsets, fits
    )

    def climb(fit: np.ndarray, rounds: int, *, fit_shared: bool) -> None:
        _climb(offsets, bounds, edges, moments, fit, rounds, fit_shared)

    def most_likely(starts: np.ndarray) -> np.ndarray:
        return np.take_along_axis(fits, starts[None, None], axis=0)[0].copy()

    for fit in fits:
        climb(fit, TRIAL_ROUNDS, fit_shared=True)
    totals = np.add.reduceat(fits[:, LOG_LIKELIHOOD], edges[:-1], axis=1)
    best = most_likely(np.repeat(totals.argmax(axis=0), np.diff(edges)))
    # Given σ and λ the wells are independent, so each may take its peaks from another start.
    fits[:, [SIGMA, WEIGHT]] = best[[SIGMA, WEIGHT]]
    for fit in fits:
        climb(fit, TRIAL_ROUNDS // 2, fit_shared=False)
    best = most_likely(fits[:, LOG_LIKELIHOOD].argmax(axis=0))
    climb(best, FINAL_ROUNDS, fit_shared=True)
    result[:, wells] = best
    return result


@filling_kernel
def _start(
    values: np.ndarray,
    bounds: np.ndarray,
    splits: Splits,
    moments: np.ndarray,
    offsets: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Fill in each well's mean and sum of squares, its reads' `offsets` from that mean, and the
    means to either side of each split."""
    for well in range(len(bounds)):
        reads = values[bounds[well, 0] : bounds[well, 1]]
        count = len(reads)
        moments[well, 0] = mean = _mean(reads)
        for at, read in enumerate(reads, bounds[well, 0]):
            offsets[at] = read - mean
            moments[well, 1] += (read - mean) * (read - mean)
        fill_splits(reads, splits)
        split = signed(splits.starts[1, count])
        for start in range(len(fits)):
            if start:
                split = int(count * fits[start, WEIGHT, well])
            fits[start, LOWER, well] = _mean(reads[:split]) if split else reads[0]
            fits[start, UPPER, well] = _mean(reads[split:])


@filling_kernel
def _climb(
    offsets: np.ndarray,
    bounds: np.ndarray,
    edges: np.ndarray,
    moments: np.ndarray,
    fit: np.ndarray,
    rounds: int,
    fit_shared: bool,
) -> None:
    """Improve `fit` in place by EM, which keeps μ1 <= μ2, and fill in its log-likelihoods."""
    for group in range(len(edges) - 1):
        first, last = edges[group], edges[group + 1]
        sigma, weight, moved = fit[SIGMA, first], fit[WEIGHT, first], np.inf
        for done in range(rounds + 1):
            is_final = done == rounds or moved < TOLERANCE * (last - first)
            log_odds, variance = math.log((1 - weight) / weight), sigma * sigma
            squares = in_lower = in_all = moved = 0.0
            for well in range(first, last):
                own, count = offsets[bounds[well, 0] :], bounds[well, 1] - bounds[well, 0]
                mean, scatter = moments[well, 0], moments[well, 1]
                lower, upper = fit[LOWER, well] - mean, fit[UPPER, well] - mean
                slope = (upper - lower) / variance
                intercept = log_odds - slope * (lower + upper) / 2
                if is_final:
                    fit[SIGMA, well], fit[WEIGHT, well] = sigma, weight
                    fit[LOG_LIKELIHOOD, well] = (
                        count * math.log(weight / (sigma * ROOT_TWO_PI))
                        - (scatter + count * lower * lower) / (2 * variance)
                        + _softplus_sum(own, count, slope, intercept)
                    )
                    continue
                above, excess = _upper_sums(own, count, slope, intercept)
                below = count - above
                if above > 1e-3 and below > 1e-3:
                    lower, upper = -abs(excess) / below, abs(excess) / above
                moved += abs(mean + lower - fit[LOWER, well]) + abs(mean + upper - fit[UPPER, well])
                fit[LOWER, well], fit[UPPER, well] = mean + lower, mean + upper
                squares += scatter - below * lower * lower - above * upper * upper
                in_lower, in_all = in_lower + below, in_all + count
            if is_final:
                break
            if fit_shared:
                before, sigma = sigma, math.sqrt(max(squares / in_all, MIN_SIGMA * MIN_SIGMA))
                moved += abs(sigma - before) * (last - first)
                weight = min(max(in_lower / in_all, MIN_WEIGHT), MAX_WEIGHT)


@inner_kernel
def _mean(reads: np.ndarray) -> float:
    summed = 0.0
    for read in reads:
        summed += read
    return summed / len(reads)


@inner_kernel
def _upper_sums(
    offsets: np.ndarray, count: int, slope: float, intercept: float
) -> tuple[float, float]:
    """Σr and Σr·(u - mean). With one σ, the chance r of the upper peak is logistic in u."""
    above = excess = full(across(offsets, 0), 0)
    for first in range(0, count, SIDE):
        offset, is_read = across(offsets, first), across(IS_READ, max(first + SIDE - count, 0))
        chance = is_read / (1 + exp2(0 - maximum(_log2_odds(offset, slope, intercept), -SURE)))
        above, excess = above + chance, excess + chance * offset
    return float(total(above)), float(total(excess))


@inner_kernel
def _softplus_sum(offsets: np.ndarray, count: int, slope: float, intercept: float) -> float:
    """Σ log(1 + exp(log-odds))."""
    summed = 0.0
    for first in range(0, count, SIDE):
        odds = _log2_odds(across(offsets, first), slope, intercept)
        softplus = maximum(odds, 0) + log2(1 + exp2(0 - maximum(odds, 0 - odds)))
        summed += total(softplus * across(IS_READ, max(first + SIDE - count, 0)))
    return summed / LOG2_E


@inner_kernel
def _log2_odds(offset: Tile, slope: float, intercept: float) -> Tile:
    return offset * (slope * LOG2_E) + intercept * LOG2_E
