"""The pipeline: reads → calls → a curator's decisions → normalisation → z-scores."""

from __future__ import annotations  # so that `help` works without the later stages

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Never

import numpy as np
import pandas as pd

from peaklens_core.checks import DesignCheck, check_design, check_plate
from peaklens_core.curation.applying import Curated, curate
from peaklens_core.curation.draft import ColorDraft, resolve
from peaklens_core.curation.inspection import Peak
from peaklens_core.decisions import Decision
from peaklens_core.deconvolution.calls import Calls
from peaklens_core.deconvolution.deconvolver import Deconvolution, Deconvolver
from peaklens_core.errors import InputError
from peaklens_core.findings import Finding
from peaklens_core.io.files import FilePath
from peaklens_core.io.reader import read_plate
from peaklens_core.levels.calibration import Calibration, calibrate
from peaklens_core.levels.levels import Levels
from peaklens_core.levels.quality import well_quality
from peaklens_core.plate.plate import Plate
from peaklens_core.settings import ZSCORES, Parameters, Settings
from peaklens_core.support.html import fact_table
from peaklens_core.support.once import Once
from peaklens_core.support.parallel import Progress, silent
from peaklens_core.support.wording import counted

if TYPE_CHECKING:
    from anndata import AnnData

    from peaklens_core.export import Export
    from peaklens_core.review.triage import Queue

KEEP: Any = ...  # None is a setting's value too, so `retune` needs another mark for "as it is"


def analyze(
    plate: Plate | FilePath,
    *,
    method: str = Settings.method,
    alpha_c: float | None = None,
    nu: float | None = None,
    sigma_floor: float | None = None,
    sigma_amplitude: float | None = None,
    sigma_decay: float | None = None,
    ratio: float | None = None,
    reference: str = Settings.reference,
    zscore: str | None = None,
    correct_artefacts: bool | None = None,
    max_chi2: float = Settings.max_chi2,
    max_slope: float = Settings.max_slope,
    min_beads: float = Settings.min_beads,
    calibration_reference: tuple[float, ...] | None = None,
    decisions: Iterable[Decision] = (),
    replicates: Iterable[Plate] = (),
    cache: FilePath | None = None,
    progress: Progress = silent,
    **misspelled: Never,
) -> Result:
    """Call every peak of a plate and compute its z-scores. Saved work is not looked at.

    The model's parameters, from `alpha_c` to `ratio`, apply to the methods with a posterior. At
    None they are fitted by the `plate` method, and otherwise take their published values.

    Args:
        plate: A `Plate`, or a path that `read_plate` reads without options.
        method: How to call the peaks: a name in `METHODS`.
        alpha_c: The share of reads that come from beads of another colour.
        nu: The degrees of freedom of a peak's Student t shape.
        sigma_floor: The width of a bright peak, in log2 units.
        sigma_amplitude: The width that is added at a log2 intensity of zero.
        sigma_decay: How fast that added width falls, per log2 unit.
        ratio: Major beads per minor bead.
        reference: The wells that z-scores are relative to: "plate" or "vehicle".
        zscore: "moderated", "probabilistic" or "robust". None is the method's own kind.
        correct_artefacts: Whether to remove plate artefacts from Level 4. None does so with the
            `plate` method only.
        max_chi2: A well whose calibration has a larger χ² is dropped.
        max_slope: So is one whose calibration line is steeper.
        min_beads: And one with fewer reads per colour, as a median.
        calibration_reference: The ten calibrators' log2 levels and then their sds, if they are
            to come from a group of plates.
        decisions: A curator's decisions, in the order in which they apply.
        replicates: Plates of the same bead batch, which `plate` learns from and AGMM pools with.
        cache: A folder that keeps the fit and the untuned calls, to be faster next time.
        progress: Called with a stage's name and the share of it that is done.

    Raises:
        InputError: If a file or a setting cannot be used, or the reads contradict the design.

    >>> result = analyze("plates/LJP009_A375_24H_X1_B20", reference="vehicle")
    >>> result.zscores  # genes × wells
    """
    settings = Settings().changed(**_settings_among(locals()), **misspelled)
    if not isinstance(plate, Plate):
        plate = read_plate(plate, progress=progress)
    deconvolver = Deconvolver(plate, tuple(replicates), None if cache is None else Path(cache))
    return compute(deconvolver, settings, decisions, progress)


