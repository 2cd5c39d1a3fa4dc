"""Adapts a user's own scoring function."""

from collections.abc import Callable
from functools import partial

from evaluation.contracts import Case
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.reads import ANYTHING
from evaluation.scoring.records import Kind, Score, unmeasured
from evaluation.scoring.scorer import Measure, Scorer, any_case
from evaluation.traces import Trace

CustomScorer = Callable[[Case, Trace], Score | tuple[float, str] | float | None]


def custom_scorer(function: CustomScorer, name: str | None = None) -> Scorer:
    """A scorer that raises, or gives no value from 0 to 1, has not measured its run."""
    metric = name or getattr(function, "__name__", type(function).__name__)
    return outside_scorer(metric, "custom", partial(_measure, function, metric))


def outside_scorer(name: str, kind: Kind, measure: Measure) -> Scorer:
    """One that can declare nothing, so it is given every run, and decides where it applies."""
    return Scorer(name, measure, (ANYTHING,), any_case, kind=kind, scores_unfinished=True)


def _measure(function: CustomScorer, metric: str, run: Evidence) -> Score | None:
    try:
        given = function(run.case, run.trace)
        return None if given is None else _checked(given, metric)
    except (Exception, SystemExit) as error:
        return unmeasured(f"the scorer {metric} failed: {type(error).__name__}: {error}")


def _checked(given: Score | tuple[float, str] | float, metric: str) -> Score:
    if not isinstance(given, Score):
        given = Score(*given) if isinstance(given, tuple) else Score(given)
    if not 0 <= given.value <= 1:
        raise ValueError(f"it gave {given.value!r}; return a number from 0 to 1, or None")
    value = float(given.value)
    return Score(value, str(given.reason) or f"{metric} gave {value:g}", given.measured)
