"""How likely each call is to be wrong, what that would cost, and the signs that say so."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr, ndtri

from peaklens_core.analysis import Result
from peaklens_core.assay import COLOR_SLOTS
from peaklens_core.deconvolution.calls import LEVELS, Calls
from peaklens_core.deconvolution.methods import Deconvolution
from peaklens_core.normalization import row_medians
from peaklens_core.parallel import kernel, map_threads
from peaklens_core.plate import Plate
from peaklens_core.settings import Settings

REASONS = {
    "flip": "possible flip",
    "overlap": "overlap",
    "few_beads": "few beads",
    "third_peak": "third peak",
    "disagree": "methods disagree",
    "poor_fit": "poor fit",
}
GROSS = 0.5  # log2; a call that is further off than this is wrong
FEW_BEADS = 25
NEAR = 3.0  # peak widths within which a read belongs to a peak


class Doubts(NamedTuple):
    """Arrays of colours × wells, indexed by colour."""

    chance: np.ndarray  # that one of the two calls is wrong
    z_change: np.ndarray  # if it is
    flags: np.ndarray  # one such array for each of REASONS


_known: WeakKeyDictionary[Deconvolution, Doubts] = WeakKeyDictionary()


def find_doubts(result: Result) -> Doubts:
    """Doubts about a method's own calls. They do not change with a curator's decisions."""
    if result.source not in _known:
        _known[result.source] = _weigh(result)
    return _known[result.source]


def _weigh(result: Result) -> Doubts:
    plate, calls, methods = result.plate, result.source.calls, result.methods
    # Other methods' wrong calls are mostly ones that they are sure of, so the plate model judges.
    judge = result.source if result.settings.method == "plate" else methods.deconvolve(Settings())
    position = calls.position
    beyond, distance = _mass_beyond(judge.calls, position)
    other = "plate" if result.settings.method == "kmeans" else "kmeans"
    apart = np.abs(methods.deconvolve(Settings(other)).calls.position - position)

    calibrated = result.calibration.apply(position)
    deviation = calibrated - row_medians(calibrated)[:, None]
    spread = 1.4826 * np.maximum(row_medians(np.abs(deviation)), 0.1)[:, None]
    z_change = np.minimum(np.maximum(distance, GROSS) / spread, 6)

    sigma = result.parameters.sigma(np.maximum(position, 4)).astype(np.float32)
    near = _reads_near(plate, position, NEAR * sigma)
    beads = plate.counts
    gap = np.abs(_per_color(plate, position, np.subtract))
    paired = (_per_color(plate, np.ones_like(position), np.add) == 2) & (beads > 0)
    overlap = paired & (gap < _per_color(plate, sigma, np.add) * 1.5)
    share, split = result.parameters.major_share, np.maximum(near[0] + near[1], 1)
    imbalance = np.abs(near[0] - share * split) / np.sqrt(split * share * (1 - share))
    stray_share = near[2] / np.maximum(beads, 1)
    flags = [
        paired & (gap > GROSS) & (_per_color(plate, judge.calls.flip) > 0.01),
        overlap,
        beads < FEW_BEADS,
        (stray_share > 0.12) & (near[2] >= 5),
        _per_color(plate, apart) > GROSS,
        paired & ~overlap & (imbalance > 3),
    ]
    chance = _per_color(plate, beyond)
    flags[0] |= flags[4] & (chance > 0.5) & paired & ~overlap
    # The posterior cannot doubt its own assumptions, so signs that they fail count as well.
    chance = 1 - (1 - chance) * (1 - 0.003 * flags[4]) * (1 - 0.003 * flags[3]) * (
        1 - 0.01 * flags[5]
    )
    return Doubts(chance, _per_color(plate, z_change), np.array(flags))


def _mass_beyond(posterior: Calls, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mass further than GROSS from each call, and how far its 1.4% points reach."""
    assert posterior.quantiles is not None
    scores = np.empty((2, *position.shape), np.float32)
    _normal_scores(posterior.quantiles, position, ndtri(LEVELS), scores)
    reach = np.abs(posterior.quantiles[:, :, [3, -4]] - position[..., None]).max(axis=2)
    return ndtr(scores[0]) + ndtr(-scores[1]), reach


@kernel
def _normal_scores(
    quantiles: np.ndarray, position: np.ndarray, scores: np.ndarray, out: np.ndarray
) -> None:
    """Where each call ∓ GROSS stands in its posterior, as a normal score, even past its ends."""
    for gene in range(len(position)):
        for well in range(position.shape[1]):
            own = quantiles[gene, well]
            for side in range(2):
                x, k = position[gene, well] + (2 * side - 1) * GROSS, 1
                while k < len(scores) - 1 and own[k] < x:
                    k += 1
                slope = (scores[k] - scores[k - 1]) / max(own[k] - own[k - 1], 1e-6)
                out[side, gene, well] = scores[k] + (x - own[k]) * slope


def _per_color(plate: Plate, values: np.ndarray | None, join: np.ufunc = np.fmax) -> np.ndarray:
    """Join the genes of each colour: genes × wells to colours × wells, with 0 for no value."""
    assert values is not None
    out = np.zeros((COLOR_SLOTS, len(plate.wells)), np.float32)
    rows = plate.assay.rows
    out[list(rows)] = join.reduceat(values, [span.start for span in rows.values()], axis=0)
    return np.nan_to_num(out)


def _reads_near(plate: Plate, position: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """How many reads belong to the major peak, the minor peak and neither: 3 × colours × wells."""
    out = np.zeros((COLOR_SLOTS, 3, len(plate.wells)), np.float32)

    def count(color: int) -> None:
        _, values, offsets = plate.color_reads(color)
        rows = plate.assay.rows[color]
        _count_near(values, offsets, position[rows], reach[rows], out[color])

    map_threads(count, plate.assay.colors)
    return out.transpose(1, 0, 2)


@kernel
def _count_near(
    values: np.ndarray,
    offsets: np.ndarray,
    position: np.ndarray,
    reach: np.ndarray,
    out: np.ndarray,
) -> None:
    for well in range(len(offsets) - 1):
        major = minor = 0
        own = values[offsets[well] : offsets[well + 1]]
        major_at, minor_at = position[0, well], position[-1, well]
        major_scale, minor_scale = np.float32(1) / reach[0, well], np.float32(1) / reach[-1, well]
        for read in range(len(own)):
            to_major = abs(own[read] - major_at) * major_scale
            to_minor = abs(own[read] - minor_at) * minor_scale
            major += (to_major < 1) & (to_major <= to_minor)
            minor += (to_minor < 1) & (to_minor < to_major)
        out[0, well], out[1, well], out[2, well] = major, minor, len(own) - major - minor