def _settings_among(arguments: dict[str, Any]) -> dict[str, Any]:
    names = (setting.name for setting in fields(Settings))
    return {name: arguments[name] for name in names if arguments[name] is not KEEP}


def compute(
    deconvolver: Deconvolver,
    settings: Settings,
    decisions: Iterable[Decision] = (),
    progress: Progress = silent,
    earlier: Result | None = None,
) -> Result:
    """`analyze`, reusing whatever `deconvolver` and an `earlier` result of its have computed."""
    plate = deconvolver.plate
    earlier = earlier if earlier and earlier.deconvolver is deconvolver else None
    _design_check(deconvolver)  # before the fit, which would be wasted on the wrong design
    decisions = tuple(resolve(deconvolver, decision) for decision in decisions)
    reference = settings.calibration_reference
    calibration = deconvolver.once(("calibration", reference), lambda: calibrate(plate, reference))
    quality = well_quality(plate, calibration, settings, decisions)
    uncurated = deconvolver.deconvolve(settings, progress)
    curation = curate(uncurated, decisions, earlier.curation if earlier else None)
    progress("Normalising", 0.0)
    levels = Levels(plate, settings, curation.calls, calibration, quality)
    if settings.corrects_artefacts:
        # They are learned from the untuned calls, so they hold still while a curator works.
        untuned = settings.untuned()
        if earlier and earlier.settings.untuned() == untuned and earlier.quality.equals(quality):
            levels.model = earlier.levels.model
        elif (calls := deconvolver.deconvolve(untuned, progress).calls) is curation.calls:
            levels.model = levels.learn_artefacts()
        else:
            levels.model = Levels(plate, untuned, calls, calibration, quality).learn_artefacts()
    _ = levels.scores  # here, where it can be waited for, and not in whoever first draws a z-score
    progress("Normalising", 1.0)
    return Result(deconvolver, settings, decisions, curation, calibration, quality, levels)


