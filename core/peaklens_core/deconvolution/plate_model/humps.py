"""The one position that stands for a posterior."""

import numpy as np

from peaklens_core.deconvolution.calls import HIGH, LEVELS, LOW, MEDIAN
from peaklens_core.parallel import inner_kernel, kernel

REACH = 0.3  # log2; mass that is further from the call belongs to another hump
STEPS = 4


@kernel
def hump_medians(quantiles: np.ndarray) -> np.ndarray:
    """The median of each posterior's heavier hump, from genes × wells × `LEVELS`.

    With two humps, the plain median lies on the inner slope of the heavier one.
    """
    position = np.empty(quantiles.shape[:2], np.float32)
    for gene in range(len(quantiles)):
        for well in range(quantiles.shape[1]):
            own = quantiles[gene, well]
            x = own[MEDIAN] + 0.0
            for _ in range(STEPS if own[HIGH] - own[LOW] > REACH else 0):
                below = _interpolate(x - REACH, own, LEVELS) + _interpolate(x + REACH, own, LEVELS)
                x = _interpolate(below / 2, LEVELS, own)
            position[gene, well] = x
    return position


@inner_kernel
def _interpolate(x: float, xs: np.ndarray, ys: np.ndarray) -> float:
    """`numpy.interp`, which takes Numba seconds to compile."""
    k = 1
    while k < len(xs) - 1 and xs[k] < x:
        k += 1
    share = (x - xs[k - 1]) / max(xs[k] - xs[k - 1], 1e-9)
    return ys[k - 1] + min(max(share, 0.0), 1.0) * (ys[k] - ys[k - 1])
