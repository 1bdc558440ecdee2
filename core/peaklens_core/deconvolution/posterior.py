"""What the two Bayesian methods share: calling a colour, and laying one peak out for drawing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from peaklens_core.deconvolution.calls import HIGH, LOW, Calls
from peaklens_core.deconvolution.kernel.background import Background
from peaklens_core.deconvolution.kernel.grid import (
    FINEST_LEVEL,
    SLOTS_PER_LOG2,
    Grid,
    level_for,
    read_slots,
)
from peaklens_core.deconvolution.kernel.mixture import Mixture
from peaklens_core.deconvolution.kernel.solver import (
    Posteriors,
    Solution,
    flat_prior,
    prior_masses,
    solve,
)
from peaklens_core.deconvolution.kernel.tiles import LANES, SIDE
from peaklens_core.plate.plate import ColorReads

CURVE_STEP = 1 / 128
JOINT_PIXELS = 96
NO_MASS = 1e-12  # stands in beyond the tiles, since the picture is made from logs


@dataclass(frozen=True, eq=False)
class PeakPosterior:
    """One histogram's posterior. Curves are densities on `x`, one row per gene, major first."""

    x: np.ndarray  # evenly spaced log2 intensities that cover the reads
    marginals: np.ndarray
    components: np.ndarray  # each gene's part of the fitted mixture
    background: np.ndarray  # the rest of the mixture
    position: np.ndarray  # per gene; NaN without reads
    interval: np.ndarray  # genes × 2, 90%
    flip: float  # the chance that the genes are the other way round
    prior: np.ndarray | None = None  # None where it is flat
    reads_only: np.ndarray | None = None  # the marginals under a flat prior
    joint: np.ndarray | None = None  # minor × major, at most 1
    joint_extent: tuple[float, float, float, float] = (0, 1, 0, 1)  # major, then minor


