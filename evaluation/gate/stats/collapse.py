"""Scores the cases that collapse. One that improves scores nothing, so it cancels none."""

import math
from functools import cache

_LEAST_FALL = 0.5 - 1e-9


def has_collapsed(rate_before: float, rate_after: float) -> bool:
    return rate_before - rate_after >= _LEAST_FALL


@cache
def collapse_scores(before: int, after: int, passes: int) -> list[float]:
    """A case's score for each number of its `passes` that could be the baseline's.

    It is the squared logarithm of the chance of so deep a fall, so that one case which goes from
    10 of 10 to none outweighs many that go from 2 of 2 to 1.
    """
    scores, log_chance = [0.0] * (before + 1), -math.inf
    every_way = log_ways(before + after, passes)
    for kept in range(min(before, passes), max(0, passes - after) - 1, -1):
        if not has_collapsed(kept / before, (passes - kept) / after):
            break
        exactly = log_ways(before, kept) + log_ways(after, passes - kept) - every_way
        log_chance = exactly + math.log1p(math.exp(log_chance - exactly))
        scores[kept] = log_chance**2
    return scores


def log_ways(trials: int, chosen: int) -> float:
    """The logarithm of a binomial coefficient, which is slow to work out whole for many trials."""
    return math.lgamma(trials + 1) - math.lgamma(chosen + 1) - math.lgamma(trials - chosen + 1)
