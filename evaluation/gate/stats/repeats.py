"""Unbiased pass@k and pass^k, from each case's (trials, passes)."""

from collections import Counter
from collections.abc import Iterable


def pass_hat_k(cases: Iterable[tuple[int, int]]) -> dict[int, float]:
    """The chance that k trials of a case all pass, for each k that every case has trials for."""
    tallies = Counter(cases)
    totals = [0.0] * min(trials for trials, _ in tallies)
    for (trials, passes), count in sorted(tallies.items()):
        chance = 1.0
        for drawn in range(min(passes, len(totals))):
            chance *= (passes - drawn) / (trials - drawn)
            totals[drawn] += count * chance
    return {k: total / tallies.total() for k, total in enumerate(totals, 1)}


def pass_at_k(cases: Iterable[tuple[int, int]]) -> dict[int, float]:
    """The chance that at least one of k trials passes."""
    all_fail = pass_hat_k((trials, trials - passes) for trials, passes in cases)
    return {k: 1 - chance for k, chance in all_fail.items()}
