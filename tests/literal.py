"""The formulas of Qiu et al. 2020, written densely in NumPy with no shortcut."""

import numpy as np
from scipy import special, stats


def log_likelihood(reads, x, model, background, counted=True):
    """Equation 5 on the grid `x` × `x` (major, minor), given each read's background density.

    Without `counted`, the bead shares are fixed at their expected values.
    """
    n, p = len(reads), model.ratio / (1 + model.ratio)
    sigma = model.sigma_floor + model.sigma_amplitude * np.exp(-model.sigma_decay * x)
    peak = stats.t.pdf(np.asarray(reads, float)[:, None], model.nu, x, sigma)
    middle = max(int(model.alpha_c * n + 0.5), 1)
    counts = [k for k in (middle - 1, middle, middle + 1) if k <= n]
    terms = []
    for strays in counts if counted else [model.alpha_c * n]:
        beta = strays / n
        logs, b, c = np.zeros((3, len(x), len(x)))
        for f, stray in zip((1 - beta) * peak, background, strict=True):
            m = p * f[:, None] + (1 - p) * f[None, :] + beta * stray
            d = (f[:, None] - f[None, :]) / (n * m)
            logs, b, c = logs + np.log(m), b + d, c + d * d
        if counted:
            v = n * p * (1 - p)
            logs += b * b * v / (2 + 2 * c * v) - np.log(1 + c * v) / 2
            logs += stats.binom.logpmf(strays, n, model.alpha_c)
        terms.append(logs)
    return special.logsumexp(terms, axis=0)


def marginals(log_density, widths):
    """Each gene's mass at the grid points, 2 × points."""
    joint = np.exp(log_density - log_density.max()) * np.outer(widths, widths)
    return np.array([joint.sum(axis=1), joint.sum(axis=0)]) / joint.sum()


def zscores(mass, reference):
    """Equations 6-12, from masses as genes × wells × grid points."""
    total = mass.mean(axis=0)
    relative = total.cumsum(axis=1) - total / 2
    chance = np.empty(mass.shape[:2])
    order = np.argsort(relative[reference].ravel())
    ranks = relative[reference].ravel()[order]
    for gene, own in enumerate(mass):
        pooled = own[reference].ravel()[order] / reference.sum()
        chance[gene] = (own * np.interp(relative, ranks, pooled.cumsum() - pooled / 2)).sum(axis=1)
    return stats.norm.ppf(np.clip(chance, 0.00005, 0.99995))