class PosteriorCaller(ABC):
    """A method that gives the kernel a grid, a mixture and a prior for each colour."""

    background: Background

    @abstractmethod
    def grid(self, level: int) -> Grid: ...

    @abstractmethod
    def mixture(self, color: int, level: int, slots: np.ndarray | None = None) -> Mixture:
        """Given `slots`, the mixture need serve only reads in those."""

    @abstractmethod
    def prior(self, color: int) -> np.ndarray: ...

    @abstractmethod
    def estimate(self, posteriors: Posteriors) -> np.ndarray:
        """The one position that stands for each posterior."""

    def call(self, reads: ColorReads) -> Calls:
        level = level_for(np.diff(reads.offsets).max(initial=0))
        mixture = self.mixture(reads.color, level)
        solution = solve(reads, self.grid(level), mixture, self.background, self.prior(reads.color))
        return self._calls(solution.posteriors, mixture)

    def explain(
        self, values: np.ndarray, color: int, well: int, span: tuple[float, float] | None = None
    ) -> PeakPosterior:
        """The posterior of some ascending reads, as if they were that colour's in that well.

        The curves cover `span`, or else the reads.
        """
        reads = ColorReads(color, values.astype(np.float32), np.array([0, len(values)]))
        level = min(level_for(len(values)) + 1, FINEST_LEVEL)  # finer, for a smooth picture
        low, high = span or ((values[0] - 1, values[-1] + 1) if len(values) else (4, 15))
        x = np.arange(max(np.floor(low), 0), min(np.ceil(max(high, 1)), 20), CURVE_STEP)
        slots = read_slots(x)
        grid, mixture = self.grid(level), self.mixture(color, level, read_slots(reads.values))
        background = self.background._replace(density=self.background.density[well : well + 1])
        prior = self.prior(color)[:, well : well + 1].copy()
        solution = solve(reads, grid, mixture, background, prior)
        calls = self._calls(solution.posteriors, mixture)
        assert calls.quantiles is not None and calls.flip is not None
        position, genes = calls.position[:, 0], len(calls.position)
        fields: dict[str, Any] = {
            "position": position,
            "interval": calls.quantiles[:, 0][:, [LOW, HIGH]],
        }
        if not len(values):
            nothing = np.zeros((genes, len(x)))
            return PeakPosterior(x, nothing, nothing, nothing[0], flip=np.nan, **fields)
        if (prior[:, :, 2] < 1).any():
            mass = prior_masses(grid, prior[:, 0])[:genes]
            fields["prior"] = np.array([np.interp(x, grid.x, row / grid.width) for row in mass])
            unguided = solve(reads, grid, mixture, background, flat_prior(1))
            fields["reads_only"] = _marginal_curves(unguided, grid, x)[:genes]
        if genes == 2:
            fields["joint"], fields["joint_extent"] = _joint_image(solution, grid, x[0], x[-1])
        strays = background.density[0, background.slot_bin[slots]]
        band = mixture.stray[:, 1] / mixture.stray[:, 0]
        whole = 1 + mixture.alpha_c * band.sum() / SLOTS_PER_LOG2
        return PeakPosterior(
            x,
            _marginal_curves(solution, grid, x)[:genes],
            (1 - mixture.alpha_c) / whole * self.peak_curves(color, position, x),
            mixture.alpha_c / whole * (strays + band[slots]),
            flip=float(calls.flip[0, 0]),
            **fields,
        )

    @abstractmethod
    def peak_curves(self, color: int, position: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Each gene's density of reads on `x`, times its share of the beads."""

    def _calls(self, posteriors: Posteriors, mixture: Mixture) -> Calls:
        position, brighter = self.estimate(posteriors), posteriors.major_brighter
        flip = np.where(position[0] > position[1], 1 - brighter, brighter)
        genes = 2 if mixture.share < 1 else 1
        flip = np.tile(flip * (genes - 1), (genes, 1))
        arrays = position, posteriors.sd, posteriors.quantiles, posteriors.mean, flip
        return Calls(*(array[:genes] for array in arrays))


def _marginal_curves(solution: Solution, grid: Grid, x: np.ndarray) -> np.ndarray:
    slices = solution.marginals.slices.astype(float)
    centres = (grid.edges[1:] + grid.edges[:-1]) / 2
    density = slices / slices.sum(axis=1, keepdims=True) / np.diff(grid.edges)
    return np.array([np.interp(x, centres, row) for row in density])


def _joint_image(
    solution: Solution, grid: Grid, low: float, high: float
) -> tuple[np.ndarray, tuple[float, ...]]:
    """A square picture of all from `low` to `high` that is a thousandth as dense as the mode."""
    count = int(solution.posteriors.tile_count[0])
    corners = solution.search.corners[:count]
    first = corners.min(axis=0)
    blocks = (corners - first) // SIDE
    size = blocks.max(axis=0) + 1
    mass = np.full((size[0], SIDE, size[1], SIDE), NO_MASS, np.float32)
    tiles = solution.search.tiles[: count * LANES].reshape(count, SIDE, SIDE)
    mass[blocks[:, 0], :, blocks[:, 1]] = tiles
    points = [slice(f, f + n * SIDE) for f, n in zip(first, size, strict=True)]
    density = mass.reshape(size * SIDE) / np.outer(*(grid.width[span] for span in points))
    logs = np.log(density / density.max())
    visible = [grid.x[span][(logs > -7).any(axis=1 - k)] for k, span in enumerate(points)]
    visible = [np.clip(x, low, high) for x in visible]
    reach = 0.1 + 0.55 * max(np.ptp(x) for x in visible)
    middles = [(x[0] + x[-1]) / 2 for x in visible]
    pixels = reach * ((np.arange(JOINT_PIXELS) + 0.5) * 2 / JOINT_PIXELS - 1)
    for span, middle in zip(points, middles, strict=True):  # resample one axis, then the other
        wanted, known = middle + pixels, grid.x[span]
        place = np.interp(wanted, known, np.arange(len(logs)))
        near = np.clip(np.rint(place).astype(int), 1, len(logs) - 2)
        d, (before, here, after) = (place - near)[:, None], (logs[near + k] for k in (-1, 0, 1))
        logs = (here + d * (after - before) / 2 + d * d * ((after + before) / 2 - here)).T
        logs[:, (wanted < known[0]) | (wanted > known[-1])] = np.log(NO_MASS)
    extent = tuple(float(middle + side * reach) for middle in middles for side in (-1, 1))
    return np.exp(logs.T - logs.max()), extent
