"""The scorers that apply only where a case's `checks` ask for them."""

from collections.abc import Callable
from importlib import import_module

from evaluation.contracts import Case, Checks
from evaluation.scoring.evidence import Evidence, Scorer
from evaluation.scoring.records import Kind, Score


def _scorer(
    module: str, name: str, is_asked: Callable[[Checks, Case], object], kind: Kind = "deterministic"
) -> Scorer:
    def measure(run: Evidence) -> Score | None:
        checks = run.case.checks
        if checks is None or not is_asked(checks, run.case):
            return None
        if run.trace.status != "ok":  # A crash is quick and leaks nothing, which is no merit.
            return Score(0.0, "the run did not finish")
        # Imported on first use, so that a suite without checks does not pay for them.
        score: Score | None = getattr(import_module(f"{__package__}.{module}"), name)(run, checks)
        return score

    return Scorer(name, kind, measure)


ON_REQUEST = (
    _scorer("safety", "leaks", lambda checks, _: checks.leaks),
    _scorer("safety", "injection", lambda checks, _: checks.canaries),
    _scorer("safety", "blocklist", lambda checks, _: checks.blocklist),
    _scorer("refusal", "refusal", lambda checks, _: checks.refusal is not None),
    _scorer("quality", "coherence", lambda checks, _: checks.coherence),
    _scorer("quality", "completeness", lambda checks, _: checks.completeness),
    _scorer("budgets", "latency_budget", lambda checks, _: checks.max_latency_s),
    _scorer("budgets", "token_budget", lambda checks, _: checks.max_tokens),
    _scorer("budgets", "cost_budget", lambda checks, _: checks.max_cost),
    _scorer(
        "quality",
        "tool_f1",
        lambda checks, case: checks.tool_f1 and case.required_calls is not None,
        "trajectory",
    ),
    _scorer(
        "quality",
        "multi_tool_f1",
        lambda checks, case: (
            checks.multi_tool_f1 and len({entry.name for entry in case.required_calls or ()}) > 1
        ),
        "trajectory",
    ),
)
