"""The paired permutation test, with a max-statistic correction across measures.

If nothing changed, which runs of a case came from the candidate is arbitrary. So they are
relabelled at random within each case, by the same draws for every measure.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from evaluation.gate.stats.collapse import collapse_scores

Floats = NDArray[np.float64]

_SEED = 20_260_101
_CELLS_AT_ONCE = 1 << 18
_LARGEST_TABLE = 1 << 12
# The draws are as many as fit this many relabelled runs, within these bounds.
_WORK, _FEWEST_DRAWS, _MOST_DRAWS = 20_000_000, 1_999, 9_999
_TIE = 1e-9
# The test for collapses needs a p this many times smaller, so it takes about a fifth of alpha.
_COLLAPSE_HANDICAP = 4


@dataclass(frozen=True)
class Block:
    """Cases with the same numbers of trials: `values[case, run, measure]`, baseline runs first.

    NaN marks a measure that a run lacks.
    """

    values: Floats
    baseline_trials: int


@dataclass(frozen=True)
class PairedTest:
    """Per measure: the fall summed over cases, its standard deviation by chance, and its p.

    `collapse_p` is `None` where no case has the trials to show a collapse.
    """

    falls: Floats
    spreads: Floats
    p_values: Floats
    critical_z: float
    collapse_p: float | None = None


def paired_test(
    blocks: list[Block],
    alpha: float,
    *,
    two_sided: bool = False,
    weighted: Sequence[int] = (),
    passes: int | None = None,
) -> PairedTest:
    """One-sided for a fall, unless `two_sided`. The p-values hold across all measures together.

    In the `weighted` measures, each case counts in units of its own spread. The measure `passes`,
    of 0 or 1, is also tested for collapses, within the same `alpha`.
    """
    measures = blocks[0].values.shape[2]
    falls, variances = np.zeros(measures), np.zeros(measures)
    varying = []
    for block in blocks:
        weights, kept = _weights(block)
        runs, before = weights.shape[1], block.baseline_trials
        for column in weighted:
            own = np.sqrt((weights[:, :, column] ** 2).sum(axis=1, keepdims=True))
            weights[:, :, column] *= np.where(own > _TIE, 1 / np.maximum(own, _TIE), 0)
        falls += weights[:, :before].sum(axis=(0, 1))
        variances += (weights**2).sum(axis=(0, 1)) * before * (runs - before) / (runs * (runs - 1))
        if len(weights):
            # With one trial a side, the collapses say no more than the pass rate does.
            passed = None if passes is None or runs == 2 else block.values[kept, :, passes]
            varying.append((weights, before, passed))
    spreads = np.sqrt(variances)
    varies = spreads > 0
    p_values = np.ones(measures)
    if not varies.any():
        return PairedTest(falls, spreads, p_values, 0.0)

    affordable = _WORK // sum(weights.shape[0] * weights.shape[1] for weights, _, _ in varying)
    draws = max(_FEWEST_DRAWS, min(_MOST_DRAWS, affordable), min(math.ceil(20 / alpha), 10**6))
    # Row 0 is what was observed, and the others are the relabellings.
    z, collapse = np.zeros((1 + draws, int(varies.sum()))), np.zeros(1 + draws)
    z[0] = falls[varies] / spreads[varies]
    random = np.random.default_rng(_SEED)
    for weights, before, passed in varying:
        scaled = weights[:, :, varies] / spreads[varies]
        _add_draws(z, scaled, before, random, _Collapses.of(passed, before, collapse))
    z = np.abs(z) if two_sided else z
    largest = z.max(axis=1)
    # The two tests are joined by their smaller p, which the same relabellings then calibrate.
    joint = np.minimum(_tail(largest, largest), _tail(collapse, collapse) * _COLLAPSE_HANDICAP)
    p_values[varies] = _tail(-joint, -_tail(largest, z[0]))
    bar = np.quantile(largest, 1 - min(alpha, float(np.quantile(joint, alpha))))
    collapse_p = _tail(-joint, -_tail(collapse, collapse[:1]) * _COLLAPSE_HANDICAP)[0]
    return PairedTest(
        falls, spreads, p_values, float(bar), float(collapse_p) if collapse.any() else None
    )


def _tail(population: Floats, values: Floats) -> Floats:
    """For each value, the share of the population that is at least as large."""
    below = np.searchsorted(np.sort(population), values - _TIE)
    return (len(population) - below) / len(population)


@dataclass(frozen=True)
class _Collapses:
    """Adds the collapse scores of a block's cases to the `totals` of each relabelling."""

    cases: NDArray[np.intp]
    passed: Floats
    scores: Floats
    totals: Floats

    @classmethod
    def of(cls, passed: Floats | None, before: int, totals: Floats) -> "_Collapses | None":
        if passed is None:
            return None
        after = passed.shape[1] - before
        scores = np.array([collapse_scores(before, after, int(n)) for n in passed.sum(axis=1)])
        cases = np.flatnonzero(scores.any(axis=1))
        return cls(cases, passed[cases], scores[cases], totals)

    def add(self, start: int, picks: Floats) -> None:
        kept = np.einsum("dcr,cr->dc", picks[:, self.cases], self.passed).astype(np.intp)
        scores = self.scores[np.arange(len(self.cases)), kept]
        self.totals[start : start + len(picks)] += scores.sum(axis=1)


