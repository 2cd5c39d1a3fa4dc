"""What the paired test can and cannot see."""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

POWER = 0.8

_Z_POWER = NormalDist().inv_cdf(POWER)


class Tally(NamedTuple):
    """One case's trials on each side, and its passes on both together."""

    baseline_trials: int
    candidate_trials: int
    passes: int


def detectable_drop(cases: Counter[Tally], alpha: float, critical_z: float) -> float | None:
    """The smallest fall in pass rate that is caught 80% of the time; `None` if there is none.

    It imagines each case's runs dealt to the two sides afresh, and a share of the candidate's
    passes then lost at random.
    """
    passes = sum(count * case.passes / sum(case[:2]) for case, count in cases.items())
    z_alpha = NormalDist().inv_cdf(1 - alpha)
    # The fall moves in whole passes, which matters when few cases flip.
    half_step = min(1 / case.baseline_trials + 1 / case.candidate_trials for case in cases) / 2

    def is_caught(lost: float) -> bool:
        losses = [(_Loss(case, lost), count) for case, count in cases.items()]
        spread = math.sqrt(max(0, sum(count * loss.chance_variance() for loss, count in losses)))
        if not spread:
            return False
        z, step = max(
            (critical_z, 0.0), (z_alpha, half_step), key=lambda bar: bar[0] * spread + bar[1]
        )
        # The bar rises and sinks with the fall itself, so their gap varies less than the fall.
        wobble = sum(count * loss.gap_variance(z / (2 * spread)) for loss, count in losses)
        return lost * passes - z * spread - step >= _Z_POWER * math.sqrt(max(0, wobble))

    if not is_caught(1.0):
        return None
    low, high = 0.0, 1.0
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (low, middle) if is_caught(middle) else (middle, high)
    return high * passes / cases.total()


def repeats_to_settle(fall: float, spread: float, trials: float, critical_z: float) -> int:
    """Trials a side at which a fall this large would be caught 80% of the time.

    `spread` is its standard deviation by chance, at (the harmonic mean of) `trials` a side.
    """
    needed = trials * (spread * (critical_z + _Z_POWER) / fall) ** 2
    return max(math.ceil(needed), math.floor(trials) + 1)


class _Loss:
    """One case, in which the candidate is dealt K passes (hypergeometric) and loses L (binomial).

    Its fall is `L / after - weight * K` plus a constant, and the test's variance for it is
    `scale * (passes - L) * (runs - passes + L)`.
    """

    def __init__(self, case: Tally, lost: float) -> None:
        before, self.after, self.passes = case
        self.lost, self.runs = lost, before + self.after
        self.weight = 1 / before + 1 / self.after
        self.scale = self.weight / (self.runs * (self.runs - 1))
        factorial = [
            math.perm(self.passes, r) * math.perm(self.after, r) / (math.perm(self.runs, r) or 1)
            for r in (1, 2, 3, 4)
        ]
        self.dealt = _raw_moments(*factorial)
        self.losses = _raw_moments(*(lost**r * moment for r, moment in enumerate(factorial, 1)))

    def chance_variance(self) -> float:
        l1, l2, _, _ = self.losses
        failures = self.runs - self.passes
        return self.scale * (self.passes * failures + (self.passes - failures) * l1 - l2)

    def gap_variance(self, slope: float) -> float:
        """Of the fall less `slope` times the test's variance: a K + b L + c L squared."""
        (k1, k2, k3, _), (l1, l2, l3, l4), lost = self.dealt, self.losses, self.lost
        a, c = -self.weight, slope * self.scale
        b = 1 / self.after - c * (2 * self.passes - self.runs)
        k_variance = k2 - k1**2
        k_with_l_squared = lost * (1 - lost) * k_variance + lost**2 * (k3 - k1 * k2)
        own = a**2 * k_variance + b**2 * (l2 - l1**2) + c**2 * (l4 - l2**2)
        joint = a * b * lost * k_variance + a * c * k_with_l_squared + b * c * (l3 - l1 * l2)
        return own + 2 * joint


def _raw_moments(f1: float, f2: float, f3: float, f4: float) -> tuple[float, float, float, float]:
    """From factorial moments."""
    return f1, f2 + f1, f3 + 3 * f2 + f1, f4 + 6 * f3 + 7 * f2 + f1
