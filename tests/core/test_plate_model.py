import os
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

import real_data
from peaklens_core import Parameters, analyze
from peaklens_core.deconvolution import deconvolver
from peaklens_core.deconvolution.calls import HIGH, LEVELS, LOW, MEDIAN
from peaklens_core.deconvolution.deconvolver import Deconvolver
from peaklens_core.deconvolution.kernel.quantiles import hump_medians
from peaklens_core.deconvolution.kernel.solver import solve
from peaklens_core.deconvolution.plate_model.caller import PlateCaller
from peaklens_core.deconvolution.plate_model.guesses import Reads
from peaklens_core.deconvolution.plate_model.observing import observe
from peaklens_core.deconvolution.shape_fit import fit_peak_shape
from peaklens_core.settings import Settings
from peaklens_core.simulation import Knockdown, simulate_plate
from peaklens_core.support import cache
from staging import with_colors


def wrong_share(result):
    return np.mean(~(np.abs(result.calls.position - result.plate.truth.to_numpy()) <= 0.5))


@pytest.mark.parametrize(("wells", "reads"), [(96, 130), (96, 20), (24, 50)])
def test_it_makes_under_half_the_wrong_calls_of_bayes_and_knows_its_doubt(wells, reads):
    result = analyze(simulate_plate(wells=wells, reads=reads, colors=150, seed=wells + reads))
    assert wrong_share(result) < 0.5 * wrong_share(result.retune(method="bayes"))
    quantiles, truth = result.calls.quantiles, result.plate.truth.to_numpy()
    assert 0.87 <= np.mean((quantiles[..., LOW] <= truth) & (truth <= quantiles[..., HIGH])) <= 0.93


def test_clear_peaks_get_the_posterior_that_the_full_search_gives(real_result):
    plate, fitted, spared = real_result.plate, real_result.deconvolver, 0
    tunings = Settings(), Settings(alpha_c=0.15, nu=2), Settings(ratio=1.2)
    for caller, color in product(map(fitted.caller, tunings), plate.assay.colors[::8]):
        mixture = caller.mixture(color, 2)
        quick, full = (
            solve(
                plate.color_reads(color),
                caller.grid(2),
                own,
                caller.background,
                caller.prior(color),
            ).posteriors
            for own in (mixture, mixture._replace(is_compact=False))
        )
        np.testing.assert_allclose(quick.mean, full.mean, atol=0.002)
        np.testing.assert_allclose(quick.sd, full.sd, rtol=0.05)
        np.testing.assert_allclose(quick.major_brighter, full.major_brighter, atol=0.001)
        spared += np.count_nonzero(np.abs(quick.mean - full.mean).max(axis=0) > 0)
    assert spared > 1000


def test_one_well_falls_back_to_the_flat_prior():
    result = analyze(simulate_plate(wells=1))
    assert (result.deconvolver.model().priors[..., 2] == 1).all()
    assert wrong_share(result) < wrong_share(result.retune(method="bayes")) + 0.005


@pytest.mark.parametrize("change", [-2, -1, 1.5])
@pytest.mark.parametrize("moved", [1, 32])
def test_genes_that_move_in_one_well_or_a_third_of_them_stay_moved(moved, change):
    wells, rng = simulate_plate(wells=96, colors=1).wells, np.random.default_rng(moved)
    genes = range(8, 299, 7)  # majors and minors, each of its own colour
    where = {gene: rng.choice(96, moved, replace=False) for gene in genes}
    changes = [Knockdown(gene, [wells[i] for i in where[gene]], change) for gene in genes]
    plate = simulate_plate(wells=96, colors=150, knockdowns=changes)
    error = analyze(plate).calls.position - plate.truth.to_numpy()
    errors = np.concatenate([error[gene, where[gene]] for gene in genes])
    assert abs(np.median(errors)) < 0.08 and np.mean(np.abs(errors) > 0.5) < 0.1


def test_it_learns_a_ratio_that_the_name_gets_wrong():
    plate = simulate_plate(wells=48, colors=100, ratio=3, irregular=False)
    mislabelled = replace(plate, assay=replace(plate.assay, ratio=2.0))
    assert analyze(mislabelled).parameters.ratio == pytest.approx(3, abs=0.25)


def test_a_major_gene_with_two_humps_is_not_taken_for_two_genes():
    """The minor gene hides under the upper hump, so one well alone suggests the wrong answer."""
    base, rng = simulate_plate(wells=96, colors=60), np.random.default_rng(0)
    major, minor = 10.5 + rng.normal(0, 0.25, 96), 11 + rng.normal(0, 0.25, 96)
    lots = [rng.choice([a - 0.4, a + 0.4, b], 90) for a, b in zip(major, minor, strict=True)]
    plate = with_colors(base, {20: lots + 0.15 * rng.standard_t(7, (96, 90))})
    result, rows = analyze(plate), base.assay.rows[20]
    assert np.mean(np.abs(result.calls.position[rows] - [major, minor]) > 0.3) < 0.05
    published = result.retune(method="bayes").calls.position[rows]
    assert np.mean(np.abs(published - [major, minor]) > 0.3) > 0.3


