"""Setting the methods up for a plate, and keeping what need not be computed twice."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from peaklens_core.deconvolution.calls import Caller, Calls, call_plate
from peaklens_core.deconvolution.censoring import censor
from peaklens_core.deconvolution.color_calls import ColorCalls, Latest
from peaklens_core.deconvolution.kernel.background import Background, well_backgrounds
from peaklens_core.deconvolution.plate_model.borrowing import fit_jointly
from peaklens_core.deconvolution.plate_model.caller import PlateCaller
from peaklens_core.deconvolution.plate_model.fit import fit_plate
from peaklens_core.deconvolution.plate_model.model import PlateModel
from peaklens_core.methods import METHODS
from peaklens_core.plate.assay import COLOR_SLOTS
from peaklens_core.plate.plate import Plate
from peaklens_core.plate.saturation import ceilings
from peaklens_core.settings import Parameters, Settings
from peaklens_core.support.cache import cached
from peaklens_core.support.once import Once
from peaklens_core.support.parallel import Progress, silent


@dataclass(frozen=True, eq=False)
class Deconvolution:
    """One method's calls for a whole plate, before any curation."""

    plate: Plate
    parameters: Parameters
    caller: Caller
    ceilings: np.ndarray
    calls: Calls
    derived: Once = field(default_factory=Once)  # what later stages make of these calls alone
    _latest: Latest = field(default_factory=dict)

    @property
    def arrangement_doubt(self) -> np.ndarray:
        """Indexed by colour: the chance that a clearly different arrangement is the right one.

        The calls' uncertainty includes it. It is 0 under methods other than `plate`.
        """
        caller = self.caller
        return caller.model.doubt if isinstance(caller, PlateCaller) else np.zeros(COLOR_SLOTS)

    def of_color(self, color: int) -> ColorCalls:
        reads, calls = self.plate.color_reads(color), self.calls.copy(self.plate.assay.rows[color])
        return ColorCalls(
            self.plate, reads, self.parameters, self.caller, self.ceilings, calls, self._latest
        )


class Deconvolver:
    """Calls one plate by any method. All results retuned from one analysis share it.

    `replicates` are the plates that the user groups with this one. AGMM pools their wells, and the
    `plate` method borrows from those that turn out to have the same beads.
    """

    def __init__(
        self, plate: Plate, replicates: tuple[Plate, ...] = (), cache: Path | None = None
    ) -> None:
        self.plate = plate
        self.replicates = replicates
        self.published = Parameters(ratio=plate.assay.ratio)
        self._cache = cache
        self._kept, self._tuned = Once(), Once(weak=True)

    def once[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gave the first time that it finished for this key."""
        return self._kept.get(key, lambda _: make())

    @property
    def background(self) -> Background:
        return self.once("background", lambda: well_backgrounds(self.plate))

    @property
    def ceilings(self) -> np.ndarray:
        return ceilings(self.plate)

    def model(self, progress: Progress = silent) -> PlateModel:
        """All that the `plate` method learns. It does not depend on any setting."""

        def fit(report: Progress) -> PlateModel:
            alone = self._fit_alone(self.plate, report)
            others = [self._fit_alone(other, report) for other in self._companions]
            return fit_jointly(self.plate, self.background, alone, others, report)

        def load_or_fit(report: Progress) -> PlateModel:
            if not self._companions:
                return self._fit_alone(self.plate, report)
            key = _identity(self.plate, *self._companions)
            return self._cached_model(key, lambda: fit(report))

        return self._kept.get("model", load_or_fit, progress)

    def lenders(self, progress: Progress = silent) -> tuple[Plate, ...]:
        """Those of `replicates` that the `plate` method has borrowed from."""
        return tuple(self._companions[index] for index in self.model(progress).loan.lenders)

    def fitted(self, progress: Progress = silent) -> Parameters:
        """The model parameters that the `plate` method learns."""
        return self.model(progress).parameters

    def parameters(self, settings: Settings, progress: Progress = silent) -> Parameters:
        """The model parameters in force under `settings`."""
        base = self.fitted(progress) if settings.traits.learns_from_plate else self.published
        return settings.applied_to(base) if settings.traits.has_posterior else base

    def caller(self, settings: Settings, progress: Progress = silent) -> Caller:
        """The method, ready to call single colours. This is quick once the plate is fitted."""
        method = settings.traits
        make = resolve_name(f"{__package__}.{method.caller}")
        if method.has_posterior:
            parameters = self.parameters(settings, progress)
            knowledge = self.model() if method.learns_from_plate else self.plate.assay
            return make(knowledge, self.background, parameters)
        pooled = (self.replicates,) if method.groups_wells else ()
        return self.once(method.caller, lambda: make(self.plate, *pooled))

    def deconvolve(self, settings: Settings, progress: Progress = silent) -> Deconvolution:
        """Call the whole plate, unless that has been done with the same model."""
        name = next(m.name for m in METHODS.values() if m.caller == settings.traits.caller)
        parameters = self.parameters(settings, progress)
        is_untuned = parameters == self.parameters(Settings(name))
        companions = self._companions if settings.traits.learns_from_plate else ()

        def run(report: Progress) -> Deconvolution:
            caller = self.caller(settings, report)
            calls = cached(
                self._cache if is_untuned else None,
                name,
                _identity(self.plate, *companions),
                lambda: censor(call_plate(caller, self.plate, report), self.ceilings).arrays(),
            )
            return Deconvolution(self.plate, parameters, caller, self.ceilings, Calls(**calls))

        return (self._kept if is_untuned else self._tuned).get((name, parameters), run, progress)

    def deconvolve_color(self, settings: Settings, color: int) -> ColorCalls:
        """Call one colour alone, which takes milliseconds."""
        caller, reads = self.caller(settings), self.plate.color_reads(color)
        calls = censor(caller.call(reads), self.ceilings)
        return ColorCalls(
            self.plate, reads, self.parameters(settings), caller, self.ceilings, calls
        )

    @cached_property
    def _companions(self) -> tuple[Plate, ...]:
        """The other plates with this one's design, each once, in an order of their own."""
        design = self.plate.assay.genes["color"]
        alike = {p.digest: p for p in self.replicates if p.assay.genes["color"].equals(design)}
        return tuple(alike[digest] for digest in sorted(alike) if digest != self.plate.digest)

    def _fit_alone(self, plate: Plate, progress: Progress) -> PlateModel:
        def fit() -> PlateModel:
            background = self.background if plate is self.plate else well_backgrounds(plate)
            return fit_plate(plate, background, progress)

        # The plates of a group lend to each other, so each one keeps its own fit.
        fits = plate.derived if self.replicates else Once()
        return fits.get("model", lambda _: self._cached_model(_identity(plate), fit))

    def _cached_model(self, key: object, fit: Callable[[], PlateModel]) -> PlateModel:
        return PlateModel.from_arrays(cached(self._cache, "fit", key, lambda: fit().arrays()))


def _identity(*plates: Plate) -> object:
    """All of the plates that a fit and its calls depend on."""
    return [(plate.digest, plate.assay.gene_colors.tolist(), plate.assay.ratio) for plate in plates]
