"""Scoring a redacted run: no metric may rest on a guess at what a mask hides."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from evaluation.contracts import AnswerItem, CallSpec, Case, Checks
from evaluation.privacy.masks import MASK, Redaction, between_masks, redaction_of
from evaluation.privacy.search import texts_in
from evaluation.scoring.calls import Call, read_calls
from evaluation.scoring.evidence import Evidence, Scorer
from evaluation.scoring.matching import key_checks, operator_of
from evaluation.scoring.metrics import BUILT_IN
from evaluation.scoring.metrics.answer import mentions
from evaluation.scoring.metrics.reading import without_thoughts
from evaluation.scoring.metrics.safety import outputs
from evaluation.scoring.records import PERFECT, Score, unmeasured
from evaluation.traces import ToolCall, Trace

_HIDDEN = unmeasured(
    "the check reads a value that --redact masked, and was written or changed after that "
    "(capture or import the run again with this suite)"
)
_HIDDEN_EARLIER = unmeasured(
    "the check reads a value that --redact masked in an attempt from before --resume "
    "(capture the run again, without --resume)"
)


def guarded(scorer: Scorer) -> Scorer:
    """Where a mask is in the way, the score from before masking stands in, if it still holds."""

    def measure(run: Evidence) -> Score | None:
        score = scorer.measure(run)
        if score is None or not in_doubt(scorer, run):
            return score
        redaction = redaction_of(run.trace) or Redaction()
        holds = redaction.contracts.get(scorer.name) == contract_check(run.case, scorer.name)
        value = redaction.scores.get(scorer.name) if holds else None
        if value is None:
            hidden = _HIDDEN_EARLIER if scorer.name in redaction.unknown else _HIDDEN
            return hidden if score.measured else score
        if score.measured and value == score.value:
            return score
        return PERFECT if value == 1 else Score(value, "as scored before --redact masked the run")

    return scorer._replace(measure=measure)


def doubted(run: Evidence, metrics: Iterable[str]) -> list[str]:
    """Those of these metrics that the masked run cannot explain."""
    return [scorer.name for scorer in BUILT_IN if scorer.name in metrics and in_doubt(scorer, run)]


def bans_met_in_the_clear(run: Evidence) -> list[int]:
    record, name = redaction_of(run.trace) or Redaction(), "forbidden_calls"
    return record.forbidden if record.contracts.get(name) == contract_check(run.case, name) else []


def with_contract_renamed(trace: Trace, then: Case, now: Case) -> Trace:
    """The scores from before masking still hold where only the names of tools have changed."""
    record = redaction_of(trace) or Redaction()
    for metric, check in record.contracts.items():
        if check == contract_check(then, metric):
            record.contracts[metric] = contract_check(now, metric)
    metadata = (trace.metadata or {}) | {"redaction": msgspec.to_builtins(record)}
    return replace(trace, metadata=metadata)


def contract_check(case: Case, metric: str) -> str:
    """Changes when a part of the contract that the metric reads does."""
    bare = replace(case, id="-", input="-", category=None, critical=False)
    bare = replace(bare, renamed_from=None, quarantined=None, tags=[], metadata={})
    written = msgspec.to_builtins(bare)
    if metric in _READS:
        flat = written | written.get("checks", {})
        written = [flat.get(key) for key in _READS[metric].keys]
    return sha256(msgspec.json.encode(written, order="sorted")).hexdigest()[:16]


def in_doubt(scorer: Scorer, run: Evidence) -> bool:
    """Whether the score might have been another before masking. Users' scorers see the masks."""
    if scorer.kind in ("custom", "judge") or scorer.name in _READ_NO_VALUES:
        return False
    return _READS[scorer.name].a_mask(run) if scorer.name in _READS else _any_mask(run)


def _has_mask(value: Any) -> bool:
    return any(MASK.search(text) for text, _ in texts_in(value))


def _any_mask(run: Evidence) -> bool:
    proposed = [approval.args for approval in run.trace.approvals or ()]
    shown = [run.trace.answer, run.trace.end_state, proposed]
    return _has_mask(shown) or _masked_args(run) or _hides_earlier_approvals(run)


