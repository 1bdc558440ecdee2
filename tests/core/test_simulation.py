from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from peaklens_core.analysis import analyze
from peaklens_core.errors import InputError
from peaklens_core.io.reader import read_plate
from peaklens_core.settings import Parameters
from peaklens_core.simulation import Knockdown, demo_plate, draw_reads, simulate_plate

SAMPLES = Path(__file__).parents[2] / "sample_data"


def test_drawn_reads_follow_the_model():
    parameters = Parameters(alpha_c=0.1, nu=4, ratio=3)
    values, source = draw_reads(7, 11, 20_000, parameters=parameters)
    np.testing.assert_allclose(np.bincount(source) / 20_000, [0.675, 0.225, 0.1], atol=0.01)
    for gene, position in enumerate([7, 11]):
        shape = stats.t(4, position, parameters.sigma(position))
        assert stats.kstest(values[source == gene], shape.cdf).pvalue > 0.01
    np.testing.assert_array_equal(draw_reads(7, 11, 9, parameters=parameters).values, values[:9])


def test_a_regular_plate_follows_the_model():
    plate = simulate_plate(wells=48, colors=40, reads=80, irregular=False, ratio=3, alpha_c=1e-4)
    assert plate.assay.ratio == 3
    assert plate.counts[12:51].mean() == pytest.approx(80, rel=0.04)
    levels = []
    for color in range(12, 51):
        for well, truth in plate.truth.iloc[plate.assay.rows[color]].items():
            major, minor = (
                stats.t.cdf(plate.reads(well, color), 3, x, Parameters().sigma(x)) for x in truth
            )
            levels += [0.75 * major + 0.25 * minor]
    assert stats.kstest(np.concatenate(levels), "uniform").statistic < 0.006


def test_seeds_fix_the_plate_and_replicates_share_their_biology():
    first, again, second, other = (
        simulate_plate(colors=60, **choice) for choice in ({}, {}, {"replicate": 2}, {"seed": 1})
    )
    assert first.digest == again.digest != second.digest
    effect, repeated, unrelated = (
        plate.truth[["A07", "A13", "A19"]].mean(axis=1) - plate.truth.iloc[:, :6].mean(axis=1)
        for plate in (first, second, other)
    )
    assert effect.corr(repeated) > 0.3 > abs(effect.corr(unrelated))


def test_a_knockdown_moves_only_its_gene_in_its_wells():
    plain = simulate_plate(colors=5)
    gene = plain.assay.genes["symbol"].iloc[3]
    change = simulate_plate(colors=5, knockdowns=[Knockdown(gene, ["a2"])]).truth - plain.truth
    assert change["A02"].iloc[3] == pytest.approx(-2, abs=0.3)
    assert np.count_nonzero(change) == 1
    with pytest.raises(InputError, match="Z99"):
        simulate_plate(failed=["Z99"])


def test_two_lots_widen_a_peak_and_keep_its_median():
    options = {"wells": 1, "colors": 1, "reads": 20_000, "irregular": False, "nu": 50}
    plain, split = (simulate_plate(two_lots=share, **options) for share in (0, 1))
    assert np.median(split.reads("A01", 11)) == pytest.approx(split.truth.iloc[0, 0], abs=0.03)
    assert stats.iqr(split.reads("A01", 11)) > 1.08 * stats.iqr(plain.reads("A01", 11))


def test_the_demo_has_the_troubles_that_it_promises():
    plate = demo_plate()
    result = analyze(plate, method="kmeans")
    assert result.quality.index[~result.quality["kept"]].tolist() == ["A01", "D20"]
    assert result.quality["beads"].idxmin() == "L16"
    assert (len(plate.wells), plate.is_vehicle.sum()) == (384, 23)
    assert np.mean(np.abs(plate.color_reads(12).values - 9) < 0.5) > 0.08
    assert plate.truth.iloc[plate.assay.rows[13]].diff().iloc[1].abs().median() < 0.5
    naive = result.retune(method="gmm").calls.position[plate.assay.rows[14]]
    assert np.mean(naive[0] > naive[1]) > 0.1


def test_the_sample_files_are_small_and_agree_with_their_truth():
    assert sum(path.stat().st_size for path in SAMPLES.rglob("*.*")) <= 5_000_000
    folders = sorted((SAMPLES / "plates").iterdir())
    assert len(folders) == 3
    for folder in folders:
        result = analyze(read_plate(folder), method="agmm")
        truth = pd.read_csv(SAMPLES / "truth" / f"{folder.name}.tsv.gz", sep="\t", index_col=0)
        assert np.median(np.abs(np.log2(result.expression) - truth)) < 0.1
        assert result.plate.is_vehicle.sum() == 6
    text = read_plate(next((SAMPLES / "text").iterdir()))
    assert text.well_digests == (read_plate(folders[0]).well_digests[6],)
