"""Calling peaks with what has been learned from a plate."""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from peaklens_core.deconvolution.calls import HIGH, LOW, Calls
from peaklens_core.deconvolution.kernel.background import Background
from peaklens_core.deconvolution.kernel.grid import SLOT_VALUES, Grid, read_slots
from peaklens_core.deconvolution.kernel.mixture import Mixture
from peaklens_core.deconvolution.kernel.quantiles import hump_medians
from peaklens_core.deconvolution.kernel.solver import Posteriors
from peaklens_core.deconvolution.kernel.tiles import LANES
from peaklens_core.deconvolution.plate_model.guesses import BAND_SLOTS
from peaklens_core.deconvolution.plate_model.lots import WIDTH, gaps
from peaklens_core.deconvolution.plate_model.mixing import mix_calls
from peaklens_core.deconvolution.plate_model.model import PlateModel
from peaklens_core.deconvolution.plate_model.tables import (
    layout_densities,
    plate_grid,
    shape_densities,
    slot_sigmas,
    table_layout,
)
from peaklens_core.deconvolution.posterior import PeakPosterior, PosteriorCaller
from peaklens_core.plate.plate import ColorReads
from peaklens_core.settings import Parameters

# Between two humps, a mean is a reading that the reads rule out, and no curator could confirm it.
MEAN_SPREAD = 0.6  # log2, of the 90% interval
COMPACT_GAP = 2.5  # σ between the lots of a peak


class PlateCaller(PosteriorCaller):
    """Calls each peak at its posterior mean, or on the heavier hump of a wide posterior.

    Where a colour has rival arrangements, their calls are mixed (see `mix_calls`). `parameters`
    replace the fitted ones, and each gene and colour keeps its place relative to them.
    """

    def __init__(self, model: PlateModel, background: Background, parameters: Parameters) -> None:
        self.model, self.background, self.parameters = model, background, parameters
        self._rank: int | None = None  # set in the copies that stand for one arrangement each
        self._sigma = slot_sigmas(parameters)
        change = np.log(parameters.ratio / model.parameters.ratio)
        self._shares = expit(logit(model.guesses.shares.astype(float)) + change)

    def call(self, reads: ColorReads) -> Calls:
        if rivals := self._rivals(reads.color):
            calls, rows = [caller.call(reads) for caller in rivals], self.model.rows(reads.color)
            return mix_calls(calls, self.model.chances[rows], self.model.distances[rows])
        return super().call(reads)

    def explain(
        self, values: np.ndarray, color: int, well: int, span: tuple[float, float] | None = None
    ) -> PeakPosterior:
        """The marginals take in every arrangement. The other curves are the best one's."""
        if not (rivals := self._rivals(color)):
            return super().explain(values, color, well, span)
        peaks = [caller.explain(values, color, well, span) for caller in rivals]
        chances = self.model.chances[self.model.rows(color)]
        wells = np.arange(len(self.background.density) + 1)
        calls = self.call(
            ColorReads(color, values.astype(np.float32), (wells > well) * len(values))
        )
        assert calls.quantiles is not None and calls.flip is not None
        return replace(
            peaks[0],
            marginals=np.average([peak.marginals for peak in peaks], axis=0, weights=chances),
            position=calls.position[:, well],
            interval=calls.quantiles[:, well][:, [LOW, HIGH]],
            flip=float(calls.flip[0, well]),
        )

    def grid(self, level: int) -> Grid:
        return plate_grid(self.parameters, level)

    def mixture(self, color: int, level: int, slots: np.ndarray | None = None) -> Mixture:
        row, guesses = self._row(color), self.model.guesses
        _, rows = table_layout(grid := self.grid(level))
        shapes, alpha_c = self.model.shapes[row], self.parameters.alpha_c
        major, minor = layout_densities(shapes, self.parameters.nu, grid)
        stray = np.empty((len(self._sigma), 2), np.float32)
        stray[:, 0] = self._sigma
        # A standing band is as strong as it was measured to be, whatever α_c is.
        bands = guesses.bands[row] * np.float32((1 - alpha_c) / alpha_c)
        stray[:, 1] = self._sigma * bands.repeat(BAND_SLOTS)
        narrowest = float(np.sqrt(1 / np.mean(shapes[..., WIDTH] ** -2)))
        share, is_compact = float(self._shares[row]), bool(gaps(shapes).max() < COMPACT_GAP)
        return Mixture(major, minor, rows, stray, share, alpha_c, False, narrowest, is_compact)

    def prior(self, color: int) -> np.ndarray:
        return self.model.priors[self._row(color)]

    def estimate(self, posteriors: Posteriors) -> np.ndarray:
        spread = posteriors.quantiles[..., HIGH] - posteriors.quantiles[..., LOW]
        is_narrow = spread.max(axis=0) < MEAN_SPREAD
        return np.where(is_narrow, posteriors.mean, hump_medians(posteriors.quantiles))

    def peak_curves(self, color: int, position: np.ndarray, x: np.ndarray) -> np.ndarray:
        row, grid, slots = self._row(color), self.grid(0), read_slots(x)
        curves = []
        for gene, centre in enumerate(position):
            offsets = grid.slot_place[slots] - np.interp(centre, SLOT_VALUES, grid.slot_place)
            padded = np.pad(offsets * grid.step, (0, -len(x) % LANES)).astype(np.float32)
            shape = self.model.shapes[row, gene : gene + 1]
            density = shape_densities(shape, self.parameters.nu, padded)[0, : len(x)]
            curves.append(abs(gene - self._shares[row]) * density / self._sigma[slots])
        return np.array(curves)

    def _row(self, color: int) -> int:
        return self.model.rows(color)[self._rank or 0]

    def _rivals(self, color: int) -> list[PlateCaller]:
        """A caller for each of the colour's arrangements, unless there is only one to consider."""
        count = len(self.model.rows(color))
        if self._rank is not None or count == 1:
            return []
        callers = [copy(self) for _ in range(count)]
        for rank, caller in enumerate(callers):
            caller._rank = rank
        return callers