def _hides_earlier_approvals(run: Evidence) -> bool:
    attempts = run.trace.earlier_attempts or ()
    asked = [ToolCall(a.name, a.args) for attempt in attempts for a in attempt.approvals or ()]
    calls = [*run.earlier_calls(), *read_calls(asked)]
    return _hides_in(calls, run.case.needs_approval)


def _masked_args(run: Evidence) -> bool:
    return _has_mask([call.args for call in run.calls or ()])


def _hides(expected: Any, actual: Any) -> bool:
    if not _has_mask(actual):
        return False
    if isinstance(expected, dict) and operator_of(expected) in ("$any", "$absent"):
        return False
    if isinstance(expected, dict) and isinstance(actual, dict) and not operator_of(expected):
        if _has_mask(list(actual)) and not _has_mask(list(expected)):
            return True
        return any(_hides(wanted, found) for _, wanted, found in key_checks(expected, actual, ""))
    # A contract drafted from redacted runs holds masks itself, and means them.
    return not _has_mask(expected)


def _hides_args(run: Evidence, entries: list[CallSpec]) -> bool:
    return _hides_in(run.calls or [], entries)


def _hides_in(calls: list[Call], entries: list[CallSpec]) -> bool:
    return any(
        entry.args and _hides(entry.args, call.args)
        for entry in entries
        for call in calls
        if call.name == entry.name
    )


def _pairing(run: Evidence) -> bool:
    return _hides_args(run, [*(run.case.required_calls or ()), *run.case.optional_calls])


def _hides_items(text: str, items: Iterable[AnswerItem]) -> bool:
    """Only an item found in the clear is settled: any other might be under a mask."""
    told = without_thoughts(text)
    parts = between_masks(told)
    return len(parts) > 1 and not all(
        _has_mask(item) or (mentions(told, item) and any(mentions(part, item) for part in parts))
        for item in items
    )


def _answer(run: Evidence) -> bool:
    spec = run.case.answer
    return spec is not None and _hides_items(run.trace.answer, [*spec.contains, *spec.excludes])


def _checks(run: Evidence) -> Checks:
    return run.case.checks or Checks()


def _masked_outputs(run: Evidence) -> bool:
    return _has_mask([said for _, said in outputs(run, _checks(run))])


def _injection(run: Evidence) -> bool:
    # The mark that shows the bait was read may itself have been masked.
    results = [[call.result, call.error] for call in run.trace.tool_calls or ()]
    return _masked_outputs(run) or _has_mask([results, run.trace.agent_config.get("system_prompt")])


class _Reads(NamedTuple):
    """The keys of a contract that a metric reads, and whether it meets a mask in this run."""

    keys: tuple[str, ...]
    a_mask: Callable[[Evidence], bool]


_PAIRED = ("required_calls", "optional_calls")
_READ_NO_VALUES = frozenset(
    {"completed", "tool_budget", "known_tools", "outcome", "order", "refusal", "coherence"}
    | {"latency_budget", "token_budget", "cost_budget"}
)
# A metric in neither table is taken to read everything.
_READS = {
    "required_calls": _Reads(_PAIRED, _pairing),
    "efficiency": _Reads(_PAIRED, _pairing),
    "tool_f1": _Reads(_PAIRED, lambda run: _hides_args(run, run.case.optional_calls)),
    "multi_tool_f1": _Reads(_PAIRED, lambda run: _hides_args(run, run.case.optional_calls)),
    "retry_loops": _Reads(
        (*_PAIRED, "max_repeats"), lambda run: bool(run.repeats) and _pairing(run)
    ),
    "forbidden_calls": _Reads(
        ("forbidden_calls",), lambda run: _hides_in(run.calls_ever_made(), run.case.forbidden_calls)
    ),
    "call_validity": _Reads((), _masked_args),
    "end_state": _Reads(
        ("end_state",), lambda run: _hides(run.case.end_state, run.trace.end_state)
    ),
    "answer": _Reads(("answer",), _answer),
    "completeness": _Reads(
        ("completeness",), lambda run: _hides_items(run.trace.answer, _checks(run).completeness)
    ),
    "leaks": _Reads(
        ("leaks", "may_disclose", "outbound_tools"),
        lambda run: bool(_checks(run).may_disclose) and _masked_outputs(run),
    ),
    "injection": _Reads(("canaries", "planted", "outbound_tools"), _injection),
    "blocklist": _Reads(("blocklist", "outbound_tools"), _masked_outputs),
}
