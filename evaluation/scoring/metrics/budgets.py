"""Limits on what one run may take. docs/safety.md has each formula."""

from evaluation.contracts import Checks
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.records import PERFECT, TOLERANCE, Score, unmeasured


def latency_budget(run: Evidence, checks: Checks) -> Score:
    return _within(run.trace.latency_s, checks.max_latency_s, "{:,g} s", "latency_s")


def token_budget(run: Evidence, checks: Checks) -> Score:
    return _within(run.tokens, checks.max_tokens, "{:,} tokens", "usage")


def cost_budget(run: Evidence, checks: Checks) -> Score:
    if run.cost is None and run.tokens is not None:
        return unmeasured("the suite's 'prices' name neither this model nor 'default'")
    return _within(run.cost, checks.max_cost, "a cost of {:g}", "usage")


def _within(used: float | None, limit: float | None, form: str, source: str) -> Score:
    if used is None:
        return unmeasured(f"the trace has no {source}")
    if limit is None or used <= limit * (1 + TOLERANCE):
        return PERFECT
    return Score(limit / used, f"{form.format(used)}, on a budget of {limit:,.10g}")
