"""Scores one run with a table of scorers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from evaluation.contracts import Case, Suite
from evaluation.scoring.causes import causes_of
from evaluation.scoring.gaps import has_gaps, heeding_gaps
from evaluation.scoring.metrics import BUILT_IN, Evidence, Scorer
from evaluation.scoring.metrics.deterministic import bans_met
from evaluation.scoring.records import PERFECT, TOLERANCE, RunScore
from evaluation.traces import Trace
from evaluation.wording import quoted

# A run that has only these scores has met no expectation of its own case.
_ASKED_OF_EVERY_RUN = frozenset({"completed", "retry_loops", "call_validity", "known_tools"})


def score_run(case: Case, trace: Trace, suite: Suite | None = None) -> RunScore:
    """Score one run with the built-in scorers. `suite` supplies thresholds and prices."""
    return score_evidence(Evidence(case, trace), suite or Suite([case]), BUILT_IN)


def score_evidence(run: Evidence, suite: Suite, table: Sequence[Scorer]) -> RunScore:
    scores: dict[str, float] = {}
    reasons: dict[str, str] = {}
    failed: tuple[str, ...] = ()
    unmeasured: tuple[str, ...] = ()
    run.tokens, run.cost = _spending(run.trace, suite)
    if run.trace.metadata and has_gaps(run.trace.metadata):
        table = heeding_gaps(run, list(table))
    if run.trace.metadata and run.trace.redaction is not None:
        from evaluation.scoring.masked import guarded

        table = list(map(guarded, table))
    for scorer in table:
        score = scorer.measure(run)
        if score is PERFECT:
            scores[scorer.name] = 1.0
        elif score is not None:
            name = scorer.name
            scores[name] = score.value
            if score.value < 1:
                reasons[name] = score.reason
            if not score.measured:
                unmeasured += (name,)
            reached = score.value >= suite.thresholds.get(name, 1.0) - TOLERANCE
            if not scorer.advisory and not (reached and score.measured):
                failed += (name,)
    trace, seen = run.trace, run.calls is not None
    duplicates, back_to_back = run.needless_repeats() if seen else (None, None)
    own = scores.keys() - _ASKED_OF_EVERY_RUN if run.case.needs_a_judge else None
    if own and own <= {scorer.name for scorer in table if scorer.counts_alone}:
        marks = suite.thresholds
        failed += tuple(n for n in scores if n in own and scores[n] < marks.get(n, 1) - TOLERANCE)
    held = not failed and trace.status == "ok"
    unchecked = held and own == set()
    made, wrong = _required_calls(run)
    if wrong and ("required_calls" in unmeasured or _masks_arguments(run)):
        made = wrong = 0
    scored = RunScore(
        case_id=run.case.id,
        trial=trace.trial,
        passed=held and not unchecked,
        scores=_shared(*scores, *scores.values()),
        reasons=_shared(*reasons, *reasons.values()),
        status=trace.status,
        failed=failed,
        unmeasured=unmeasured,
        causes=causes_of(run, failed, unmeasured) if failed or trace.status != "ok" else (),
        input_changed=not trace.was_asked(run.case.turns),
        planned_trials=trace.planned_trials,
        calls=len(run.calls or ()) if seen else None,
        duplicate_calls=duplicates,
        back_to_back=back_to_back,
        latency_s=trace.latency_s,
        tokens=run.tokens,
        cost=run.cost,
        unchecked=unchecked,
        calls_made=made,
        calls_wrong=wrong,
    )
    if reasons and scored.made_forbidden_call:
        scored.forbidden = _forbidden(run)
    return scored


def _required_calls(run: Evidence) -> tuple[int, int]:
    made = wrong = 0
    for number, pair in enumerate(run.pairs):
        if pair.call:
            made |= 1 << number
            if pair.credit < 1 and (pair.call.args is None or pair.wrong()):
                wrong |= 1 << number
    return made, wrong


def _masks_arguments(run: Evidence) -> bool:
    if run.trace.redaction is None:
        return False
    from evaluation.scoring.masked import doubted

    return bool(doubted(run, ["required_calls"]))


def _forbidden(run: Evidence) -> tuple[str, ...]:
    places = set(bans_met(run))
    if run.trace.redaction is not None:
        from evaluation.scoring.masked import bans_met_in_the_clear

        places.update(bans_met_in_the_clear(run))
    met = (entry for n, entry in enumerate(run.case.forbidden_calls) if n in places)
    names = {f"{e.name}({quoted(e.args, 10**6)})" if e.args else e.name: None for e in met}
    return tuple(names) or ("a call that --redact masked",)


@lru_cache(maxsize=4096)
def _shared(*keys_then_values: Any) -> dict[str, Any]:
    """Many runs score alike, and one mapping for all of them halves what a large report holds."""
    half = len(keys_then_values) // 2
    return dict(zip(keys_then_values[:half], keys_then_values[half:], strict=True))


def _spending(trace: Trace, suite: Suite) -> tuple[int | None, float | None]:
    usage = trace.usage
    if usage is None or usage.input_tokens is None or usage.output_tokens is None:
        return None, None
    tokens = usage.input_tokens + usage.output_tokens
    price = suite.prices.get(str(trace.agent_config.get("model"))) or suite.prices.get("default")
    if price is None:
        return tokens, None
    return tokens, (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
