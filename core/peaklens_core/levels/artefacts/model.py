"""Learning how each well's artefacts follow from the other wells, and applying that to genes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from peaklens_core.levels.artefacts.covariates import dose_features, position_features
from peaklens_core.levels.artefacts.hidden import find_hidden
from peaklens_core.levels.artefacts.layout import QUIET_SHARE, Layout
from peaklens_core.levels.artefacts.populations import split_populations
from peaklens_core.levels.artefacts.regression import HeldOutRegression
from peaklens_core.support.statistics import MAD_TO_SD, row_medians

LEARNING_ROUNDS, APPLYING_ROUNDS = 3, 2
NOISE_FLOOR, NOISE_WELLS = 0.05, 8  # log2; imaginary wells that hold a gene near the typical one
OUTLYING = 3.0  # gene sds beyond which a value is taken for biology, and teaches little
LOUDEST = 5.0  # gene sds; no single value says more about its well than this
MOST_TRUST = 1.3  # times that in a quiet well
BRIGHTNESS, POSITION, HIDDEN = "Brightness and calibration", "Position", "Hidden"


@dataclass(frozen=True, eq=False)
class ArtefactModel:
    """A *smoother* is kept wells × kept wells: a gene's deviations times it are its artefacts."""

    layout: Layout
    population: np.ndarray  # of each well: those of the plate map, and one that the reads show
    weight: np.ndarray  # of each well, high where it is quiet
    smoother: np.ndarray
    parts: Callable[[], dict[str, np.ndarray]]  # smoothers, by component, that add up to it

    def tamed(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The deviations of log2 `values` (genes × kept wells), with and without outliers."""
        deviations, present = _centred(values, self.population), np.isfinite(values)
        tamed = _tame(deviations, np.float32(0), present)[0]
        for _ in range(APPLYING_ROUNDS - 1):
            tamed = _tame(deviations, tamed @ self.smoother, present)[0]
        return deviations, tamed


def learn_artefacts(values: np.ndarray, brightness: np.ndarray, layout: Layout) -> ArtefactModel:
    """`values` is genes × kept wells, normalised log2. `brightness` is kept wells × features.

    Each round trusts the wells and the values that looked quiet after the round before.
    """
    deviations = _centred(values, layout.population)
    scores = np.clip(deviations / _noise(deviations), -LOUDEST, LOUDEST)
    population = split_populations(scores, layout)
    deviations, present = _centred(values, population), np.isfinite(values)
    doses = dose_features(layout)
    features = np.hstack([doses, brightness, position_features(layout)])
    first, last = doses.shape[1], doses.shape[1] + brightness.shape[1]
    for group in range(population.max() + 1):
        features[population == group] -= features[population == group].mean(axis=0)

    same = np.eye(len(features), dtype=np.float32)
    fitted, known = np.zeros_like(deviations), np.zeros_like(same)
    visible = same  # leaves what the hidden components do not take
    for number in range(LEARNING_ROUNDS):
        tamed, noise, squares = _tame(deviations, fitted, present)
        activity = np.minimum(squares, LOUDEST**2).mean(axis=0) + 1e-6
        weight = np.minimum(np.quantile(activity, QUIET_SHARE) / activity, MOST_TRUST)
        regression = HeldOutRegression(features, weight, layout.related)
        by_dose, by_covariates = map(regression.smoother, (slice(first), slice(first, None)))
        scores = tamed / noise
        unexplained = same - visible @ by_dose - (known if number else by_covariates)
        hidden = find_hidden(scores @ unexplained, weight, layout)
        visible = same - unexplained @ hidden.smoother()
        observed = scores @ visible
        gain = _gain(observed @ by_covariates, observed, weight)
        known = gain * visible @ by_covariates
        smoother = known + same - visible
        if number < LEARNING_ROUNDS - 1:
            fitted = tamed @ smoother

    def parts() -> dict[str, np.ndarray]:
        spans = {BRIGHTNESS: slice(first, last), POSITION: slice(last, features.shape[1])}
        named = {name: gain * visible @ regression.smoother(span) for name, span in spans.items()}
        for index in range(len(hidden.scores)):
            named[f"{HIDDEN} {index + 1}"] = unexplained @ hidden.smoother(slice(index, index + 1))
        return named

    return ArtefactModel(layout, population, weight, smoother, parts)


def weighted_product(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> float:
    """The sum of the products of two genes × wells arrays, with a weight for each well."""
    return float(np.einsum("gw,gw->w", first, second) @ weight)


def _gain(predicted: np.ndarray, observed: np.ndarray, weight: np.ndarray) -> float:
    """How much of a held-out prediction comes true. Without artefacts, none of it does."""
    size = weighted_product(predicted, predicted, weight) + 1e-6
    return min(max(weighted_product(predicted, observed, weight) / size, 0), 1)


def _tame(
    deviations: np.ndarray, fitted: np.ndarray | np.float32, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The deviations with outliers and gaps drawn to the fit.

    Also each gene's noise, and the squared residuals in units of that noise.
    """
    residual = (deviations - fitted) * present
    noise = _noise(residual)
    squares = np.square(residual / noise)
    return fitted + residual / np.sqrt(1 + np.square(squares / OUTLYING**2)), noise, squares


def _centred(values: np.ndarray, population: np.ndarray) -> np.ndarray:
    """Each gene less its median in the well's own population. A missing value becomes zero."""
    groups = range(population.max() + 1)
    medians = np.column_stack([row_medians(values[:, population == group]) for group in groups])
    deviations = values - medians.take(population, axis=1)
    deviations[np.isnan(deviations)] = 0
    return deviations


def _noise(residual: np.ndarray) -> np.ndarray:
    """Each gene's robust sd, as a column."""
    spread, wells = MAD_TO_SD * row_medians(np.abs(residual))[:, None], residual.shape[1]
    variance = (wells * spread**2 + NOISE_WELLS * np.median(spread) ** 2) / (wells + NOISE_WELLS)
    return np.sqrt(variance + NOISE_FLOOR**2)
