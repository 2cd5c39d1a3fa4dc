"""Scores traces as they stream by, and keeps only the scores."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from evaluation.contracts import Case, Suite
from evaluation.errors import CutShortError, EvalError
from evaluation.scorers import BUILT_IN, Evidence, Scorer
from evaluation.scorers.causes import causes_of
from evaluation.scorers.custom import CustomScorer, custom_scorer
from evaluation.scorers.gaps import has_gaps, heeding_gaps
from evaluation.scorers.pairing import Pairing
from evaluation.scorers.toolbox import Toolbox
from evaluation.scores import PERFECT, TOLERANCE, RunScore, ScoredTraces
from evaluation.selection import select_cases, unknown_metrics
from evaluation.traces import Trace

NO_CALL_SHOWN = (
    "no run showed a tool call, so the agent may be hiding its calls. If it does show them, set "
    "shows_calls = true under [http]; if not, look them up with [http.traces]. Then run it again."
)

MAX_CALLS = 100_000

_CASES_KEPT_READY = 4096
_RESERVED = frozenset({"pass_rate", "any_repeat", "back_to_back_repeat", "tokens", "cost"})


def score_traces(
    suite: Suite,
    traces: Iterable[Trace],
    *,
    only: Sequence[str] = (),
    scorers: Sequence[Scorer | CustomScorer] = (),
    source: str = "the run",
) -> ScoredTraces:
    """Score each run of a selected case, with the built-in scorers and any further ones."""
    return joined([score_part(suite, traces, only, scorers)], source)


def joined(parts: Iterable[ScoredTraces], source: str) -> ScoredTraces:
    """The parts of one run, in order, as if it had been scored in one go."""
    whole = ScoredTraces(source=source)
    for part in parts:
        if not whole.runs:
            whole.agent_config = part.agent_config
        differs = bool(part.runs) and part.agent_config != whole.agent_config
        whole.mixed_configs |= part.mixed_configs or differs
        whole.kinds = part.kinds
        whole.runs += part.runs
        whole.unknown_cases |= part.unknown_cases
        whole.run_ids |= part.run_ids
        whole.watched += [hashes for hashes in part.watched if hashes not in whole.watched]
        whole.calls_shown |= part.calls_shown
        whole.calls_assumed |= part.calls_assumed
        whole.problems += part.problems
    if whole.calls_assumed and not whole.calls_shown:
        whole.problems.append(f"{source}: {NO_CALL_SHOWN}")
    return whole


def score_part(
    suite: Suite,
    traces: Iterable[Trace],
    only: Sequence[str],
    scorers: Sequence[Scorer | CustomScorer],
) -> ScoredTraces:
    """Some of a run's traces, to be `joined` with the rest."""
    table = scorer_table(suite, scorers)
    selected = {case.id: case for case in select_cases(suite, only)}
    table = [scorer for scorer in table if _is_needed(scorer, selected.values())]
    pairing_of = lru_cache(_CASES_KEPT_READY)(lambda case_id: Pairing(selected[case_id]))
    known = {case.id for case in suite.cases}
    scored = ScoredTraces(kinds={scorer.name: scorer.kind for scorer in table})
    config: dict[str, Any] | None = None
    toolbox = Toolbox({})
    try:
        for trace in traces:
            if trace.tool_calls or trace.approvals:
                scored.calls_shown = True
            case = selected.get(trace.case_id)
            if case is None:
                if trace.case_id not in known:
                    scored.unknown_cases.add(trace.case_id)
                continue
            if trace.agent_config is config or trace.agent_config == config:
                config = trace.agent_config  # A reader may share it, which spares the comparison.
            else:
                scored.mixed_configs = config is not None
                config, toolbox = trace.agent_config, Toolbox(trace.agent_config)
                if not scored.runs:
                    scored.agent_config = config
                if config.get("watched") not in scored.watched:
                    scored.watched.append(config.get("watched"))
            scored.run_ids.add(trace.run_id)
            if trace.calls_assumed and trace.status == "ok" and case.checks_calls:
                scored.calls_assumed = True
            scored.runs.append(_within_limits(trace, toolbox, pairing_of(case.id), suite, table))
    except CutShortError as error:
        scored.problems.append(str(error))
    return scored


def _within_limits(
    trace: Trace, toolbox: Toolbox, pairing: Pairing, suite: Suite, table: list[Scorer]
) -> RunScore:
    try:
        if len(trace.tool_calls or ()) > MAX_CALLS:
            raise EvalError(f"it has over the limit of {MAX_CALLS:,} calls. Split the run.")
        return score_evidence(Evidence(pairing.case, trace, toolbox, pairing), suite, table)
    except (EvalError, RecursionError) as error:
        fault = (
            error if isinstance(error, EvalError) else "a value is nested too deeply. Flatten it."
        )
        raise EvalError(f"Cannot score {trace.case_id}, trial {trace.trial}: {fault}") from error


def score_run(case: Case, trace: Trace, suite: Suite | None = None) -> RunScore:
    """Score one run with the built-in scorers. `suite` supplies thresholds and prices."""
    return score_evidence(Evidence(case, trace), suite or Suite([case]), BUILT_IN)


def scorer_table(suite: Suite, further: Sequence[Scorer | CustomScorer]) -> list[Scorer]:
    table = list(BUILT_IN)
    for given in further:
        scorer = given if isinstance(given, Scorer) else custom_scorer(given)
        if scorer.name in _RESERVED or any(scorer.name == other.name for other in table):
            raise EvalError(f"There is already a metric named '{scorer.name}'. Rename the scorer.")
        table.append(scorer)
    for place, fault in unknown_metrics(suite, [scorer.name for scorer in table]):
        raise EvalError(f"Suite {suite.name}, {'.'.join(map(str, place))}: {fault}")
    return table


def _is_needed(scorer: Scorer, cases: Iterable[Case]) -> bool:
    return not scorer.needs or any(getattr(case, scorer.needs) not in (None, []) for case in cases)


def score_evidence(run: Evidence, suite: Suite, table: Sequence[Scorer]) -> RunScore:
    scores: dict[str, float] = {}
    reasons: dict[str, str] = {}
    failed: tuple[str, ...] = ()
    unmeasured: tuple[str, ...] = ()
    run.tokens, run.cost = _spending(run.trace, suite)
    if run.trace.metadata and has_gaps(run.trace.metadata):
        table = heeding_gaps(run, list(table))
    if run.trace.metadata and run.trace.redaction is not None:
        from evaluation.scorers.masked import guarded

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
    return RunScore(
        case_id=run.case.id,
        trial=trace.trial,
        passed=not failed and trace.status == "ok",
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
    )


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
