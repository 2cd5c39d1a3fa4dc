"""McNemar's two-sided test, from the numbers of cases that flipped each way."""

import math


def mcnemar_exact(lost: int, gained: int) -> float:
    flips, fewer = lost + gained, min(lost, gained)
    if flips - 2 * fewer <= 1:
        return 1.0
    if flips <= 1000:
        return sum(math.comb(flips, k) for k in range(fewer + 1)) / (1 << flips - 1)
    whole = math.lgamma(flips + 1) - (flips - 1) * math.log(2)
    terms = (whole - math.lgamma(k + 1) - math.lgamma(flips - k + 1) for k in range(fewer + 1))
    return min(1.0, math.fsum(map(math.exp, terms)))


def mcnemar_chi2(lost: int, gained: int) -> float:
    """With the continuity correction, which never carries a tie past zero."""
    if lost == gained:
        return 1.0
    statistic = (abs(lost - gained) - 1) ** 2 / (lost + gained)
    return math.erfc(math.sqrt(statistic / 2))
