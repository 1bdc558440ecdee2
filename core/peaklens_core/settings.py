"""Everything that a user can tune."""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from peaklens_core.errors import InputError, unknown_name

# Name in code -> name on screen.
METHODS = {
    "plate": "Plate model",
    "bayes": "Bayesian",
    "bayes_mle": "Bayesian MLE",
    "kmeans": "k-means",
    "agmm": "AGMM",
    "gmm": "Naive GMM",
}
REFERENCES = ("plate", "vehicle")

# The range in which each model parameter is tested to give right answers.
LIMITS = {
    "alpha_c": (0.0001, 0.3),
    "nu": (1.0, 50.0),
    "sigma_floor": (0.08, 1.0),
    "sigma_amplitude": (0.0, 30.0),
    "sigma_decay": (0.1, 1.2),
    "ratio": (1.0, 10.0),
}


@dataclass(frozen=True)
class Parameters:
    """The model of a histogram. The defaults are those of Qiu et al. 2020."""

    alpha_c: float = 0.01  # share of reads that come from beads of another colour
    nu: float = 3.0  # degrees of freedom of a peak's Student t shape
    sigma_floor: float = 0.15
    sigma_amplitude: float = 5.3
    sigma_decay: float = 0.52
    ratio: float = 2.0  # major beads per minor bead

    def sigma(self, position: np.ndarray | float) -> np.ndarray:
        """The width of a peak at a log2 position (Qiu's equation 1)."""
        return self.sigma_floor + self.sigma_amplitude * np.exp(-self.sigma_decay * position)

    @property
    def major_share(self) -> float:
        return self.ratio / (1 + self.ratio)


@dataclass(frozen=True)
class Settings:
    """How to analyse a plate.

    A model parameter left at None takes its fitted value with the `plate` method, and otherwise
    the published one (for `ratio`, that of the plate's bead batch).
    """

    method: str = "plate"
    alpha_c: float | None = None
    nu: float | None = None
    sigma_floor: float | None = None
    sigma_amplitude: float | None = None
    sigma_decay: float | None = None
    ratio: float | None = None
    reference: str = "plate"  # the wells that z-scores are relative to
    max_chi2: float = 4.0
    max_slope: float = 3.0
    # The ten calibrators' levels and then their ten sds, when they span a group of plates.
    calibration_reference: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown_name("method", self.method, METHODS)
        if self.reference not in REFERENCES:
            raise unknown_name("reference", self.reference, REFERENCES)
        check_limits(self)
        if self.calibration_reference is not None:
            levels = tuple(map(float, self.calibration_reference))
            object.__setattr__(self, "calibration_reference", levels)

    def changed(self, **changes: Any) -> "Settings":
        """A copy with some fields changed."""
        names = [field.name for field in fields(self)]
        for name in changes:
            if name not in names:
                raise unknown_name("setting", name, names)
        return replace(self, **changes)

    def applied_to(self, base: Parameters) -> Parameters:
        """`base`, with the model parameters that are set here."""
        chosen = {name: getattr(self, name) for name in asdict(base)}
        return replace(base, **{name: float(v) for name, v in chosen.items() if v is not None})


def check_limits(values: Parameters | Settings) -> None:
    """Raise `InputError` for a number that is outside its range."""
    limits = LIMITS | {"max_chi2": (0, math.inf), "max_slope": (0, math.inf)}
    for name, (low, high) in limits.items():
        value = getattr(values, name, None)
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must be between {low:g} and {high:g}, not {value:g}.")
