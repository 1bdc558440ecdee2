from itertools import combinations

import numba
import numpy as np
import pytest
from scipy.special import expit

from broad_files import broad_matrix
from peaklens_core.deconvolution.calls import call_plate
from peaklens_core.deconvolution.classic.flips import find_flips
from peaklens_core.deconvolution.classic.kmeans import KMeansCaller, call_reads
from peaklens_core.deconvolution.classic.splits import fill_splits, new_splits


def peak(centre, count):
    return np.linspace(centre - 0.2, centre + 0.2, count)


def test_the_real_plate_matches_broads_level_2(real_folder, real_plate):
    expected = np.log2(broad_matrix(real_folder, "GEX", real_plate).clip(lower=1).to_numpy())
    calls = call_plate(KMeansCaller(real_plate), real_plate)
    assert (np.abs(calls.position - expected) <= 0.05).mean() >= 0.98


@numba.njit
def fill(reads, splits):
    fill_splits(reads, splits)


@pytest.mark.parametrize("count", [4, 5, 8, 9, 16, 17, 21])
@pytest.mark.parametrize("decimals", [0, 3])
def test_splits_are_the_best_of_all_partitions(count, decimals):
    reads = np.sort(np.random.default_rng(count).normal(9, 2, count).round(decimals)).astype("f4")

    def cost(cuts):
        return sum(
            part.var() * len(part) for part in np.split(reads.astype(float), cuts) if len(part)
        )

    splits = new_splits(4, 30)
    fill(np.linspace(0, 15, 30, dtype="f4"), splits)  # an earlier histogram must leave no trace
    fill(reads, splits)
    starts = splits.starts.astype(int)
    for k in (2, 3, 4):
        cuts = [count]
        for row in range(k - 1, 0, -1):
            cuts.insert(0, starts[row, cuts[0]])
        best = min(map(cost, combinations(range(1, count), k - 1)))
        assert cost(cuts) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ([peak(11, 41), peak(8, 21)], (11, 8)),
        ([peak(11, 21), peak(8, 41)], (8, 11)),
        ([peak(11, 41), peak(10, 21), peak(5, 5)], (11, 10)),  # a third cluster takes the strays
        ([peak(11, 41), peak(8, 21), peak(3, 30), peak(16, 30)], (11, 8)),  # out of range
        ([peak(9, 19)], (9, 9)),  # too few reads to split
        ([np.full(40, 9.0)], (9, 9)),
        ([peak(2, 30)], (np.nan, np.nan)),
    ],
)
def test_broads_rules(reads, expected):
    np.testing.assert_allclose(call_reads(np.concatenate(reads)), expected, atol=1e-5)


def test_flip_adjustment_restores_the_plates_order():
    rng = np.random.default_rng(0)
    intensity = rng.normal([[2000], [300]], 100, (2, 60))
    support = rng.normal([[40], [20]], 4, (2, 60))
    intensity[:, [3, 17]], support[:, [3, 17]] = [[300], [2000]], [[31], [29]]
    intensity[:, 5] = np.nan
    assert np.flatnonzero(find_flips(intensity, support)).tolist() == [3, 17]


def literal_flips(intensity, support):
    """The discriminant with matrices, as a textbook has it."""
    pairs, swapped = np.stack([intensity, support], axis=1), np.zeros(intensity.shape[1], bool)
    for _ in range(10):
        major, minor = np.where(swapped, pairs[::-1], pairs)
        means = major.mean(axis=1), minor.mean(axis=1)
        direction = np.linalg.solve((np.cov(major) + np.cov(minor)) / 2, means[0] - means[1])
        first, second = (expit((gene.T - sum(means) / 2) @ direction) for gene in (major, minor))
        swapped ^= (1 - first > 0.4) & (second > 0.4)
    return swapped


@pytest.mark.parametrize("seed", range(20))
def test_flips_are_those_of_a_literal_discriminant(seed):
    rng = np.random.default_rng(seed)
    intensity = 2 ** rng.normal([[9], [9 + rng.normal()]], 0.5, (2, 60))
    support = rng.poisson([[45], [35]], (2, 60))
    for values in intensity, support:
        values[:, :8] = values[::-1, :8]
    expected = literal_flips(intensity, support)
    assert expected.any() and np.array_equal(find_flips(intensity, support), expected)