def _weights(block: Block) -> tuple[Floats, NDArray[np.intp]]:
    """Scaled so that a case's fall is the sum over its baseline runs; constant cases are dropped.

    A missing value takes its case's mean, which no relabelling changes, so the test stays exact.
    """
    values, before = block.values, block.baseline_trials
    present = ~np.isnan(values)
    # Measured from the case's smallest value, so that equal values cancel exactly.
    raised = values - np.fmin.reduce(values, axis=1, keepdims=True)
    raised[~present] = 0.0
    keep = np.flatnonzero(raised.any(axis=(1, 2)))
    raised, present = raised[keep], present[keep]
    means = raised.sum(axis=1, keepdims=True) / np.maximum(1, present.sum(axis=1, keepdims=True))
    raised -= means  # In place, as each copy is a number for every run and measure.
    raised *= 1 / before + 1 / (values.shape[1] - before)
    raised[~present] = 0.0
    return raised, keep


def _add_draws(
    totals: Floats,
    weights: Floats,
    chosen: int,
    random: np.random.Generator,
    collapses: _Collapses | None,
) -> None:
    cases, runs, measures = weights.shape
    flat = weights.reshape(cases * runs, measures)
    step = max(1, _CELLS_AT_ONCE // len(flat))
    batches = _picks(cases, runs, chosen, step, random)
    if collapses:
        collapses.add(0, np.tile(np.arange(runs) < chosen, (1, cases, 1)).astype(np.float64))
    for start in range(1, len(totals), step):
        part = totals[start : start + step]
        picks = next(batches)[: len(part)]
        part += picks.reshape(len(part), -1) @ flat
        if collapses:
            collapses.add(start, picks)


def _picks(
    cases: int, runs: int, chosen: int, step: int, random: np.random.Generator
) -> Iterator[Floats]:
    """Endless batches `[draw, case, run]`, in which each case has `chosen` runs set to 1."""
    if runs <= 64 and math.comb(runs, chosen) <= _LARGEST_TABLE:
        subsets = np.array(list(combinations(range(runs), chosen)))
        table = np.zeros((len(subsets), runs))
        np.put_along_axis(table, subsets, 1.0, axis=1)
        while True:
            yield table.take(random.integers(len(table), size=(step, cases)), axis=0)
    while True:
        # Twice as quick to order as floats. A tie at the cut has a chance of runs / 2**32.
        keys = random.integers(1 << 32, size=(step, cases, runs), dtype=np.uint32)
        cut = np.partition(keys, chosen - 1, axis=2)[:, :, chosen - 1 : chosen]
        yield (keys <= cut).astype(np.float64)