def test_the_third_band_of_a_real_colour_is_neither_a_gene_nor_a_lot(real_folder):
    beads = list(real_data.load_beads(real_folder).items())[4::16]
    plate = real_data.load_plate(real_folder, dict(beads))
    result = analyze(plate)
    major, minor = np.median(result.calls.position[plate.assay.rows[12]], axis=1)
    assert 10.4 < major < 11 and 11.4 < minor < 12  # the band lies near 9
    model = result.deconvolver.model()
    assert model.guesses.band_mass[model.rows(12).start] > 0.15


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_weak_third_band_is_not_taken_for_the_minor_gene(seed):
    plate = simulate_plate(wells=192, colors=30, seed=seed, nu=5.0, sigma_floor=0.19)
    error = analyze(plate).calls.position - plate.truth.to_numpy()
    assert np.mean(np.abs(error[plate.assay.rows[12]]) > 0.5) < 0.1


def test_a_call_lies_on_the_heavier_hump_of_its_posterior():
    x = np.linspace(6, 12, 2000)
    below = 0.52 * norm.cdf(x, 8, 0.1) + 0.48 * norm.cdf(x, 9, 0.1)
    quantiles = np.interp(LEVELS, below, x).astype(np.float32)
    assert quantiles[MEDIAN] > 8.15
    assert hump_medians(quantiles[None, None])[0, 0] == pytest.approx(8, abs=0.03)


def test_cached_work_is_reused_and_damaged_files_are_replaced(tmp_path, monkeypatch):
    plate = simulate_plate(colors=30)
    first = analyze(plate, cache=tmp_path)
    for stored in tmp_path.iterdir():
        stored.write_bytes(stored.read_bytes()[:500])
    assert analyze(plate, cache=tmp_path).zscores.equals(first.zscores)
    monkeypatch.setattr(deconvolver, "fit_plate", None)
    tuned = analyze(plate, cache=tmp_path, alpha_c=0.2)
    assert tuned.zscores.equals(first.retune(alpha_c=0.2).zscores)
    assert not tuned.zscores.equals(first.zscores)
    monkeypatch.setattr(deconvolver, "call_plate", None)
    assert analyze(plate, cache=tmp_path).zscores.equals(first.zscores)


def test_the_cache_is_private_and_keeps_the_plates_used_last(tmp_path, monkeypatch):
    monkeypatch.setitem(cache.KEPT, "kmeans", 2)
    folder = tmp_path / "workspace" / "cache"
    first, second, third = (simulate_plate(colors=5, wells=4, seed=seed) for seed in range(3))
    for plate in first, second, first, third:
        analyze(plate, method="kmeans", cache=folder)
        for stored in folder.iterdir():  # a file system's clock may be coarse
            os.utime(stored, (0, stored.stat().st_mtime - 10))
    assert folder.parent.stat().st_mode & 0o077 == 0 and len(list(folder.iterdir())) == 2
    monkeypatch.setattr(deconvolver, "call_plate", None)
    for plate in first, third:
        analyze(plate, method="kmeans", cache=folder)


def test_the_peak_shape_is_recovered_from_separated_peaks():
    shape = {"nu": 6.0, "sigma_floor": 0.22, "sigma_amplitude": 4.0}
    fit = fit_peak_shape(
        simulate_plate(wells=48, reads=120, irregular=False, alpha_c=0.001, **shape)
    )
    x = np.arange(7, 13.0)
    assert fit.parameters.sigma(x) == pytest.approx(Parameters(**shape).sigma(x), rel=0.07)
    assert 4.5 < fit.parameters.nu < 8
    assert (fit.table["nu_low"] <= fit.table["nu_high"]).all()


@pytest.mark.parametrize("color", [11, 12, 13, 14, 20])
def test_the_fits_quick_posteriors_agree_with_the_full_ones(color):
    plate = simulate_plate(wells=48, colors=30, two_lots=0.5)
    fitted, wells = Deconvolver(plate), np.arange(48)
    model = fitted.model()
    row = [model.rows(color).start]
    best = replace(model, guesses=model.guesses[row], priors=model.priors[row])
    full = PlateCaller(best, fitted.background, model.parameters).call(plate.color_reads(color))
    arguments = best.guesses, best.priors, model.parameters, wells, (wells + 0.5) / 48
    quick = observe(Reads.of_plate(plate), fitted.background, *arguments)
    genes = len(full.mean)
    assert np.quantile(np.abs(quick.position[0, :genes] - full.mean) / full.sd, 0.9) < 0.3
    assert np.median(np.sqrt(quick.variance[0, :genes]) / full.sd) == pytest.approx(1, abs=0.15)
    shared_out = quick.genes.sum() + quick.strays[0, 0].sum()
    assert shared_out == pytest.approx(plate.counts[color].sum(), rel=0.01)


@pytest.mark.parametrize("wells", [1, 5, 60])
def test_colours_and_wells_without_reads_are_missing_and_harm_no_others(wells):
    base, nothing = simulate_plate(wells=wells, colors=40), [np.empty(0)] * wells
    staged = {20: nothing, 21: [*nothing[1:], np.array([9.0])]}
    calls = Deconvolver(with_colors(base, staged)).deconvolve(Settings()).calls
    missing = np.zeros(calls.position.shape, bool)
    missing[base.assay.rows[20]], missing[base.assay.rows[21], :-1] = True, True
    assert (np.isnan(calls.position) == missing).all() and (np.isnan(calls.sd) == missing).all()
    assert np.nanmedian(np.abs(calls.position - base.truth.to_numpy())) < 0.1


def test_the_intervals_of_a_single_well_are_honest():
    plates = [simulate_plate(wells=1, seed=seed, two_lots=1 / 3) for seed in (11, 12, 13)]
    quantiles = np.array([analyze(plate).calls.quantiles for plate in plates])
    truth = np.array([plate.truth for plate in plates])
    assert 0.87 <= np.mean((quantiles[..., LOW] <= truth) & (truth <= quantiles[..., HIGH])) <= 0.93
