"""What the paired test can and cannot see."""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

POWER = 0.8

_Z_POWER = NormalDist().inv_cdf(POWER)


class Tally(NamedTuple):
    """One case's trials and passes, on each side."""

    baseline_trials: int
    baseline_passes: int
    candidate_trials: int
    candidate_passes: int


def detectable_drop(cases: Counter[Tally], alpha: float, critical_z: float) -> float | None:
    """The smallest fall in pass rate that is caught 80% of the time, if passes are lost at random.

    `None` when even the loss of every pass would not be.
    """
    z_alpha = NormalDist().inv_cdf(1 - alpha)
    passes = sum(count * _rate(case) for case, count in cases.items())
    if not passes:
        return None
    # The statistic moves in whole passes, which matters when few cases flip.
    half_step = min(1 / case.baseline_trials + 1 / case.candidate_trials for case in cases) / 2

    def is_caught(lost: float) -> bool:
        moments = [(count, *_variances(case, lost)) for case, count in cases.items()]
        true_sd = math.sqrt(max(0, sum(count * true for count, true, _ in moments)))
        chance_sd = math.sqrt(max(0, sum(count * chance for count, _, chance in moments)))
        needed = max(critical_z * chance_sd, z_alpha * chance_sd + half_step)
        return lost * passes - needed >= _Z_POWER * true_sd

    if not is_caught(1.0):
        return None
    low, high = 0.0, 1.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if is_caught(middle) else (middle, high)
    return high * passes / cases.total()


def repeats_to_settle(fall: float, spread: float, trials: float, critical_z: float) -> int:
    """Trials a side at which a fall this large would be caught 80% of the time.

    `spread` is its standard deviation by chance, at (the harmonic mean of) `trials` a side.
    """
    needed = trials * (spread * (critical_z + _Z_POWER) / fall) ** 2
    return max(math.ceil(needed), math.floor(trials) + 1)


def _rate(case: Tally) -> float:
    return case.baseline_passes / case.baseline_trials


def _noise(case: Tally) -> float:
    """An unbiased estimate of p(1 - p), from within each side where there are repeats."""
    sides = [case[:2], case[2:]]
    freedom = case.baseline_trials + case.candidate_trials - 2
    if not freedom:
        return abs(case.baseline_passes - case.candidate_passes) / 2
    return sum(passes * (trials - passes) / trials for trials, passes in sides) / freedom


def _variances(case: Tally, lost: float) -> tuple[float, float]:
    """Of the case's fall when a share of its passes is lost: in truth, and under relabelling."""
    before, after = case.baseline_trials, case.candidate_trials
    rate, noise, kept = _rate(case), _noise(case), 1 - lost
    rate_squared = rate - noise
    noise_after = kept * rate - kept**2 * rate_squared
    true = noise / before + noise_after / after
    between = before * after / (before + after) * (lost**2 * rate_squared + true)
    pooled = ((before - 1) * noise + (after - 1) * noise_after + between) / (before + after - 1)
    return true, pooled * (1 / before + 1 / after)
