"""The likelihood of a histogram on an 8 × 8 tile of (major, minor) positions.

With the mixture fixed, it is a plain product over reads, so no read needs a log or an exp.
"""

import math
from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.kernel.grouping import POWERS, Groups
from peaklens_core.deconvolution.kernel.tiles import (
    HEADROOM,
    Tile,
    across,
    down,
    down_strip,
    full,
    largest,
    maximum,
    split,
    whole_power_of_two,
)
from peaklens_core.support.parallel import inner_kernel, unsigned

SMALLEST_DENSITY = 1e-8  # see HEADROOM
READS_PER_RESCALE = 8
LOG2_E = 1 / math.log(2)


class Histogram(NamedTuple):
    """One histogram, ready for the kernel. Densities are in the units of the shape tables."""

    size: int  # reads
    groups: Groups
    major: np.ndarray  # major[row + j]: the density of a read under a peak at grid point j
    minor: np.ndarray
    share: float  # of the major gene
    alpha_c: float


@inner_kernel
def log2(tile: Tile) -> Tile:
    scaled, exponent = split(tile)
    mantissa = scaled * (2.0**-HEADROOM / math.sqrt(2))
    s = (mantissa - 1) / (mantissa + 1)
    square = s * s
    series = s * (2 * LOG2_E) * (1 + square * (1 / 3 + square * 0.2))
    return exponent + (HEADROOM + 0.5) + series


@inner_kernel
def exp2(tile: Tile) -> Tile:
    """Right to five digits, and never below 2**-60, which keeps clear of slow denormals."""
    power, f = whole_power_of_two(maximum(tile, -60))
    return power * (1 + f * (0.6930448 + f * (0.2412802 + f * (0.0522425 + f * 0.0134267))))


@inner_kernel
def _squared(product: Tile, exponent: Tile) -> tuple[Tile, Tile]:
    """The square of product · 2**exponent, in the same form. It must be `split` before the next."""
    return product * (product * 2.0**-HEADROOM), exponent * 2 + HEADROOM


@inner_kernel
def fixed_mixture(h: Histogram, i: int, j: int, prior: Tile) -> Tile:
    """log2 of prior × likelihood for peaks at points i.. and j.., with exact bead shares.

    Constant factors are left out.
    """
    minor_weight = np.float32((1 - h.share) / h.share)
    stray_weight = np.float32(h.alpha_c / (1 - h.alpha_c) / h.share)
    rows, stray, edges = h.groups.rows, h.groups.stray, h.groups.edges
    (product, exponent), group = split(full(prior, 1)), unsigned(0)
    for power in range(POWERS - 1, -1, -1):
        if not edges[power]:
            continue
        if group:
            product, exponent = _squared(product, exponent)
        while True:
            last = min(group + unsigned(READS_PER_RESCALE), edges[power])
            while group < last:
                rest = across(h.minor, rows[group] + j) * minor_weight + stray[group] * stray_weight
                product = product * (down(h.major, rows[group] + i) + rest)
                group += unsigned(1)
            product, removed = split(product)
            exponent = exponent + removed
            if group == edges[power]:
                break
    return log2(product * 2.0**-HEADROOM * prior) + (exponent + HEADROOM)


@inner_kernel
def _with_strays(h: Histogram, i: int, j: int, strays: int) -> Tile:
    """log2 likelihood given a count of stray reads, summed over the count of major beads.

    The sum has a Gaussian closed form (docs/methods.md) in B = Σd and C = Σd². Here
    N·d = (1 - e)/p, which leaves one division per group and cell.
    """
    n, p = h.size, h.share
    beta = min(strays / n, 0.999)
    minor_weight, stray_weight = np.float32((1 - p) / p), np.float32(beta / (1 - beta) / p)
    inverse_share = np.float32(1 / p)
    rows, edges, nothing = h.groups.rows, h.groups.edges, full(down_strip(h.major, 0), 0)
    (product, exponent), sum_e, sum_e2, group = split(nothing + 1), nothing, nothing, unsigned(0)
    for power in range(POWERS - 1, -1, -1):
        if not edges[power]:
            continue
        if group:
            (product, exponent), sum_e, sum_e2 = _squared(product, exponent), sum_e * 2, sum_e2 * 2
        while True:
            last = min(group + unsigned(READS_PER_RESCALE), edges[power])
            while group < last:
                minor, stray = (
                    across(h.minor, rows[group] + j),
                    h.groups.stray[group] * stray_weight,
                )
                m = down_strip(h.major, rows[group] + i) + (minor * minor_weight + stray)
                e = (minor * inverse_share + stray) / m
                product, sum_e, sum_e2 = product * m, sum_e + e, sum_e2 + e * e
                group += unsigned(1)
            product, removed = split(product)
            exponent = exponent + removed
            if group == edges[power]:
                break
    b = (1 - sum_e * (1 / n)) * (1 / p)
    cv1 = 1 + (n - sum_e * 2 + sum_e2) * ((1 - p) / p / n)
    scaled = product * 2.0**-HEADROOM
    constant = HEADROOM + n * math.log2(1 - beta)
    closed_form = b * b * (n * p * (1 - p) * LOG2_E / 2) / cv1
    return log2(scaled * scaled / cv1) * 0.5 + closed_form + (exponent + constant)


@inner_kernel
def counted_mixture(h: Histogram, i: int, j: int, prior: Tile, negligible: float) -> Tile:
    """As `fixed_mixture`, but summed over bead counts (Qiu's equation 5).

    It does one strip of a tile: three running sums for all of it would not fit AVX2's registers.
    The sum takes three counts of strays. It stops after the largest if that shows that all
    of it lies below `negligible`.
    """
    n, odds = h.size, (1 - h.alpha_c) / h.alpha_c
    middle = max(int(h.alpha_c * n + 0.5), 1)
    most, log_prior = min(middle + 1, n), log2(prior)
    # One stray fewer multiplies the binomial weight by `odds`·k/(n - k + 1), and the likelihood
    # by no more than about e.
    growth = 3 * odds * most / (n - most + 1)
    log_weight, top, summed = 0.0, log_prior, full(prior, 1)  # the sum is 2**top · summed
    for strays in range(most, middle - 2, -1):
        term = _with_strays(h, i, j, strays) + log_prior + log_weight
        if strays < most:
            before, top = top, maximum(top, term)
            summed = summed * exp2(before - top) + exp2(term - top)
        elif largest(term) + math.log2(1 + growth + growth**2) < negligible:
            return term
        else:
            top = term
        log_weight += math.log2(odds * max(strays, 1) / (n - strays + 1))
    return top + log2(summed)
