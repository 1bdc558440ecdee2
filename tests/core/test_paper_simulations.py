import numpy as np
import pytest

from peaklens_core.evaluation import run_simulation
from peaklens_core.evaluation.simulations import score


def test_scores_of_a_small_case():
    truth = np.array([[10.0, 8, 9], [8, 10, 7]])
    estimate = np.array([[10.02, 10, np.nan], [8.3, 8, np.nan]])
    expected = {
        "correlation": np.corrcoef([10, 8, 8, 10], [10.02, 10, 8.3, 8])[0, 1],
        "mse": (0.0004 + 0.09 + 8) / 4,
        "mae": 4.32 / 4,
        "within": 1 / 6,
        "gross": 4 / 6,
        "flips": 1 / 3,
    }
    assert score(truth, estimate) == pytest.approx(expected)


def test_the_posterior_beats_the_point_methods_in_qius_simulation():
    trial = run_simulation("qiu")
    assert trial.truth.shape == (2, 10_248)
    scores = trial.scores().drop("plate")
    assert scores["mse"].idxmin() == scores["correlation"].idxmax() == "bayes"


def test_agmm_beats_the_baselines_in_lis_simulation():
    scores = run_simulation("li").scores().loc[["kmeans", "gmm", "agmm", "agmm_with_outliers"]]
    assert scores["correlation"].idxmax() == scores["within"].idxmax() == "agmm"
    assert scores["flips"].idxmin() == "agmm"
