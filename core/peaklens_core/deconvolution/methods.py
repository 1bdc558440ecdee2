"""Setting the methods up for a plate, and keeping what need not be computed twice."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from peaklens_core.cache import Arrays, cached
from peaklens_core.deconvolution.background import Background, well_backgrounds
from peaklens_core.deconvolution.bayes import BayesCaller
from peaklens_core.deconvolution.calls import Caller, Calls, call_plate
from peaklens_core.deconvolution.gmm import AgmmCaller, GmmCaller
from peaklens_core.deconvolution.kmeans import KMeansCaller
from peaklens_core.deconvolution.plate_model.caller import PlateCaller, PlateModel
from peaklens_core.deconvolution.plate_model.fit import fit_plate
from peaklens_core.parallel import Progress, silent
from peaklens_core.plate import ColorReads, Plate
from peaklens_core.settings import Parameters, Settings

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Deconvolution:
    """One method's calls for a whole plate, before any curation."""

    plate: Plate
    parameters: Parameters
    caller: Caller
    calls: Calls
    _recalled: dict[int, tuple[bytes, Calls]] = field(default_factory=dict)

    def recall(self, reads: ColorReads) -> Calls:
        """Call a colour again from some of its reads."""
        key = hashlib.sha256(reads.offsets.tobytes() + reads.values.tobytes()).digest()
        known = self._recalled.get(reads.color)
        if known is None or known[0] != key:
            known = self._recalled[reads.color] = key, self.caller.call(reads)
        return known[1]


class Methods:
    """The methods for one plate. All results retuned from one analysis share it, across threads."""

    def __init__(
        self, plate: Plate, replicates: tuple[Plate, ...] = (), cache: Path | None = None
    ) -> None:
        self.plate = plate
        self.replicates = replicates
        self.published = Parameters(ratio=plate.assay.ratio)
        self._cache = cache
        self._kept: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._tuned: WeakValueDictionary[Hashable, Deconvolution] = WeakValueDictionary()

    @property
    def _identity(self) -> object:
        """All of the plate that its fit and its calls depend on."""
        return self.plate.digest, self.plate.assay.gene_colors.tolist(), self.plate.assay.ratio

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gave the first time that it finished for this key."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._kept:
                self._kept[key] = make()
            return self._kept[key]

    @property
    def background(self) -> Background:
        return self.once("background", lambda: well_backgrounds(self.plate))

    def model(self, progress: Progress = silent) -> PlateModel:
        """All that the `plate` method learns. It does not depend on any setting."""

        def fit() -> Arrays:
            return fit_plate(self.plate, self.background, progress).arrays()

        return self.once(
            "model", lambda: PlateModel.from_arrays(cached(self._cache, "fit", self._identity, fit))
        )

    def fitted(self, progress: Progress = silent) -> Parameters:
        """The model parameters that the `plate` method learns."""
        return self.model(progress).parameters

    def parameters(self, settings: Settings, progress: Progress = silent) -> Parameters:
        """The model parameters in force under `settings`."""
        base = self.fitted(progress) if settings.method == "plate" else self.published
        return settings.applied_to(base)

    def caller(self, settings: Settings, progress: Progress = silent) -> Caller:
        """The method, ready to call single colours. This is quick once the plate is fitted."""
        match settings.method:
            case "kmeans":
                return self.once("kmeans", lambda: KMeansCaller(self.plate))
            case "agmm":
                return self.once("agmm", lambda: AgmmCaller(self.plate, self.replicates))
            case "gmm":
                return self.once("gmm", lambda: GmmCaller(self.plate))
        parameters = self.parameters(settings, progress)
        if settings.method == "plate":
            return PlateCaller(self.model(), self.background, parameters)
        return BayesCaller(self.plate.assay, self.background, parameters)

    def deconvolve(self, settings: Settings, progress: Progress = silent) -> Deconvolution:
        """Call the whole plate, unless that has been done with the same model."""
        method = "bayes" if settings.method == "bayes_mle" else settings.method
        untuned = Settings(method)
        chosen = settings if method in ("plate", "bayes") else untuned
        parameters = self.parameters(chosen, progress)

        def run(cache: Path | None = None) -> Deconvolution:
            caller = self.caller(chosen, progress)
            calls = cached(
                cache,
                method,
                self._identity,
                lambda: call_plate(caller, self.plate, progress).arrays(),
            )
            return Deconvolution(self.plate, parameters, caller, Calls(**calls))

        key = (method, parameters)
        if parameters == self.parameters(untuned):
            return self.once(key, lambda: run(self._cache))
        # Tuned calls live only as long as a result uses them.
        return self._tuned.get(key) or self._tuned.setdefault(key, run())
