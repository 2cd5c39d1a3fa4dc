"""Prediction-powered inference: a judge's rate, corrected by a random sample of labels.

For yes-or-no verdicts the best-tuned estimator is a stratified one: among the runs that the judge
passed, and among those that it failed, the labelled ones stand for the rest.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evaluation.gate.stats.collapse import log_ways
from evaluation.gate.stats.intervals import wilson_interval


class Judged(NamedTuple):
    """One run. `weight` is its share of the rate, and `label` is `None` if it was not drawn."""

    verdict: bool
    label: bool | None
    weight: float


def corrected_rate(runs: Sequence[Judged]) -> tuple[float, tuple[float, float]]:
    """What labelling all of these very runs would give, with a 95% interval. Needs a label."""
    labelled = [run for run in runs if run.label is not None]
    estimate = math.fsum(run.weight for run in labelled if run.label)
    below, above = [], []
    for verdict in (True, False):
        known = [run for run in labelled if run.verdict == verdict]
        unknown = [run for run in runs if run.verdict == verdict and run.label is None]
        if not unknown:
            continue
        share = _share_of_yes(known or labelled)
        low, high = 0.0, 1.0
        if known:
            # Both the labelled runs and the others scatter around the share behind them.
            size = 1 / (1 / _effective_size(known) + 1 / _effective_size(unknown))
            low, high = wilson_interval(share, size)
        weight = math.fsum(run.weight for run in unknown)
        estimate += weight * share
        below.append(weight * (share - low))
        above.append(weight * (high - share))
    low, high = estimate - math.hypot(*below), estimate + math.hypot(*above)
    return min(1.0, estimate), (max(0.0, low), min(1.0, high))


def chance_of_so_skewed(yes_drawn: int, drawn: int, yes: int, total: int) -> float:
    """How often a fair draw's count of yes is this far off, either way (hypergeometric)."""

    def chance(count: int) -> float:
        ways = log_ways(yes, count) + log_ways(total - yes, drawn - count)
        return math.exp(ways - log_ways(total, drawn))

    fewer = sum(map(chance, range(max(0, drawn - total + yes), yes_drawn + 1)))
    more = sum(map(chance, range(yes_drawn, min(drawn, yes) + 1)))
    return min(1.0, 2 * fewer, 2 * more)


def _share_of_yes(runs: Sequence[Judged]) -> float:
    return math.fsum(r.weight for r in runs if r.label) / math.fsum(r.weight for r in runs)


def _effective_size(runs: Sequence[Judged]) -> float:
    return math.fsum(run.weight for run in runs) ** 2 / math.fsum(run.weight**2 for run in runs)
