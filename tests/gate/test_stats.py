"""Each statistic against SciPy, statsmodels, or enumeration."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from evaluation.gate.stats.intervals import mean_interval, percentile, t95, wilson_interval
from evaluation.gate.stats.mcnemar import mcnemar_chi2, mcnemar_exact
from evaluation.gate.stats.permutation import Block, paired_test
from evaluation.gate.stats.power import Tally, detectable_drop
from evaluation.gate.stats.repeats import pass_at_k, pass_hat_k


@pytest.mark.parametrize(("passes", "n"), [(0, 1), (0, 20), (31, 50), (50, 50), (20.5, 50)])
def test_wilson(passes, n):
    expected = proportion_confint(passes, n, method="wilson")
    assert wilson_interval(passes / n, n) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("df", [1, 2, 3, 4, 7, 49, 200, 201, 20_000])
def test_t_quantile(df):
    assert t95(df) == pytest.approx(stats.t.ppf(0.975, df), abs=1e-7)


def test_interval_of_a_mean():
    values = np.random.default_rng(0).random(12).tolist()
    assert mean_interval(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert mean_interval([0.5]) is mean_interval([0.0] * 9) is None


@pytest.mark.parametrize("size", [1, 2, 7, 100])
def test_percentiles(size):
    values = sorted(np.random.default_rng(size).random(size))
    for share in (0.5, 0.95, 0.99):
        assert percentile(values, share) == pytest.approx(np.quantile(values, share))


@pytest.mark.parametrize(("lost", "gained"), [(1, 0), (6, 3), (2, 16), (9, 0), (900, 1000)])
def test_mcnemar(lost, gained):
    table = [[5, lost], [gained, 5]]
    assert mcnemar_exact(lost, gained) == pytest.approx(mcnemar(table, exact=True).pvalue)
    assert mcnemar_chi2(lost, gained) == pytest.approx(mcnemar(table, exact=False).pvalue)


def test_mcnemar_sees_nothing_in_a_tie():
    assert {test(n, n) for test in (mcnemar_exact, mcnemar_chi2) for n in (0, 4)} == {1}


def test_pass_k_is_hypergeometric():
    cases = [(4, 0), (4, 4), (5, 2), (5, 2), (9, 7)]
    all_pass = {
        k: np.mean([stats.hypergeom.pmf(k, n, c, k) for n, c in cases]) for k in range(1, 5)
    }
    any_pass = {k: np.mean([stats.hypergeom.sf(0, n, c, k) for n, c in cases]) for k in range(1, 5)}
    assert pass_hat_k(cases) == pytest.approx(all_pass)
    assert pass_at_k(cases) == pytest.approx(any_pass)


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
def test_one_measure_is_scipys_paired_permutation_test(alternative):
    values = np.random.default_rng(1).random((12, 2, 1)) + np.array([[0.1], [0]])
    expected = stats.permutation_test(
        (values[:, 0, 0], values[:, 1, 0]),
        lambda x, y, axis: np.mean(x - y, axis=axis),
        permutation_type="samples",
        alternative=alternative,
    )
    test = paired_test([Block(values, 1)], 0.05, two_sided=alternative == "two-sided")
    assert test.p_values[0] == pytest.approx(expected.pvalue, abs=0.015)


def test_many_trials_of_one_case_is_fishers_exact_test():
    runs = [1.0] * 30 + [0.0] * 10 + [1.0] * 14 + [0.0] * 11
    test = paired_test([Block(np.reshape(runs, (1, -1, 1)), 40)], 0.05)
    expected = stats.fisher_exact([[30, 10], [14, 11]], alternative="greater").pvalue
    assert test.p_values[0] == pytest.approx(expected, abs=0.01)


def test_unequal_trials_and_several_measures_equal_full_enumeration():
    random = np.random.default_rng(2)
    blocks = [Block(random.random((3, 4, 3)) * [1, 9, 99], 3), Block(random.random((2, 3, 3)), 1)]

    def falls(runs, before):
        picks = [list(pick) for pick in combinations(range(len(runs)), before)]
        return [runs[pick].mean(0) - np.delete(runs, pick, 0).mean(0) for pick in picks]

    by_case = [falls(runs, block.baseline_trials) for block in blocks for runs in block.values]
    totals = np.array([sum(choice) for choice in product(*by_case)])
    z = totals / totals.std(0)
    test = paired_test(blocks, 0.05)
    assert test.spreads == pytest.approx(totals.std(0))
    assert test.p_values == pytest.approx([(z.max(1) >= o - 1e-9).mean() for o in z[0]], abs=0.015)


def test_a_measure_that_some_runs_lack_is_still_tested():
    values = np.tile([[1.0], [1.0], [np.nan], [0.0]], (12, 1, 1))
    assert paired_test([Block(values, 2)], 0.05).p_values[0] < 0.001


def test_detectable_drop_of_an_agent_without_noise():
    drop = detectable_drop(Counter({Tally(1, 1, 2): 50}), 0.05, 0)
    # Five lost cases are the fewest whose chance, 1 in 32, is under alpha.
    assert stats.binom.sf(4, 50, drop) == pytest.approx(0.8, abs=0.03)
    assert detectable_drop(Counter({Tally(1, 1, 2): 4}), 0.05, 0) is None
    assert detectable_drop(Counter({Tally(1, 1, 0): 50}), 0.05, 0) is None
