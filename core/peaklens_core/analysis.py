"""The pipeline: reads → calls → a curator's decisions → normalisation → z-scores."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from peaklens_core import curation
from peaklens_core.assay import ROLES
from peaklens_core.calibration import Calibration, calibrate
from peaklens_core.decisions import Decision
from peaklens_core.deconvolution.calls import Calls
from peaklens_core.deconvolution.methods import Deconvolution, Methods
from peaklens_core.errors import InputError
from peaklens_core.levels import Levels
from peaklens_core.parallel import Progress, silent
from peaklens_core.plate import Plate
from peaklens_core.quality import well_quality
from peaklens_core.settings import Parameters, Settings


def analyze(
    plate: Plate,
    *,
    decisions: Iterable[Decision] = (),
    replicates: Iterable[Plate] = (),
    cache: Path | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> "Result":
    """Call every peak of a plate and compute its z-scores.

    `settings` are the fields of `Settings`, such as `method="bayes"` or `alpha_c=0.03`.
    `replicates` are other plates whose wells AGMM may pool with this one's. `cache` is a folder
    that keeps the fit and the untuned calls, to open the plate faster next time.

    >>> result = analyze(read_plate("plates/LJP009_A375_24H_X1_B20"), method="bayes")
    >>> result.zscores  # genes × wells
    """
    methods = Methods(plate, tuple(replicates), cache)
    return compute(methods, Settings().changed(**settings), decisions, progress)


def compute(
    methods: Methods,
    settings: Settings,
    decisions: Iterable[Decision] = (),
    progress: Progress = silent,
) -> "Result":
    """`analyze`, reusing whatever `methods` has already computed."""
    plate = methods.plate
    decisions = tuple(_resolve(methods, decision) for decision in decisions)
    reference = settings.calibration_reference
    calibration = methods.once(("calibration", reference), lambda: calibrate(plate, reference))
    quality = well_quality(plate, calibration, settings, decisions)
    source = methods.deconvolve(settings, progress)
    calls, changed = curation.curate(source, decisions)
    progress("Normalising", 0.0)
    levels = Levels(plate, settings.method, calls, calibration, quality)
    progress("Normalising", 1.0)
    return Result(
        methods, settings, decisions, source, calls, changed, calibration, quality, levels
    )


def _resolve(methods: Methods, decision: Decision) -> Decision:
    """Check a decision against the plate, and give a `take` the other method's positions."""
    plate = methods.plate
    curation.check(plate, decision)
    if decision.action != "take" or decision.major is not None:
        return decision
    assert decision.color is not None and decision.method is not None
    calls = methods.caller(Settings(decision.method)).call(plate.color_reads(decision.color))
    position = calls.position[:, plate.well_index(decision.wells[0])]
    if np.isnan(position).any():
        raise InputError(f"{decision.method} has no call for colour {decision.color} there.")
    return replace(decision, **dict(zip(ROLES, np.clip(position, 0, 20).tolist(), strict=False)))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An analysed plate. It never changes: `retune` and `curate` return new results.

    Its DataFrames have probe ids as rows and well names as columns. Its arrays, in `calls` and
    `levels`, are genes × all wells, in the order of `plate.assay.genes` and `plate.wells`.
    """

    methods: Methods
    settings: Settings
    decisions: tuple[Decision, ...]
    source: Deconvolution  # the method's own calls
    calls: Calls  # the calls after the decisions
    changed: np.ndarray  # where a decision changed a call
    calibration: Calibration
    quality: pd.DataFrame  # per well: kept, reference, reason, slope, chi2, beads
    levels: Levels

    def __repr__(self) -> str:
        kept = f"{self.quality['kept'].sum()} of {len(self.quality)} wells kept"
        return f"<Result {self.plate.name}: {self.settings.method}, {kept}>"

    @property
    def plate(self) -> Plate:
        return self.methods.plate

    @property
    def parameters(self) -> Parameters:
        """The model parameters that were used: fitted or published, unless `settings` sets them."""
        return self.source.parameters

    @cached_property
    def expression(self) -> pd.DataFrame:
        """Level 2 (`GEX`): linear, uncalibrated intensity in every well."""
        return self._table(np.exp2(self.calls.position.astype(float)), kept_only=False)

    @cached_property
    def calibrated(self) -> pd.DataFrame:
        """Level 3 (`NORM`): calibrated log2 intensity in the kept wells."""
        return self._table(self.levels.calibrated)

    @cached_property
    def normalized(self) -> pd.DataFrame:
        """Level 3 (`QNORM`): `calibrated` after quantile normalisation."""
        return self._table(self.levels.normalized)

    @cached_property
    def zscores(self) -> pd.DataFrame:
        """Level 4 (`ZSPC`, or `ZSVC` against vehicle wells) in the kept wells."""
        return self._table(self.levels.z)

    @cached_property
    def curated(self) -> pd.DataFrame:
        """Whether a decision changed each value, in every well."""
        return self._table(self.changed, kept_only=False)

    def uncertainty(self, level: int) -> pd.DataFrame:
        """The sd of each value of Level 2 (in log2 units), Level 3 or Level 4."""
        if level not in (2, 3, 4):
            raise InputError(f"The level must be 2, 3 or 4, not {level}.")
        if level == 2:
            return self._table(self.calls.sd, kept_only=False)
        return self._table(self.levels.calibrated_sd if level == 3 else self.levels.z_sd)

    def retune(self, *, progress: Progress = silent, **changes: Any) -> "Result":
        """The result under changed `Settings`, with the same decisions."""
        return compute(self.methods, self.settings.changed(**changes), self.decisions, progress)

    def curate(self, decisions: Iterable[Decision]) -> "Result":
        """The result with these decisions in place of its own. The peaks are not called again."""
        return compute(self.methods, self.settings, decisions)

    def pin(self, decision: Decision) -> Decision:
        """The decision as it should be stored: in a form that survives retuning."""
        decision = _resolve(self.methods, decision)
        if decision.action not in ("accept", "swap") or decision.brighter:
            return decision
        if self.plate.assay.gene_count(decision.color or 0) == 1:
            return decision
        return curation.pin_order(self.plate, self.calls, decision)

    def preview(self, decision: Decision) -> tuple[str, ...]:
        """The wells whose calls would move by more than 0.05 log2 under one more decision."""
        decision, color = _resolve(self.methods, decision), decision.color
        if color is None:
            return decision.wells
        own = [earlier for earlier in self.decisions if earlier.color == color]
        after = curation.curate_color(self.source, color, [*own, decision]).position
        moved = curation.differs(self.calls.position[self.plate.assay.rows[color]], after, 0.05)
        return tuple(self.plate.wells[well] for well in np.flatnonzero(moved.any(axis=0)))

    def _table(self, values: np.ndarray, kept_only: bool = True) -> pd.DataFrame:
        table = pd.DataFrame(values, self.plate.assay.genes.index, self.quality.index, copy=True)
        return table.loc[:, self.quality["kept"]] if kept_only else table
