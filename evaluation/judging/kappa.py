"""Cohen's kappa, with an interval that resamples whole cases."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evaluation.errors import missing_extra
from evaluation.gate.stats.intervals import wilson_interval
from evaluation.judging.calibration import Weights

if TYPE_CHECKING:
    from numpy.typing import NDArray

Pair = tuple[int, int]

_RESAMPLES = 4000
_BATCH = 100
_FEW_DISAGREEMENTS = 5


def cohen_kappa(pairs: Sequence[Pair], weights: Weights | None = None) -> float | None:
    """`None` where both raters gave one and the same value throughout: chance explains it all."""
    values = {value for pair in pairs for value in pair}
    if len(values) < 2:
        return None
    try:
        from sklearn.metrics import cohen_kappa_score
    except ImportError as error:
        raise missing_extra("Kappa", "judge") from error
    # Every grade of the scale, or a gap where nobody used one would not count as distance.
    scale = list(range(min(values), max(values) + 1))
    return float(cohen_kappa_score(*zip(*pairs, strict=True), labels=scale, weights=weights))


def kappa_interval(
    cases: Sequence[Sequence[Pair]], kappa: float, weights: Weights | None = None
) -> tuple[float, float]:
    """A 95% percentile bootstrap. Trials of one case are not independent, so they stay together."""
    import numpy as np

    values = sorted({value for case in cases for pair in case for value in pair})
    gaps = np.abs(np.subtract.outer(values, values)).astype(float)
    penalty = gaps**2 if weights == "quadratic" else gaps
    place = {value: index for index, value in enumerate(values)}
    # For each case: how often A gave each value, how often B did, and the sum of their penalties.
    tallies = np.zeros((len(cases), 2 * len(values) + 1))
    for tally, case in zip(tallies, cases, strict=True):
        for a, b in case:
            tally[[place[a], len(values) + place[b], -1]] += 1, 1, penalty[place[a], place[b]]

    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    totals = [
        random.multinomial(len(cases), counts / len(cases), _BATCH) @ kinds
        for _ in range(_RESAMPLES // _BATCH)
    ]
    seen, by_chance = _disagreement(np.concatenate(totals), penalty)
    defined = by_chance > 0
    low, high = np.percentile(1 - seen[defined] / by_chance[defined], [2.5, 97.5])

    if (tallies[:, -1] > 0).sum() < _FEW_DISAGREEMENTS or len(cases) < 2 * _FEW_DISAGREEMENTS:
        # Resampling cannot draw a disagreement that it never saw: six matches would give 1 to 1.
        (seen,), (by_chance,) = _disagreement(tallies.sum(axis=0, keepdims=True), penalty)
        share = sum(a != b for case in cases for a, b in case) / sum(map(len, cases))
        size = seen / share if share else by_chance / _chance_of_differing(tallies)
        least, most = wilson_interval(share, len(cases))
        low, high = min(low, 1 - most * size / by_chance), max(high, 1 - least * size / by_chance)
    return max(-1.0, min(float(low), kappa)), min(1.0, max(float(high), kappa))


def _disagreement(
    totals: "NDArray[Any]", penalty: "NDArray[Any]"
) -> tuple["NDArray[Any]", "NDArray[Any]"]:
    """For each row of totals: the mean penalty, and what chance alone would make it."""
    a, b = totals[:, : len(penalty)], totals[:, len(penalty) : -1]
    runs = a.sum(axis=1)
    return totals[:, -1] / runs, ((a @ penalty) * b).sum(axis=1) / runs**2


def _chance_of_differing(tallies: "NDArray[Any]") -> float:
    a, b = tallies[:, :-1].sum(axis=0).reshape(2, -1)
    return float(1 - a @ b / a.sum() ** 2)
