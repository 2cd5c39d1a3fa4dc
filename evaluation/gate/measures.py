"""What is compared between two sides: the pass rate, each metric, and a few counts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from evaluation.scores import RunScore, ScoredTraces


class Measure(NamedTuple):
    """A score runs from 0 to 1, higher being better. The others are amounts, lower being better."""

    name: str
    read: Callable[[RunScore], float | None]
    is_score: bool = True
    tested: bool = True


def measures_of(scored: ScoredTraces, also_test: Sequence[str]) -> list[Measure]:
    return [
        Measure("pass_rate", lambda run: float(run.passed)),
        *(Measure(name, _score_of(name)) for name in scored.kinds),
        # One needless repeat barely moves a score, and other noise drowns it. These have little:
        # they are shares of runs rather than counts, which one long loop would swamp.
        Measure("any_repeat", lambda run: _any(run.duplicate_calls), is_score=False),
        Measure("back_to_back_repeat", lambda run: _any(run.back_to_back), is_score=False),
        Measure("tokens", lambda run: run.tokens, is_score=False, tested="tokens" in also_test),
        Measure("cost", lambda run: run.cost, is_score=False, tested="cost" in also_test),
    ]


def _any(count: int | None) -> float | None:
    return None if count is None else float(count > 0)


def _score_of(name: str) -> Callable[[RunScore], float | None]:
    return lambda run: run.scores.get(name)
