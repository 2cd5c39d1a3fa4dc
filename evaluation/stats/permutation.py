"""The paired permutation test, with a max-statistic correction across measures.

If nothing changed, which runs of a case came from the candidate is arbitrary. So they are
relabelled at random within each case, by the same draws for every measure.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SEED = 20_260_101
_CELLS_AT_ONCE = 1 << 18
_LARGEST_TABLE = 1 << 12
# The draws are as many as fit this many relabelled runs, within these bounds.
_WORK, _FEWEST_DRAWS, _MOST_DRAWS = 20_000_000, 1_999, 9_999
_TIE = 1e-9


@dataclass(frozen=True)
class Block:
    """Cases with the same numbers of trials: `values[case, run, measure]`, baseline runs first.

    NaN marks a measure that a run lacks.
    """

    values: Floats
    baseline_trials: int


@dataclass(frozen=True)
class PairedTest:
    """Per measure: the fall summed over cases, its standard deviation by chance, and its p."""

    falls: Floats
    spreads: Floats
    p_values: Floats
    critical_z: float


def paired_test(blocks: list[Block], alpha: float, *, two_sided: bool = False) -> PairedTest:
    """One-sided for a fall, unless `two_sided`. The p-values hold across all measures together."""
    measures = blocks[0].values.shape[2]
    falls, variances = np.zeros(measures), np.zeros(measures)
    weighted = []
    for block in blocks:
        weights = _weights(block)
        runs, before = weights.shape[1], block.baseline_trials
        falls += weights[:, :before].sum(axis=(0, 1))
        variances += (weights**2).sum(axis=(0, 1)) * before * (runs - before) / (runs * (runs - 1))
        if len(weights):
            weighted.append((weights, before))
    spreads = np.sqrt(variances)
    varies = spreads > 0
    p_values = np.ones(measures)
    if not varies.any():
        return PairedTest(falls, spreads, p_values, 0.0)

    affordable = _WORK // sum(weights.shape[0] * weights.shape[1] for weights, _ in weighted)
    draws = max(_FEWEST_DRAWS, min(_MOST_DRAWS, affordable), min(math.ceil(20 / alpha), 10**6))
    by_chance = np.zeros((draws, int(varies.sum())))
    random = np.random.default_rng(_SEED)
    for weights, before in weighted:
        _add_draws(by_chance, weights[:, :, varies] / spreads[varies], before, random)
    observed = falls[varies] / spreads[varies]
    if two_sided:
        observed, by_chance = np.abs(observed), np.abs(by_chance)
    largest = np.sort(by_chance.max(axis=1))
    as_extreme = draws - np.searchsorted(largest, observed - _TIE)
    p_values[varies] = (1 + as_extreme) / (1 + draws)
    return PairedTest(falls, spreads, p_values, float(np.quantile(largest, 1 - alpha)))


def _weights(block: Block) -> Floats:
    """Scaled so that a case's fall is the sum over its baseline runs; constant cases are dropped.

    A missing value takes its case's mean, which no relabelling changes, so the test stays exact.
    """
    values, before = block.values, block.baseline_trials
    present = ~np.isnan(values)
    # Measured from the case's smallest value, so that equal values cancel exactly.
    raised = np.where(present, values - np.fmin.reduce(values, axis=1, keepdims=True), 0.0)
    raised = raised[(keep := raised.any(axis=(1, 2)))]
    present = present[keep]
    means = raised.sum(axis=1, keepdims=True) / np.maximum(1, present.sum(axis=1, keepdims=True))
    scale = 1 / before + 1 / (values.shape[1] - before)
    return np.where(present, (raised - means) * scale, 0.0)


def _add_draws(totals: Floats, weights: Floats, chosen: int, random: np.random.Generator) -> None:
    cases, runs, measures = weights.shape
    flat = weights.reshape(cases * runs, measures)
    step = max(1, _CELLS_AT_ONCE // len(flat))
    picks = _picks(cases, runs, chosen, step, random)
    for start in range(0, len(totals), step):
        part = totals[start : start + step]
        part += next(picks).reshape(step, -1)[: len(part)] @ flat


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
