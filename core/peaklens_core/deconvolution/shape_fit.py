"""The shape of a plate's well-separated peaks, as in figures 3 and 4 of Qiu et al. 2020."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from peaklens_core.deconvolution.student import student_t
from peaklens_core.errors import InputError
from peaklens_core.plate.plate import Plate
from peaklens_core.settings import LIMITS, Parameters
from peaklens_core.support.parallel import filling_kernel

SEPARATION = 2.5  # log2; the paper's 3 leaves too few dim peaks on a single plate
LEVEL_STEP, LEVEL_COUNT = 0.5, 32
OFFSET_STEP, OFFSET_BINS = 1 / 32, 257
OFFSETS = (np.arange(OFFSET_BINS) - OFFSET_BINS // 2) * OFFSET_STEP
BATCHES = 6  # of colours, fitted apart to show how much ν varies
FEWEST_PEAKS, FEWEST_LEVELS = 15, 4
NUS, SIGMAS = np.geomspace(1.5, 30, 27), np.geomspace(0.06, 2.5, 190)


@dataclass(frozen=True, eq=False)
class ShapeFit:
    """`table` has one row per intensity level: its `position`, the best `nu` with its 68% range
    over batches of colours (`nu_low`, `nu_high`), `sigma` at the common ν, and `peaks`."""

    parameters: Parameters
    table: pd.DataFrame


def fit_peak_shape(plate: Plate) -> ShapeFit:
    """Fit ν and σ(x) to the peaks that lie far from their partner."""
    counts = np.zeros((LEVEL_COUNT, BATCHES, OFFSET_BINS))
    peaks = np.zeros(LEVEL_COUNT)
    pairs = np.array([c for c in plate.assay.colors if plate.assay.gene_count(c) == 2], np.int64)
    _pool_peaks(plate.values, plate.offsets, pairs, len(plate.wells), counts, peaks)
    usable = np.flatnonzero(peaks >= max(FEWEST_PEAKS, peaks.sum() / 300))
    if len(usable) < FEWEST_LEVELS:
        raise InputError(f"Plate {plate.name} has too few well-separated peaks to fit their shape.")
    position, counts, peaks = usable * LEVEL_STEP, counts[usable], peaks[usable]

    fits = np.tensordot(_folded(counts), _log_shapes(), (2, 2))  # levels × batches × ν × σ
    pooled = fits.sum(axis=1)
    common = pooled.max(axis=2).sum(axis=0).argmax()
    sigma = SIGMAS[pooled[:, common].argmax(axis=1)]
    by_batch = np.where(counts.any(axis=2), NUS[fits.max(axis=3).argmax(axis=2)], np.nan)
    nu = NUS[pooled.max(axis=2).argmax(axis=1)]
    low, high = np.nanpercentile(by_batch, [16, 84], axis=1)
    columns = {"position": position, "nu": nu, "nu_low": np.minimum(low, nu)}
    columns |= {"nu_high": np.maximum(high, nu), "sigma": sigma, "peaks": peaks.astype(int)}
    base = Parameters(nu=round(float(NUS[common]), 1), ratio=plate.assay.ratio)
    return ShapeFit(_fit_curve(base, position, sigma, peaks), pd.DataFrame(columns))


def _folded(bins: np.ndarray) -> np.ndarray:
    """From the centre outwards, with both sides added up, since the shapes are symmetric."""
    folded = bins[..., OFFSET_BINS // 2 :].copy()
    folded[..., 1:] += bins[..., OFFSET_BINS // 2 - 1 :: -1]
    return folded


@cache
def _log_shapes() -> np.ndarray:
    """ν × σ × the bins of one side."""
    shapes = np.array([student_t(OFFSETS[OFFSET_BINS // 2 :], SIGMAS[:, None], nu) for nu in NUS])
    return np.log(shapes / (2 * shapes.sum(axis=2, keepdims=True) - shapes[..., :1]))


def _fit_curve(
    base: Parameters, position: np.ndarray, sigma: np.ndarray, peaks: np.ndarray
) -> Parameters:
    """Equation 1 by least relative squares. For a given decay it is linear in the rest."""
    weight = peaks**0.25 / sigma
    candidates = []
    for decay in np.arange(0.3, 0.71, 0.01):
        terms = np.column_stack([np.ones_like(position), np.exp(-decay * position)])
        floor, amplitude = np.linalg.lstsq(terms * weight[:, None], sigma * weight)[0]
        values = {"sigma_floor": floor, "sigma_amplitude": amplitude, "sigma_decay": decay}
        allowed = {name: round(float(np.clip(v, *LIMITS[name])), 3) for name, v in values.items()}
        candidates.append(replace(base, **allowed))
    return min(candidates, key=lambda c: np.sum(((c.sigma(position) - sigma) * weight) ** 2))


@filling_kernel
def _pool_peaks(
    values: np.ndarray,
    offsets: np.ndarray,
    colors: np.ndarray,
    wells: int,
    counts: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """Add each separated peak's reads, less their median, to the histogram of its level."""
    for color in colors:
        for cell in range(color * wells, (color + 1) * wells):
            start, stop = offsets[cell], offsets[cell + 1]
            edge = (stop - start) // 7
            if edge < 2:
                continue
            middle = (values[start + edge] + values[stop - 1 - edge]) / 2
            if values[stop - 1 - edge] - values[start + edge] < SEPARATION:
                continue
            cut = start
            while values[cut] < middle:
                cut += 1
            if values[(cut + stop) // 2] - values[(start + cut) // 2] < SEPARATION:
                continue
            for first, last in (start, cut), (cut, stop):
                centre = (first + last) // 2
                median = (values[centre] + values[(first + last - 1) // 2]) / 2
                level = int(median / LEVEL_STEP + 0.5)
                if not 0 <= level < LEVEL_COUNT:
                    continue
                peaks[level] += 1
                for read in range(first, last):
                    index = int((values[read] - median) / OFFSET_STEP + OFFSET_BINS / 2)
                    if 0 <= index < OFFSET_BINS and (read != centre or (last - first) % 2 == 0):
                        counts[level, color % BATCHES, index] += 1
