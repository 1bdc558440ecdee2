"""The pruned kernel against the dense formula and against the authors' program."""

import numba
import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import literal
from peaklens_core import Parameters, Settings
from peaklens_core.deconvolution.bayes import BayesCaller, call_histograms, posterior_of
from peaklens_core.deconvolution.calls import LEVELS
from peaklens_core.deconvolution.deconvolver import Deconvolver
from peaklens_core.deconvolution.kernel.background import flat_background
from peaklens_core.deconvolution.kernel.grid import SLOT_COUNT, SLOT_VALUES, level_for
from peaklens_core.deconvolution.kernel.grouping import (
    POWERS,
    group_reads,
    new_groups,
    new_sorted_reads,
    take_reads,
)
from peaklens_core.deconvolution.kernel.solver import flat_prior, solve
from peaklens_core.plate.plate import ColorReads

SIZES = [1, 2, 3, 5, 8, 12, 20, 20, 30, 30, 45, 45, 60, 60, 90, 130, 250, 600]


def random_case(seed, size):
    rng = np.random.default_rng(seed)
    model = Parameters(
        alpha_c=10 ** rng.uniform(-3.5, -0.7),
        nu=10 ** rng.uniform(0.1, 1.5),
        sigma_floor=rng.uniform(0.1, 0.4),
        sigma_amplitude=rng.uniform(1, 10),
        sigma_decay=rng.uniform(0.4, 0.7),
        ratio=rng.uniform(1, 4),
    )
    first = rng.uniform(5, 12)
    centres = np.array([first, first + rng.choice([0, 0.4, -0.8, 1.5, -3]), rng.uniform(4, 14)])
    share = rng.choice([model.major_share, 0.5])  # an even split makes both arrangements matter
    third = rng.choice([0.02, 0.25])
    centre = rng.choice(centres, size, p=[share * (1 - third), (1 - share) * (1 - third), third])
    reads = centre + model.sigma(centre) * rng.standard_t(4, size)
    return np.sort(np.clip(reads, 0, 19)).astype(np.float32), model


def dense_distributions(reads, model, counted=True):
    """Cell edges and both marginal distribution functions, on a grid refined where mass lies."""
    edges = np.arange(-4, 20.01, 0.25)
    for cells in 0, 90, 130:
        if cells:
            share = np.maximum(mass.max(axis=0), 1e-12) ** 0.1 + 0.02  # noqa: F821
            below = np.r_[0, share.cumsum()] / share.sum()
            edges = np.interp(np.linspace(0, 1, 2 * cells + 1), below, edges)
        x = (edges[1:] + edges[:-1]) / 2
        logs = literal.log_likelihood(reads, x, model, np.full(len(reads), 1 / 15), counted)
        # Tempering the early passes keeps a mode that they sample badly.
        mass = literal.marginals(
            logs * (1 if cells == 130 else min(1, 30 / len(reads))), np.diff(edges)
        )
    return edges, np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0)))


def assert_same_marginals(quantiles, reads, model, counted=True):
    edges, distributions = dense_distributions(reads, model, counted)
    for found, distribution in zip(quantiles, distributions, strict=True):
        levels = np.interp(found, edges, distribution)
        assert np.abs(levels - LEVELS).max() < 0.025
        # A lost mode would show as mass outside the outermost quantiles.
        assert levels[0] < 0.002 and levels[-1] > 0.998


@pytest.mark.parametrize(("seed", "size"), list(enumerate(SIZES)))
def test_marginals_match_the_dense_formula(seed, size):
    reads, model = random_case(seed, size)
    assert_same_marginals(call_histograms([reads], model).quantiles[:, 0], reads, model)


@pytest.mark.parametrize(("seed", "size"), list(enumerate([4, 25, 70, 200, 450], 100)))
def test_fixed_bead_shares_match_the_dense_formula(seed, size):
    reads, model = random_case(seed, size)
    caller, level = BayesCaller(None, flat_background(1), model), level_for(size)
    mixture = caller.mixture(0, level)._replace(counted=False)
    histogram = ColorReads(0, reads, np.array([0, size]))
    found = solve(histogram, caller.grid(level), mixture, caller.background, flat_prior(1))
    assert_same_marginals(found.posteriors.quantiles[:, 0], reads, model, counted=False)


