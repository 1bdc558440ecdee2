"""Maximum likelihood for two Gaussians per well that share σ and λ within a group of wells."""

import numba
import numpy as np

from peaklens_core.deconvolution.splits import optimal_splits
from peaklens_core.parallel import kernel

MIN_SIGMA = 0.01
MIN_WEIGHT, MAX_WEIGHT = 0.1, 0.9
LOWER, UPPER, SIGMA, WEIGHT, LOG_LIKELIHOOD = range(5)  # the rows of a fit; λ weighs LOWER
STARTS = 3
TRIAL_ROUNDS, FINAL_ROUNDS, TOLERANCE = 8, 100, 1e-4

# Sums over reads may be reordered, which lets them run on vector units.
summing_kernel = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nnan", "nsz"}
)


@kernel
def fit_groups(
    values: np.ndarray, offsets: np.ndarray, wells: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """Fit each group `wells[edges[g]:edges[g + 1]]`, whose wells all have reads.

    Returns 5 × all wells: μ1 <= μ2, σ, λ and the well's log-likelihood. Other wells get NaN.
    """
    result = np.full((5, len(offsets) - 1), np.nan)
    for group in range(len(edges) - 1):
        members = wells[edges[group] : edges[group + 1]]
        fit = _fit_group(values, offsets, members)
        for index in range(len(members)):
            for row in range(5):
                result[row, members[index]] = fit[row, index]
    return result


@kernel
def _fit_group(values: np.ndarray, offsets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """EM from three starts: the 2-means split, and the major gene below and above."""
    moments = np.zeros((len(members), 3))  # count, mean, sum of squares about the mean
    fits = np.zeros((STARTS, 5, len(members)))
    for index in range(len(members)):
        reads = values[offsets[members[index]] : offsets[members[index] + 1]]
        count = len(reads)
        mean = _mean(reads)
        moments[index, 0], moments[index, 1] = count, mean
        for read in reads:
            moments[index, 2] += (read - mean) ** 2
        for start in range(STARTS):
            split = start * count // 3 if start else optimal_splits(reads, 2)[1, count]
            fits[start, LOWER, index] = _mean(reads[: max(split, 1)])
            fits[start, UPPER, index] = _mean(reads[split:])
    best, best_total = fits[0], -np.inf
    for start in range(STARTS):
        fit = fits[start]
        fit[SIGMA], fit[WEIGHT] = 0.3, start / 3 if start else 0.5
        total = _climb(values, offsets, members, moments, fit, TRIAL_ROUNDS, True)
        if total > best_total:
            best, best_total = fit, total
    # Given σ and λ the wells are independent, so each may take its peaks from another start.
    for start in range(STARTS if len(members) > 1 else 0):
        rival = fits[start].copy()
        rival[SIGMA], rival[WEIGHT] = best[SIGMA, 0], best[WEIGHT, 0]
        _climb(values, offsets, members, moments, rival, TRIAL_ROUNDS // 2, False)
        for index in range(len(members)):
            if rival[LOG_LIKELIHOOD, index] > best[LOG_LIKELIHOOD, index]:
                for row in range(5):
                    best[row, index] = rival[row, index]
    _climb(values, offsets, members, moments, best, FINAL_ROUNDS, True)
    return best


@kernel
def _climb(
    values: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    moments: np.ndarray,
    fit: np.ndarray,
    rounds: int,
    fit_shared: bool,
) -> float:
    """Improve `fit` in place by EM, which keeps μ1 <= μ2. Returns the log-likelihood."""
    sigma, weight = fit[SIGMA, 0], fit[WEIGHT, 0]
    for _ in range(rounds):
        log_odds = np.log((1 - weight) / weight)
        squares = in_lower = in_all = moved = 0.0
        for index in range(len(members)):
            reads = values[offsets[members[index]] : offsets[members[index] + 1]]
            count, mean = moments[index, 0], moments[index, 1]
            lower, upper = fit[LOWER, index], fit[UPPER, index]
            slope = (upper - lower) / sigma**2
            intercept = log_odds + slope * (mean - (lower + upper) / 2)
            above, excess = _upper_sums(reads, mean, slope, intercept)
            if 1e-3 < above < count - 1e-3:
                excess = max(excess, 0.0)
                lower, upper = mean - excess / (count - above), mean + excess / above
            moved += abs(lower - fit[LOWER, index]) + abs(upper - fit[UPPER, index])
            fit[LOWER, index], fit[UPPER, index] = lower, upper
            between = (count - above) * (lower - mean) ** 2 + above * (upper - mean) ** 2
            squares += max(moments[index, 2] - between, 0.0)
            in_lower, in_all = in_lower + count - above, in_all + count
        moved /= len(members)
        if fit_shared:
            moved += abs(sigma - max(np.sqrt(squares / in_all), MIN_SIGMA))
            sigma = max(np.sqrt(squares / in_all), MIN_SIGMA)
            weight = min(max(in_lower / in_all, MIN_WEIGHT), MAX_WEIGHT)
        if moved < TOLERANCE:
            break
    total = 0.0
    for index in range(len(members)):
        reads = values[offsets[members[index]] : offsets[members[index] + 1]]
        count, mean = moments[index, 0], moments[index, 1]
        lower, upper = fit[LOWER, index], fit[UPPER, index]
        slope = (upper - lower) / sigma**2
        intercept = np.log((1 - weight) / weight) + slope * (mean - (lower + upper) / 2)
        fit[SIGMA, index], fit[WEIGHT, index] = sigma, weight
        fit[LOG_LIKELIHOOD, index] = (
            count * np.log(weight / (sigma * np.sqrt(2 * np.pi)))
            - (moments[index, 2] + count * (mean - lower) ** 2) / (2 * sigma**2)
            + _softplus_sum(reads, mean, slope, intercept)
        )
        total += fit[LOG_LIKELIHOOD, index]
    return total


@kernel
def _mean(reads: np.ndarray) -> float:
    total = 0.0
    for read in reads:
        total += read
    return total / len(reads)


@summing_kernel
def _upper_sums(
    reads: np.ndarray, mean: float, slope: float, intercept: float
) -> tuple[float, float]:
    """Σr and Σr·(u - mean). With one σ, the chance r of the upper peak is logistic in u."""
    one = np.float32(1)
    above = excess = np.float32(0)
    for index in range(len(reads)):
        offset = reads[index] - np.float32(mean)
        log_odds = np.float32(slope) * offset + np.float32(intercept)
        unlikely = one / (one + _exp_of_size(log_odds))
        chance = one - unlikely if log_odds > 0 else unlikely
        above += chance
        excess += chance * offset
    return float(above), float(excess)


@summing_kernel
def _softplus_sum(reads: np.ndarray, mean: float, slope: float, intercept: float) -> float:
    """Σ log(1 + exp(log-odds)), with one log for each block of reads."""
    total = 0.0
    for first in range(0, len(reads), 512):
        block, product = reads[first : first + 512], 1.0
        for index in range(len(block)):
            log_odds = slope * (block[index] - mean) + intercept
            total += log_odds if log_odds > 0 else 0.0
            product *= 1.0 + np.float32(1) / _exp_of_size(np.float32(log_odds))
        total += np.log(product)
    return total


@summing_kernel
def _exp_of_size(x: np.float32) -> np.float32:
    """exp(min(|x|, 24)), as the 32nd power of a short series: libm's exp does not vectorise."""
    y = (abs(x) if abs(x) < np.float32(24) else np.float32(24)) * np.float32(1 / 32)
    series = np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24))
    power = np.float32(1) + y * (np.float32(1) + y * series)
    for _ in range(5):
        power *= power
    return power
