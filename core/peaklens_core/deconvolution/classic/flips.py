"""Broad's flip adjustment: swap the pairs that look the other way round from the plate."""

import numpy as np

from peaklens_core.support.parallel import filling_kernel, inner_kernel

MAX_ROUNDS = 10
MIN_WELLS = 3
RIDGE = 1e-9
SWAP_LOG_ODDS = np.log(0.4 / 0.6)  # a posterior of 0.4 for the other gene


def find_flips(intensity: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The wells in which to swap one colour's genes, from linear intensities and bead counts.

    Both arrays are 2 × wells, with NaN for no call. A linear discriminant learns the two genes
    from all wells, and a pair is swapped when each call could well be the other gene.
    """
    called = ~np.isnan(intensity).any(axis=0)
    flipped = np.zeros(len(called), bool)
    if called.sum() < MIN_WELLS:
        return flipped
    features = np.stack([intensity, support], axis=1, dtype=float).compress(called, axis=2)
    swapped = np.zeros(features.shape[2], bool)
    _swap(features, swapped)
    flipped[called] = swapped
    return flipped


@filling_kernel
def _swap(features: np.ndarray, swapped: np.ndarray) -> None:
    """Swap wells in `features`, which is gene × feature × well, until no more are due."""
    x, y = features[:, 0], features[:, 1]
    for _ in range(MAX_ROUNDS):
        (by_x, by_y, offset), is_settled = _discriminant(x, y), True
        for well in range(len(swapped)):
            major = by_x * x[0, well] + by_y * y[0, well] - offset
            minor = by_x * x[1, well] + by_y * y[1, well] - offset
            if min(-major, minor) > SWAP_LOG_ODDS:
                x[0, well], x[1, well] = x[1, well], x[0, well]
                y[0, well], y[1, well] = y[1, well], y[0, well]
                swapped[well], is_settled = not swapped[well], False
        if is_settled:
            return


@inner_kernel
def _discriminant(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The weights of the two features in the log odds of the major gene, and what is taken off."""
    wells = x.shape[1]
    xx = xy = yy = gap_x = gap_y = middle_x = middle_y = 0.0
    for gene in range(2):
        mean_x = mean_y = 0.0
        for well in range(wells):
            mean_x, mean_y = mean_x + x[gene, well], mean_y + y[gene, well]
        mean_x, mean_y = mean_x / wells, mean_y / wells
        for well in range(wells):
            dx, dy = x[gene, well] - mean_x, y[gene, well] - mean_y
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        gap_x, gap_y = gap_x + (1 - 2 * gene) * mean_x, gap_y + (1 - 2 * gene) * mean_y
        middle_x, middle_y = middle_x + mean_x / 2, middle_y + mean_y / 2
    freedom = 2 * wells - 2
    xx, xy, yy = xx / freedom, xy / freedom, yy / freedom
    # The ridge keeps a feature that never varies from making the covariance singular.
    xx, yy = xx + RIDGE * (xx + 1), yy + RIDGE * (yy + 1)
    determinant = xx * yy - xy * xy
    by_x, by_y = (yy * gap_x - xy * gap_y) / determinant, (xx * gap_y - xy * gap_x) / determinant
    return by_x, by_y, by_x * middle_x + by_y * middle_y
