"""How likely each call is to be wrong, what that would cost, and the signs that say so."""

from typing import NamedTuple

import numpy as np

from peaklens_core.analysis import Result
from peaklens_core.curation.applying import Curated, curate
from peaklens_core.curation.refitting import kept_reads, rearranges
from peaklens_core.deconvolution.calls import GROSS
from peaklens_core.deconvolution.deconvolver import Deconvolver
from peaklens_core.deconvolution.kernel.quantiles import mass_beyond
from peaklens_core.methods import KMEANS, PLATE_MODEL, Method
from peaklens_core.plate.assay import COLOR_SLOTS
from peaklens_core.plate.plate import Plate
from peaklens_core.plate.saturation import saturated
from peaklens_core.review.impact import likeliest_shift, z_changes
from peaklens_core.review.reviewed import reshapes
from peaklens_core.settings import Settings
from peaklens_core.support.once import Once
from peaklens_core.support.parallel import Progress, filling_kernel, map_threads

REASONS = {
    "arrangement": "rival arrangement",
    "flip": "possible flip",
    "overlap": "overlap",
    "few_beads": "few beads",
    "third_peak": "third peak",
    "disagree": "methods disagree",
    "poor_fit": "poor fit",
    "saturated": "saturated",
    "uncertain": "uncertain position",
}
# The posterior cannot doubt its own assumptions, so signs that they fail count as well.
ADDED_CHANCE = {"disagree": 0.003, "third_peak": 0.003, "poor_fit": 0.01, "saturated": 0.01}
TWO_SIGNS_CHANCE = 0.03  # where another method disagrees and the reads do not fit either
NEARLY_TIED = 0.05  # the chance of a rival arrangement
SLIGHT_CHANCE = 0.0001  # of a wrong call; below it, a peak needs no reason
FEW_BEADS = 25
NEAR = 3.0  # peak widths within which a read belongs to a peak


class Doubts(NamedTuple):
    """Arrays of colours × wells, indexed by colour."""

    chance: np.ndarray  # that one of the two calls is wrong
    z_change: np.ndarray  # if it is
    flags: np.ndarray  # one such array for each of REASONS
    nearly_tied: np.ndarray  # per colour: whether its arrangement is in doubt


def find_doubts(result: Result) -> Doubts:
    """Doubts about the calls after the decisions on wells and those that reshape a colour.

    Decisions on chosen peaks do not enter, so the queue's order holds still while they are made.
    """
    plate = result.plate
    wide = tuple(d for d in result.decisions if d.color is None or reshapes(plate, d))
    latest: dict[object, Once] = result.uncurated.derived.get("doubts", lambda _: {})
    if (once := latest.get(key := (result.settings, wide))) is None:
        latest.clear()
        once = latest.setdefault(key, Once())
    return once.get(
        key, lambda _: _weigh(result if wide == result.decisions else result.curate(wide))
    )


def second_opinion(deconvolver: Deconvolver, progress: Progress) -> None:
    """Make the calls that `find_doubts` compares with, which need not wait for a result."""
    deconvolver.deconvolve(Settings(KMEANS.name), progress)


def _calls_by(method: Method, result: Result) -> Curated:
    """Another method's calls, under its default settings and the result's decisions."""
    if method == result.settings.traits:
        return result.curation
    return curate(result.deconvolver.deconvolve(Settings(method.name)), result.decisions)


def _weigh(result: Result) -> Doubts:
    plate, position = result.plate, result.calls.position
    # Other methods' wrong calls are mostly ones that they are sure of, so the plate model judges.
    judge, second = _calls_by(PLATE_MODEL, result), _calls_by(KMEANS, result)
    assert judge.calls.quantiles is not None
    beyond = mass_beyond(judge.calls.quantiles, position, GROSS)
    chance = _per_color(plate, beyond)
    in_doubt = beyond >= chance[plate.assay.gene_colors] / 2  # its partner may be beyond doubt
    z_change = z_changes(result, likeliest_shift(judge.calls.quantiles, position)) * in_doubt
    apart = np.fmax(*(np.abs(other.calls.position - position) for other in (judge, second)))
    nearly_tied = judge.uncurated.arrangement_doubt > NEARLY_TIED
    for color, own in result.curation.by_color.items():
        nearly_tied[color] &= not any(rearranges(plate, decision) for decision in own)

    sigma = result.parameters.sigma(np.maximum(position, 4)).astype(np.float32)
    near = _reads_near(result, NEAR * sigma)
    beads = near.sum(axis=0)
    gap = np.abs(_per_color(plate, position, np.subtract))
    paired = (_per_color(plate, np.ones_like(position), np.add) == 2) & (beads > 0)
    overlap = paired & (gap < _per_color(plate, sigma, np.add) * 1.5)
    share, split = result.parameters.major_share, np.maximum(near[0] + near[1], 1)
    imbalance = np.abs(near[0] - share * split) / np.sqrt(split * share * (1 - share))
    stray_share = near[2] / np.maximum(beads, 1)
    disagree = _per_color(plate, apart) > GROSS
    flags = {
        "arrangement": nearly_tied[:, None] & (chance > SLIGHT_CHANCE),
        "flip": paired & (gap > GROSS) & (_per_color(plate, judge.calls.flip) > 0.01),
        "overlap": overlap,
        "few_beads": beads < FEW_BEADS,
        "third_peak": (stray_share > 0.12) & (near[2] >= 5),
        "disagree": disagree,
        "poor_fit": paired & ~overlap & (imbalance > 3),
        "saturated": saturated(plate),
    }
    flags["flip"] |= disagree & (chance > 0.5) & paired & ~overlap
    for reason, added in ADDED_CHANCE.items():
        chance = 1 - (1 - chance) * (1 - added * flags[reason])
    two_signs = disagree & (flags["third_peak"] | flags["poor_fit"])
    chance = 1 - (1 - chance) * (1 - TWO_SIGNS_CHANCE * two_signs.astype(np.float32))
    flags["uncertain"] = (chance > SLIGHT_CHANCE) & ~np.any(list(flags.values()), axis=0)
    in_order = np.array([flags[reason] for reason in REASONS])
    return Doubts(chance, _per_color(plate, z_change), in_order, nearly_tied)


def _per_color(plate: Plate, values: np.ndarray | None, join: np.ufunc = np.fmax) -> np.ndarray:
    """Join the genes of each colour: genes × wells to colours × wells, with 0 for no value."""
    assert values is not None
    out = np.zeros((COLOR_SLOTS, len(plate.wells)), np.float32)
    rows = plate.assay.rows
    out[list(rows)] = join.reduceat(values, [span.start for span in rows.values()], axis=0)
    return np.nan_to_num(out)


def _reads_near(result: Result, reach: np.ndarray) -> np.ndarray:
    """The unmasked reads near the major peak, the minor peak and neither: 3 × colours × wells."""
    plate, position = result.plate, result.calls.position
    out = np.zeros((COLOR_SLOTS, 3, len(plate.wells)), np.float32)

    def count(color: int) -> None:
        _, values, offsets = kept_reads(plate, color, result.curation.by_color.get(color, ()))
        rows = plate.assay.rows[color]
        _count_near(values, offsets, position[rows], reach[rows], out[color])

    map_threads(count, plate.assay.colors)
    return out.transpose(1, 0, 2)


@filling_kernel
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
