"""Telling that a histogram has just the two peaks that its priors expect, which spares the search.

Moving either gene elsewhere would then leave many reads unexplained, for the sake of a few.
Exchanging the two is ruled out by their numbers of reads.
"""

import math

import numpy as np

from peaklens_core.deconvolution.kernel.grouping import POWERS
from peaklens_core.deconvolution.kernel.likelihood import Histogram
from peaklens_core.support.parallel import inner_kernel, signed, unsigned

SURE_ODDS = 4.0  # for a read to belong to one gene, and not to the other or the strays
READS_PER_LOOSE = 5  # that the minor gene must have for each read that belongs to neither
FEWEST_READS = 12  # of the minor gene
ORDER_ODDS = 16.0  # log2, from the numbers of reads alone


@inner_kernel
def clear_peaks(h: Histogram, places: np.ndarray, i: int, j: int) -> tuple[bool, float, float]:
    """Whether peaks near the grid points `i` and `j` are clear, and where their reads centre.

    `places` has the grid point nearest each read slot.
    """
    groups, odds = h.groups, np.float32(SURE_ODDS)
    minor_weight = np.float32((1 - h.share) / h.share)
    stray_weight = np.float32(h.alpha_c / (1 - h.alpha_c) / h.share)
    majors = minors = major_sum = minor_sum = 0
    for power in range(POWERS):
        for group in range(groups.edges[power + 1], groups.edges[power]):
            row, place = groups.rows[group], signed(places[groups.slots[group]])
            major, minor = h.major[row + unsigned(i)], h.minor[row + unsigned(j)] * minor_weight
            stray = groups.stray[group] * stray_weight
            to_major = signed(major > odds * (minor + stray)) << power
            to_minor = signed(minor > odds * (major + stray)) << power
            majors, major_sum = majors + to_major, major_sum + to_major * place
            minors, minor_sum = minors + to_minor, minor_sum + to_minor * place
    loose = h.size - majors - minors
    is_clear = (
        minors >= max(FEWEST_READS, READS_PER_LOOSE * loose)
        and majors > minors
        and (majors - minors) * -math.log2(minor_weight) > ORDER_ODDS
    )
    return is_clear, major_sum / majors, minor_sum / minors
