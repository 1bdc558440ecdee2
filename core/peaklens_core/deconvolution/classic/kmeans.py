"""Broad's k-means peak calls (Subramanian et al. 2017)."""

import numpy as np

from peaklens_core.deconvolution.calls import Calls
from peaklens_core.deconvolution.classic.flips import find_flips
from peaklens_core.deconvolution.classic.splits import Splits, fill_splits, new_splits
from peaklens_core.plate.plate import ColorReads, Plate
from peaklens_core.support.parallel import filling_kernel, inner_kernel, signed
from peaklens_core.support.statistics import IQR_IN_SDS, MEDIAN_ERROR

LOWEST, HIGHEST, HIGHEST_ALONE = 4.0, 15.0, 14.0  # log2 range of the reads that are used
MIN_READS = 20
MAX_CLUSTERS = 4
MIN_CLUSTER_READS, MIN_CLUSTER_SHARE = 10, 0.1
MAJOR_SHARE, MINOR_SHARE, MAX_MISMATCH = 0.65, 0.35, 0.7
POSITION, ERROR, SUPPORT = range(3)


class KMeansCaller:
    """k-means in each well, then flip adjustment across the plate."""

    def __init__(self, plate: Plate) -> None:
        self.assay = plate.assay

    def call(self, reads: ColorReads) -> Calls:
        genes = self.assay.gene_count(reads.color)
        peaks = _call_wells(reads.values, reads.offsets, genes)
        if genes == 2:
            flipped = find_flips(np.exp2(peaks[POSITION]), peaks[SUPPORT])
            peaks = np.where(flipped, peaks[:, ::-1], peaks)
        return Calls(peaks[POSITION].astype(np.float32), peaks[ERROR].astype(np.float32))


def call_reads(reads: np.ndarray) -> tuple[float, float]:
    """The major and the minor gene's log2 position in one histogram, without flip adjustment."""
    values = np.sort(np.asarray(reads, np.float32))
    major, minor = _call_wells(values, np.array([0, len(values)]), 2)[POSITION, :, 0]
    return float(major), float(minor)


def _call_wells(values: np.ndarray, offsets: np.ndarray, genes: int) -> np.ndarray:
    """Position, standard error and read count, as 3 × genes × wells."""
    peaks = np.zeros((3, genes, len(offsets) - 1))
    splits = new_splits(MAX_CLUSTERS, int(np.diff(offsets).max(initial=0)))
    _fill_peaks(values, offsets, splits, peaks)
    return peaks


@filling_kernel
def _fill_peaks(values: np.ndarray, offsets: np.ndarray, splits: Splits, peaks: np.ndarray) -> None:
    genes = peaks.shape[1]
    highest = HIGHEST if genes == 2 else HIGHEST_ALONE
    for well in range(len(offsets) - 1):
        first, last = offsets[well], offsets[well + 1]
        while first < last and values[first] < LOWEST:
            first += 1
        while first < last and values[last - 1] > highest:
            last -= 1
        if first == last:
            for gene in range(genes):
                peaks[POSITION, gene, well] = peaks[ERROR, gene, well] = np.nan
            continue
        reads = values[first:last]
        clusters = (0, len(reads), 0, len(reads))
        if genes == 2 and len(reads) >= MIN_READS:
            fill_splits(reads, splits)
            clusters = _choose_clusters(splits.starts, len(reads))
        for gene in range(genes):
            cluster = reads[clusters[2 * gene] : clusters[2 * gene + 1]]
            size = len(cluster)
            spread = (cluster[(3 * size) // 4] - cluster[size // 4]) / IQR_IN_SDS
            peaks[POSITION, gene, well] = (cluster[(size - 1) // 2] + cluster[size // 2]) / 2
            # The median's standard error. The floor serves clusters too small to show a spread.
            peaks[ERROR, gene, well] = MEDIAN_ERROR * max(spread, 0.1) / np.sqrt(size)
            peaks[SUPPORT, gene, well] = size


@inner_kernel
def _choose_clusters(starts: np.ndarray, count: int) -> tuple[int, int, int, int]:
    """Start and end of the major and of the minor cluster. All reads for both, if none suits."""
    chosen, least_mismatch = (0, count, 0, count), MAX_MISMATCH
    for k in range(2, MAX_CLUSTERS + 1):
        major, minor, end = (0, 0), (0, 0), count
        for row in range(k - 1, -1, -1):
            start = signed(starts[row, end])
            if end - start >= major[1] - major[0]:
                major, minor = (start, end), major
            elif end - start >= minor[1] - minor[0]:
                minor = (start, end)
            end = start
        major_size, minor_size = major[1] - major[0], minor[1] - minor[0]
        mismatch = abs(major_size / count - MAJOR_SHARE) + abs(minor_size / count - MINOR_SHARE)
        viable = minor_size >= MIN_CLUSTER_READS and minor_size / count >= MIN_CLUSTER_SHARE
        if viable and mismatch < least_mismatch - 1e-9:
            chosen, least_mismatch = (major[0], major[1], minor[0], minor[1]), mismatch
    return chosen