@pytest.mark.parametrize("size", [199, 200, 1000, 2500])
def test_large_histograms_keep_both_of_two_equal_arrangements(size):
    rng, model = np.random.default_rng(size), Parameters(ratio=1)
    pairs = rng.uniform(7, 10, (20, 1)) + rng.uniform(1, 3, (20, 1)) * [0, 1]
    centres = [rng.choice(pair, size) for pair in pairs]
    calls = call_histograms([x + model.sigma(x) * rng.standard_t(3, size) for x in centres], model)
    assert calls.flip == pytest.approx(0.5, abs=0.01)
    assert (calls.position[0] > calls.position[1]).all()  # and no rounding picks one of them
    assert calls.mean[0] == pytest.approx(pairs.mean(axis=1), abs=0.06)


@pytest.mark.parametrize("size", [100, 300])
def test_a_faint_second_mode_is_kept_wherever_it_falls_among_the_tiles(size):
    """With two like peaks of n + 5 and n reads, the other order has the odds ratio**-5."""
    model, rng = Parameters(0.0003, 20, 0.18, 0, ratio=3), np.random.default_rng(size)
    larger, smaller = (0.18 * ndtri((np.arange(n) + 0.5) / n) for n in (size // 2 + 5, size // 2))
    places = rng.uniform(6, 8, (200, 1)) + rng.uniform(2, 4, (200, 1)) * [0, 1]
    values = np.concatenate([np.r_[larger + low, smaller + high] for low, high in places])
    reads = ColorReads(0, values.astype(np.float32), np.arange(201) * (size + 5))
    caller, level = BayesCaller(None, flat_background(200), model), level_for(size)
    mixture = caller.mixture(0, level)._replace(counted=False)
    found = solve(reads, caller.grid(level), mixture, caller.background, flat_prior(200))
    assert found.posteriors.major_brighter == pytest.approx(1 / (1 + 3**5), rel=0.1)


@pytest.mark.parametrize(
    ("seed", "size", "model_seed"), [(1818, 3, 18), (1920, 8, 19), (2934, 20, 29), (3439, 300, 34)]
)
def test_far_mass_beside_a_sharp_mode_still_widens_the_sd(seed, size, model_seed):
    """A plateau out to the grid's ends, or a mode of 0.1% that is narrower than a coarse step."""
    reads, model = random_case(seed, size)[0], random_case(model_seed, 5)[1]
    edges, distributions = dense_distributions(reads, model)
    x, mass = (edges[1:] + edges[:-1]) / 2, np.diff(distributions)
    widest = np.sqrt(mass @ x**2 - (mass @ x) ** 2).max()
    assert call_histograms([reads], model).sd.max() == pytest.approx(widest, rel=0.1)


def test_no_reads_give_no_value():
    calls = call_histograms([np.array([]), np.array([9.0, 9.1])])
    assert all(np.isnan(values[:, 0]).all() for values in calls.arrays().values())
    assert all(np.isfinite(values[:, 1]).all() for values in calls.arrays().values())
    assert np.isnan(posterior_of([]).position).all()


@pytest.mark.parametrize("nu", [1, 50])
@pytest.mark.parametrize("alpha_c", [0.0001, 0.3])
@pytest.mark.parametrize("ratio", [1, 10])
def test_extreme_reads_neither_overflow_nor_vanish(nu, alpha_c, ratio):
    model = Parameters(alpha_c, nu, sigma_floor=0.08, sigma_amplitude=0, ratio=ratio)
    piled, spread = np.full(160, 12.0), np.linspace(-1, 25, 100)
    calls = call_histograms([piled, spread, piled[:1], piled[:2]], model)
    assert np.isfinite(calls.quantiles).all()
    assert (np.diff(calls.quantiles) >= 0).all()
    assert calls.position[0, 0] == pytest.approx(12, abs=0.02)


def test_drawn_curves_are_densities_around_the_calls():
    reads = np.r_[np.linspace(7.8, 8.2, 40), np.linspace(10.8, 11.2, 20)]
    peak = posterior_of(reads, prior=[(8, 0.2), (11, 0.2)])
    step = peak.x[1] - peak.x[0]
    assert peak.position == pytest.approx([8, 11], abs=0.02)
    assert peak.marginals.sum(axis=1) * step == pytest.approx(1, abs=0.01)
    assert peak.components.sum(axis=1) * step == pytest.approx([2 / 3, 1 / 3], abs=0.03)
    minor, major = np.unravel_index(peak.joint.argmax(), peak.joint.shape)
    left, right, bottom, top = peak.joint_extent
    assert left + (right - left) * major / len(peak.joint) == pytest.approx(8, abs=0.03)
    assert bottom + (top - bottom) * minor / len(peak.joint) == pytest.approx(11, abs=0.03)


def test_the_picture_of_a_sharp_mode_is_empty_at_its_rim():
    reads = np.r_[np.linspace(10.9, 11.1, 90), np.linspace(6.2, 7.8, 30)]
    for shift in np.linspace(0, 0.3, 7):
        joint = posterior_of(reads + shift, prior=[(11, 0.3), (7, 0.3)]).joint
        assert joint[:, [0, -1]].max() < 1e-6


def test_posterior_means_match_the_authors_program(real_folder, real_plate):
    expected = pd.read_csv(real_folder / "expected" / "bayesian_marginals.tsv", sep="\t")
    caller, genes = Deconvolver(real_plate).caller(Settings("bayes")), real_plate.assay.genes
    rows = pd.MultiIndex.from_frame(genes[["color", "bead_set"]]).get_indexer(
        pd.MultiIndex.from_frame(expected[["color", "bead_set"]])
    )
    wells = np.array([real_plate.well_index(well) for well in expected["well"]])
    means = np.concatenate(
        [caller.call(real_plate.color_reads(color)).mean for color in real_plate.assay.colors]
    )
    assert np.mean(np.abs(means[rows, wells] - expected["mean"]) < 0.02) >= 0.98


@pytest.mark.parametrize(("seed", "size"), list(enumerate([12, 30, 60, 60, 130], 200)))
def test_the_call_is_the_top_of_the_joint_posterior(seed, size):
    reads, model = random_case(seed, size)
    call = call_histograms([reads], model).position[:, 0]
    x = np.r_[call, np.arange(3, 16, 1 / 16)]
    logs = literal.log_likelihood(reads, x, model, np.full(size, 1 / 15))
    assert logs[0, 1] > logs.max() - 0.03


def test_two_clear_peaks_get_one_gene_each_however_tied_their_order(real_plate):
    caller = Deconvolver(real_plate).caller(Settings("bayes"))
    position = caller.call(real_plate.color_reads(148)).position[:, real_plate.well_index("P21")]
    assert np.ptp(position) > 1

    rng, model = np.random.default_rng(0), Parameters(ratio=1)
    histograms = [np.repeat([8, 11], 30) + rng.normal(0, 0.2, 60) for _ in range(200)]
    calls = np.sort(call_histograms(histograms, model).position, axis=0)
    assert pytest.approx(np.tile([8, 11], (200, 1)), abs=0.2) == calls.T


@pytest.mark.parametrize("seed", range(6))
def test_groups_hold_every_read_once_and_keep_their_mean(seed):
    rng = np.random.default_rng(seed)
    size, span = int(10 ** rng.uniform(0, 3.3)), rng.uniform(0.5, 4)
    values = np.sort(rng.normal(9, 0.4, size)).astype(np.float32)
    reads, groups = new_sorted_reads(size), new_groups(size)

    count = group(values, np.full(SLOT_COUNT, 0.05, np.float32), span, reads, groups)
    weights = np.repeat(2 ** np.arange(POWERS)[::-1], np.diff(groups.edges[::-1]).astype(int))
    means = SLOT_VALUES[groups.slots[:count]]
    assert weights.sum() == size
    assert np.abs(np.sort(means.repeat(weights)) - values).max() < 0.05 * span + 0.002
    assert np.average(means, weights=weights) == pytest.approx(values.mean(), abs=0.002)


@numba.njit
def group(values, steps, span, reads, groups):
    take_reads(values, steps, reads)
    return group_reads(reads, len(values), span, groups)
