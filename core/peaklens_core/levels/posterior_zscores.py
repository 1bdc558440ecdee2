"""Probabilistic quantile normalisation and z-scores (Qiu et al. 2020, equations 6-12).

Each posterior enters as its quantiles, weighted by the mass that each stands for. Calibration
is a rising line in every well, so it does not change a relative intensity and is not needed.
"""

import numpy as np
from scipy.special import ndtri

from peaklens_core.deconvolution.calls import HIGH, LEVEL_WEIGHTS, LOW
from peaklens_core.support.parallel import filling_kernel, inner_kernel, map_threads

SMALLEST_QUANTILE = 0.00005
LOWEST_POSITION, BINS_PER_LOG2, POSITION_BINS = -4.0, 512, 24 * 512
RANK_BINS = 8192
BLOCK = 16


def posterior_zscores(quantiles: np.ndarray, kept: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Z-scores from posteriors given as genes × wells × `LEVELS`.

    `kept` and `reference` are masks over the wells. Returns 3 × genes × wells: the z-score of
    each posterior's 5% point, the z-score, and that of its 95% point.
    """
    genes, wells, _ = quantiles.shape
    ranks = np.empty(quantiles.shape, np.uint16)
    present = np.isfinite(quantiles[:, :, 0]) & kept
    weights = LEVEL_WEIGHTS.astype(np.float32)
    out = np.full((3, genes, wells), np.nan, np.float32)

    def rank_wells(start: int) -> None:
        pooled = np.empty(POSITION_BINS, np.float32)
        for well in range(start, min(start + BLOCK, wells)):
            _rank_in_well(quantiles, present, well, weights, pooled, ranks)

    def score_genes(start: int) -> None:
        rows, pooled = slice(start, start + BLOCK), np.empty(RANK_BINS, np.float32)
        _score_genes(ranks[rows], present[rows], reference.copy(), weights, pooled, out, start)
        out[:, rows] = ndtri(np.clip(out[:, rows], SMALLEST_QUANTILE, 1 - SMALLEST_QUANTILE))

    map_threads(rank_wells, range(0, wells, BLOCK))
    map_threads(score_genes, range(0, genes, BLOCK))
    return out


@inner_kernel
def _to_mid_distribution(mass: np.ndarray) -> None:
    """Replace each bin's mass by the share that lies below the bin's middle."""
    below = 0.0
    for index in range(len(mass)):
        own = mass[index]
        mass[index] = below + own / 2
        below += own
    scale = np.float32(1 / below)
    for index in range(len(mass)):
        mass[index] *= scale


@filling_kernel
def _rank_in_well(
    quantiles: np.ndarray,
    present: np.ndarray,
    well: int,
    weights: np.ndarray,
    pooled: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Equations 6-8: each quantile's place among all the genes of its well."""
    pooled[:] = 0
    for gene in range(len(quantiles)):
        if present[gene, well]:
            for level in range(len(weights)):
                place = (quantiles[gene, well, level] - LOWEST_POSITION) * BINS_PER_LOG2
                index = np.uint16(min(max(place, 0.0), POSITION_BINS - 1.0))
                ranks[gene, well, level] = index
                pooled[index] += weights[level]
    _to_mid_distribution(pooled)
    for gene in range(len(quantiles)):
        if present[gene, well]:
            for level in range(len(weights)):
                ranks[gene, well, level] = pooled[ranks[gene, well, level]] * (RANK_BINS - 1)


@filling_kernel
def _score_genes(
    ranks: np.ndarray,
    present: np.ndarray,
    reference: np.ndarray,
    weights: np.ndarray,
    pooled: np.ndarray,
    out: np.ndarray,
    first_gene: int,
) -> None:
    """Equations 11-12: the chance that a gene ranks higher here than in a reference well."""
    for gene in range(len(ranks)):
        pooled[:] = 0
        for well in range(len(reference)):
            if present[gene, well] and reference[well]:
                for level in range(len(weights)):
                    pooled[ranks[gene, well, level]] += weights[level]
        _to_mid_distribution(pooled)
        for well in range(len(reference)):
            if present[gene, well]:
                chance = np.float32(0)
                for level in range(len(weights)):
                    chance += weights[level] * pooled[ranks[gene, well, level]]
                out[0, first_gene + gene, well] = pooled[ranks[gene, well, LOW]]
                out[1, first_gene + gene, well] = chance
                out[2, first_gene + gene, well] = pooled[ranks[gene, well, HIGH]]
