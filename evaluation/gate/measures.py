"""What is compared between two sides: the pass rate, each metric, and a few counts."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from evaluation.gate.stats.intervals import mean
from evaluation.scoring.records import TOLERANCE, RunScore, ScoredTraces, Sides

Values = list[float | None]

WRONG_ARGUMENTS = "wrong_argument_calls"


class Measure(NamedTuple):
    """A score runs from 0 to 1, higher being better. The others are amounts, lower being better.

    `read` gives a value for each of one case's runs, on both sides together. In a `weighted`
    measure, a change in a steady case counts for more than the same change in a flaky one.
    """

    name: str
    read: Callable[[list[RunScore]], Values]
    is_score: bool = True
    tested: bool = True
    weighted: bool = False


def measures_of(scored: ScoredTraces, also_test: Sequence[str]) -> list[Measure]:
    return [
        Measure("pass_rate", lambda runs: [float(run.passed) for run in runs]),
        *(Measure(name, _score_of(name)) for name in scored.kinds),
        # One needless repeat barely moves a score, and other noise drowns it. These have little:
        # they are shares of runs rather than counts, which one long loop would swamp.
        Measure("any_repeat", _any_of("duplicate_calls"), is_score=False, weighted=True),
        Measure("back_to_back_repeat", _any_of("back_to_back"), is_score=False, weighted=True),
        # Likewise one wrong argument, beside the noise of calls that are not made at all.
        Measure(WRONG_ARGUMENTS, _wrong_arguments, is_score=False, weighted=True),
        *(
            Measure(name, amount_of(name), is_score=False, tested=name in also_test)
            for name in ("tokens", "cost")
        ),
    ]


def case_means(values: Values, sides: Sides) -> tuple[float, float] | None:
    """The mean of each side, if both have the measure."""
    cut = len(sides.before)
    before = [value for value in values[:cut] if value is not None]
    after = [value for value in values[cut:] if value is not None]
    return (mean(before), mean(after)) if before and after else None


def has_fallen(sides: Sides, measures: list[Measure]) -> bool:
    for measure in measures:
        means = measure.tested and case_means(measure.read(sides.before + sides.after), sides)
        if means and (means[0] - means[1]) * (1 if measure.is_score else -1) > TOLERANCE:
            return True
    return False


def amount_of(field: str) -> Callable[[list[RunScore]], Values]:
    return lambda runs: [getattr(run, field) for run in runs]


def _any_of(field: str) -> Callable[[list[RunScore]], Values]:
    return lambda runs: [None if (n := getattr(r, field)) is None else float(n > 0) for r in runs]


def _score_of(name: str) -> Callable[[list[RunScore]], Values]:
    return lambda runs: [run.scores.get(name) for run in runs]


def _wrong_arguments(runs: list[RunScore]) -> Values:
    """The required calls that each run made with a wrong argument.

    A call that a run left out counts as it did on average in the runs that made it. Otherwise an
    agent that starts to make a call, and does not yet get it right, would seem to have got worse.
    """
    if not any(run.calls_made for run in runs):
        return [None] * len(runs)
    counts = [0.0] * len(runs)
    ever_wrong = reduce(or_, [run.calls_wrong for run in runs])
    for bit in (1 << n for n in range(ever_wrong.bit_length()) if ever_wrong >> n & 1):
        wrong = [bool(run.calls_wrong & bit) if run.calls_made & bit else None for run in runs]
        usual = mean([value for value in wrong if value is not None])
        counts = [n + (usual if w is None else w) for n, w in zip(counts, wrong, strict=True)]
    return [*counts]
