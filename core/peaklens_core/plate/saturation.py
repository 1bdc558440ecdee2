"""Reads at the top of the scanner's scale, which say only that a gene is at least so bright."""

import numpy as np

from peaklens_core.plate.plate import Plate

SCALE_TOP = float(np.log2(np.float32(32767)))
LOWEST_CEILING = 10.0  # log2; dimmer reads are small whole numbers, which tie by chance
PILED_READS = 5  # at a well's brightest value, which shows that the scanner clips there
FLOODED_SHARE = 0.25  # of a well's colours beyond `SCALE_TOP`, which no sample gives
SATURATED_SHARE = 0.15  # of a histogram's reads: about half of a minor gene's


def ceilings(plate: Plate) -> np.ndarray:
    """For each well, the log2 intensity from which its reads are saturated, or infinity."""
    return _saturation(plate)[0]


def saturated(plate: Plate) -> np.ndarray:
    """Whether so many reads of a histogram are saturated that a call may be too low.

    The shape is (501, wells), like that of `plate.counts`.
    """
    return _saturation(plate)[1]


def _saturation(plate: Plate) -> tuple[np.ndarray, np.ndarray]:
    def find(_: object) -> tuple[np.ndarray, np.ndarray]:
        upper = _upper_reads(plate)
        tops = _ceilings(plate, upper)
        return tops, upper >= tops

    return plate.derived.get("saturation", find)


def _upper_reads(plate: Plate) -> np.ndarray:
    """The dimmest of each histogram's brightest reads, or NaN."""
    counts, ends = plate.counts, plate.offsets[1:].reshape(plate.counts.shape)
    if not len(plate.values):
        return np.full(counts.shape, np.nan)
    brighter = np.ceil(SATURATED_SHARE * (counts - 1)).astype(int)
    return np.where(counts > 0, plate.values.take(ends - 1 - brighter, mode="clip"), np.nan)


def _ceilings(plate: Plate, upper: np.ndarray) -> np.ndarray:
    """Some scanners read on beyond `SCALE_TOP`, so a few bright genes are not yet saturated."""
    if not len(plate.values):
        return np.full(len(plate.wells), np.inf)
    ends = plate.offsets[1:].reshape(plate.counts.shape)
    top, below_top = (
        np.where(plate.counts >= rank, plate.values.take(ends - rank, mode="clip"), 0).max(axis=0)
        for rank in (1, PILED_READS)
    )
    piled = np.where((top == below_top) & (top >= LOWEST_CEILING), top, np.inf)
    is_flooded = (upper > SCALE_TOP).sum(axis=0) > FLOODED_SHARE * (plate.counts > 0).sum(axis=0)
    return np.where((upper == SCALE_TOP).any(axis=0) | is_flooded, np.fmin(piled, SCALE_TOP), piled)