def _design_check(deconvolver: Deconvolver) -> DesignCheck:
    return deconvolver.once("design check", lambda: check_design(deconvolver.plate))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An analysed plate. It never changes: `retune` and `curate` return new results.

    Its DataFrames have probe ids as rows and well names as columns. Its arrays, in `calls` and
    `levels`, are genes × all wells, in the order of `plate.assay.genes` and `plate.wells`.
    """

    deconvolver: Deconvolver
    settings: Settings
    decisions: tuple[Decision, ...]
    curation: Curated
    calibration: Calibration
    quality: pd.DataFrame  # per well: kept, reference, reason, slope, chi2, beads
    levels: Levels
    derived: Once = field(default_factory=Once, init=False)  # what later stages make of it

    def __repr__(self) -> str:
        kept = f"{self.quality['kept'].sum()} of {len(self.quality)} wells kept"
        return f"<Result {self.plate.name}: {self.settings.method}, {kept}>"

    def _repr_html_(self) -> str:
        settings, quality = self.settings, self.quality
        reference = counted(quality["reference"].sum(), f"{settings.reference} well")
        artefacts = "with artefacts removed" if self.levels.model else "without artefact correction"
        facts = [
            ("Method", settings.traits.title),
            ("Wells", f"{quality['kept'].sum()} of {len(quality)} kept"),
            ("Z-scores", f"{ZSCORES[settings.zscore_kind]}, against {reference}, {artefacts}"),
            (
                "Decisions",
                f"{len(self.decisions):,}, which changed {counted(self.changed.sum(), 'value')}",
            ),
            *((found.label, found.text) for found in self.findings),
        ]
        return fact_table(f"Result for {self.plate.name}", facts)

    @property
    def plate(self) -> Plate:
        return self.deconvolver.plate

    @property
    def uncurated(self) -> Deconvolution:
        """The method's own calls."""
        return self.curation.uncurated

    @property
    def calls(self) -> Calls:
        """The calls after the decisions."""
        return self.curation.calls

    @property
    def changed(self) -> np.ndarray:
        """Where a decision changed a call."""
        return self.curation.changed

    @property
    def parameters(self) -> Parameters:
        """The model parameters that were used: fitted or published, unless `settings` sets them."""
        return self.uncurated.parameters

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
    def fold_changes(self) -> pd.DataFrame:
        """The log2 change of each gene in the kept wells, from the reference wells' median."""
        return self._table(self.levels.fold_change)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """All that the user should be told about this plate, the serious things first."""
        plate, design = self.plate, _design_check(self.deconvolver)
        checked = check_plate(
            plate, self.settings, design, self.calibration, self.quality, self.calls
        )
        found = *plate.findings, *checked, *self.levels.findings
        return tuple(sorted(found, key=lambda finding: not finding.serious))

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

    def retune(
        self,
        *,
        method: str = KEEP,
        alpha_c: float | None = KEEP,
        nu: float | None = KEEP,
        sigma_floor: float | None = KEEP,
        sigma_amplitude: float | None = KEEP,
        sigma_decay: float | None = KEEP,
        ratio: float | None = KEEP,
        reference: str = KEEP,
        zscore: str | None = KEEP,
        correct_artefacts: bool | None = KEEP,
        max_chi2: float = KEEP,
        max_slope: float = KEEP,
        min_beads: float = KEEP,
        calibration_reference: tuple[float, ...] | None = KEEP,
        progress: Progress = silent,
        **misspelled: Never,
    ) -> Result:
        """The result under changed settings, with the same decisions.

        The keywords are those of `analyze`. One that is left out keeps its value, and None
        returns it to the method's own. Only the stages that a change affects are done again.
        """
        settings = self.settings.changed(**_settings_among(locals()), **misspelled)
        return compute(self.deconvolver, settings, self.decisions, progress, self)

    def curate(self, decisions: Iterable[Decision]) -> Result:
        """The result with these decisions in place of its own. The peaks are not called again."""
        return compute(self.deconvolver, self.settings, decisions, earlier=self)

    def draft(
        self,
        color: int,
        settings: Settings | None = None,
        decisions: Iterable[Decision] | None = None,
    ) -> ColorDraft:
        """One colour under other settings or decisions, in milliseconds."""
        self.plate.assay.gene_count(color)
        if settings is None or settings == self.settings:
            settings, uncurated = self.settings, self.uncurated.of_color(color)
        else:
            uncurated = self.deconvolver.deconvolve_color(settings, color)
        own = (d for d in (self.decisions if decisions is None else decisions) if d.color == color)
        return ColorDraft(self.deconvolver, settings, tuple(own), uncurated)

    def pin(self, decision: Decision) -> Decision:
        """The decision as it should be stored: in a form that survives retuning."""
        return self.draft(decision.color or self.plate.assay.colors[0]).pin(decision)

    # The stages after this one import it, so these shortcuts import them when they are called.

    def preview(self, decision: Decision) -> tuple[str, ...]:
        """The kept wells whose calls one more decision would change, or that it moves in or out."""
        from peaklens_core.review.preview import preview

        return preview(self, decision).changed

    def review_queue(self) -> Queue:
        """The doubtful peaks and colours, worst first: see its `peaks()` and `colors()`."""
        from peaklens_core.review.triage import review_queue

        return review_queue(self)

    def to_anndata(self, *, row_ids: str = "probe") -> AnnData:
        """All wells × genes, with the z-scores in `X` and every other matrix as a layer.

        `row_ids` names the genes by "probe" or by "entrez" id.
        """
        from peaklens_core.export.plate_matrices import to_anndata

        return to_anndata(self, row_ids=row_ids)

    def export(
        self, out: FilePath, *, formats: str | Iterable[str] = ("gct",), **options: Any
    ) -> Export:
        """Write the files of `peaklens run` to `out/<plate>/`.

        The other options are those of `peaklens_core.export.export`, such as `replace=True`.
        """
        from peaklens_core.export import export

        return export(self, out, formats=formats, **options)

    def _table(self, values: np.ndarray, kept_only: bool = True) -> pd.DataFrame:
        table = pd.DataFrame(values, self.plate.assay.genes.index, self.quality.index, copy=True)
        return table.loc[:, self.quality["kept"]] if kept_only else table


def inspect_peak(result: Result, well: str, color: int, settings: Settings | None = None) -> Peak:
    """The reads and the posterior of one histogram, in a few milliseconds.

    `settings` previews another model without recomputing the plate. Methods that have no
    posterior of their own show the `bayes` one.
    """
    return result.draft(color, settings).peak(well)
