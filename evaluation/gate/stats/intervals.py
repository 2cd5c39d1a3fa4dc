"""95% intervals, and percentiles."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

Z95 = NormalDist().inv_cdf(0.975)

_LARGEST_EXACT_DF = 200


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def wilson_interval(rate: float, n: float) -> tuple[float, float]:
    """With repeats, pass the number of cases as `n`: trials of one case are not independent."""
    pull = Z95**2 / n
    centre = (rate + pull / 2) / (1 + pull)
    half = Z95 * math.sqrt(rate * (1 - rate) / n + pull / (4 * n)) / (1 + pull)
    return 0.0 if rate <= 0 else centre - half, 1.0 if rate >= 1 else centre + half


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's t interval. Values without spread give none, rather than a false certainty."""
    if len(values) < 2 or math.isclose(min(values), max(values), abs_tol=1e-12):
        return None
    centre = mean(values)
    variance = math.fsum([(value - centre) ** 2 for value in values]) / (len(values) - 1)
    half = t95(len(values) - 1) * math.sqrt(variance / len(values))
    return centre - half, centre + half


@cache
def t95(df: int) -> float:
    """The 97.5th percentile of Student's t."""
    if df > _LARGEST_EXACT_DF:  # Fisher's expansion, good to 1e-8 from here on.
        z = Z95
        return (
            z
            + (z**3 + z) / (4 * df)
            + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
            + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * df**3)
        )
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, df) < 0.95 else (low, angle)
    return math.sqrt(df) * math.tan(low)


def _central_mass(angle: float, df: int) -> float:
    """P(|T| < sqrt(df) tan(angle)), which is a finite series for whole degrees of freedom."""
    cosine = math.cos(angle)
    total, term = 0.0, cosine if df % 2 else 1.0
    for power in range(df % 2, df - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    mass = math.sin(angle) * total
    return (angle + mass) * 2 / math.pi if df % 2 else mass


def percentile(ordered: Sequence[float], share: float) -> float:
    """Linear between ranks, as NumPy does by default."""
    rank = share * (len(ordered) - 1)
    below = math.floor(rank)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (ordered[above] - ordered[below]) * (rank - below)
