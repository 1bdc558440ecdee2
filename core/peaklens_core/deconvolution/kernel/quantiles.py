"""What a posterior's quantiles say: its one position, and its mass far from a position.

Quantiles come as genes × wells × `LEVELS`.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from peaklens_core.deconvolution.calls import HIGH, LEVELS, LOW, MEDIAN
from peaklens_core.support.parallel import filling_kernel, inner_kernel

REACH = 0.3  # log2; mass that is further from the call belongs to another hump
STEPS = 4


def hump_medians(quantiles: np.ndarray) -> np.ndarray:
    """The median of each posterior's heavier hump.

    With two humps, the plain median lies on the inner slope of the heavier one.
    """
    position = np.empty(quantiles.shape[:2], np.float32)
    _hump_medians(quantiles, position)
    return position


@filling_kernel
def _hump_medians(quantiles: np.ndarray, position: np.ndarray) -> None:
    for gene in range(len(quantiles)):
        for well in range(quantiles.shape[1]):
            own = quantiles[gene, well]
            x = own[MEDIAN] + 0.0
            for _ in range(STEPS if own[HIGH] - own[LOW] > REACH else 0):
                below = max(_on_line(x - REACH, own, LEVELS), LEVELS[0])
                within = min(_on_line(x + REACH, own, LEVELS), LEVELS[-1])
                x = _on_line((below + within) / 2, LEVELS, own)
            position[gene, well] = x


def mass_beyond(quantiles: np.ndarray, position: np.ndarray, distance: float) -> np.ndarray:
    """The share of each posterior that lies further than `distance` from `position`."""
    scores = np.empty((2, *position.shape), np.float32)
    _normal_scores(quantiles, position, distance, ndtri(LEVELS), scores)
    return ndtr(scores[0]) + ndtr(-scores[1])


@filling_kernel
def _normal_scores(
    quantiles: np.ndarray,
    position: np.ndarray,
    distance: float,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    for gene in range(len(position)):
        for well in range(position.shape[1]):
            for side in range(2):
                x = position[gene, well] + (2 * side - 1) * distance
                out[side, gene, well] = _on_line(x, quantiles[gene, well], scores)


@inner_kernel
def _on_line(x: float, xs: np.ndarray, ys: np.ndarray) -> float:
    """Linear interpolation that goes on past the ends."""
    k = 1
    while k < len(xs) - 1 and xs[k] < x:
        k += 1
    return ys[k - 1] + (x - xs[k - 1]) / max(xs[k] - xs[k - 1], 1e-9) * (ys[k] - ys[k - 1])
