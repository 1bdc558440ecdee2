from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from peaklens_core.analysis import analyze
from peaklens_core.errors import InputError
from peaklens_core.replicates import combine, combine_zscores, find_replicates
from peaklens_core.simulation import simulate_plate


def tables(seed, plates=4):
    """Replicates with gaps, dropped wells, shuffled genes, huge values and one contrary plate."""
    rng = np.random.default_rng(seed)
    genes, wells = [f"g{n}" for n in range(80)], ["A01", "A02", "A03", "A04"]
    signal = rng.standard_t(1.5, (80, 4))
    made = {}
    for plate in range(plates):
        values = signal * (-1 if plate == 3 else 1) + rng.normal(0, 1 + plate, signal.shape)
        values[:, 1][rng.random(80) < 0.1] = np.nan
        table = pd.DataFrame(values, genes, wells).sample(frac=1, random_state=plate)
        made[f"P_C_6H_X{plate + 1}"] = table.drop(columns=[[], ["A04"], wells[2:], ["A04"]][plate])
    return made


def one_well(zscores, well):
    return pd.DataFrame({name: z[well] for name, z in zscores.items() if well in z})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("well", ["A01", "A02", "A03"])
def test_qiu_follows_equations_13_and_14(seed, well):
    z = one_well(tables(seed), well)
    weights = (z.corr("spearman").sum() - 1).clip(lower=0.01)
    expected = (z * weights).sum(axis=1) / np.sqrt((z.notna() * weights**2).sum(axis=1))
    consensus = combine_zscores(tables(seed))
    np.testing.assert_allclose(consensus.zscores[well][expected.index], expected)
    np.testing.assert_allclose(consensus.weights.loc[well].dropna(), weights / weights.sum())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("well", ["A01", "A02", "A03"])
def test_modz_and_tas_follow_broads_definitions(seed, well):
    z = one_well(tables(seed), well).clip(-10, 10)
    correlation = z.corr("spearman").clip(lower=0)
    weights = ((correlation.sum() - 1) / 2).clip(lower=0.01)
    expected = (z * weights).sum(axis=1) / (z.notna() * weights).sum(axis=1)
    cc_q75 = np.percentile(correlation.to_numpy()[np.triu_indices(z.shape[1], 1)], 75)
    strength = (expected.abs() * np.sqrt(z.shape[1]) >= 2).sum()
    consensus = combine_zscores(tables(seed), rule="modz")
    np.testing.assert_allclose(consensus.zscores[well][expected.index], expected)
    np.testing.assert_allclose(
        consensus.wells.loc[well], [z.shape[1], cc_q75, strength, np.sqrt(strength * cc_q75 / 80)]
    )


def test_a_well_that_one_plate_kept_is_that_plates_and_has_no_tas():
    zscores = tables(0)
    consensus = combine_zscores(zscores)
    np.testing.assert_allclose(consensus.zscores["A04"], zscores["P_C_6H_X1"]["A04"])
    np.testing.assert_array_equal(consensus.weights.loc["A04"], [1, np.nan, np.nan, np.nan])
    assert consensus.wells.loc["A04", ["cc_q75", "tas"]].isna().all()
    assert consensus.name == "P_C_6H"
    assert combine_zscores(tables(0, plates=1)).wells["tas"].isna().all()


def test_replicates_are_found_by_name():
    group = ("REP.A028_MCF7_24H_X1_B25", "REP.A028_MCF7_24H_X2.L2_B23_DUO52HI53LO")
    others = ["REP.A028_MCF7_6H_X1_B25", "REP.A028_A375_24H_X1_B25", "monday", "tuesday"]
    assert find_replicates([*others, *reversed(group)]) == {"REP.A028_MCF7_24H": group}


@pytest.fixture(scope="module")
def results():
    plates = [simulate_plate(colors=100, replicate=n, failed=["A09"] * (n == 2)) for n in (1, 2, 3)]
    return [analyze(plate, method="kmeans") for plate in plates]


def test_treated_wells_are_more_active_than_vehicle_wells(results):
    wells = combine(results, rule="modz").wells
    assert wells.loc["A09", "replicates"] == 2
    assert wells.loc[["A07", "A13", "A19"], "tas"].mean() > 1.5 * wells["tas"].iloc[:6].mean()


def test_plates_that_are_not_replicates_are_refused(results):
    first, second, _ = results
    with pytest.raises(InputError, match="same method"):
        combine([first, second.retune(method="gmm")])
    with pytest.raises(InputError, match="same reads"):
        combine([first, analyze(replace(first.plate, name="copy"), method="kmeans")])
    other = replace(second.plate, annotations=second.plate.annotations.replace("DMSO", "aspirin"))
    with pytest.raises(InputError, match="A01 holds DMSO in one and aspirin"):
        combine([first, analyze(other, method="kmeans")])
