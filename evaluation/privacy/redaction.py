"""Masks a whole run, and records what scoring it will need to know."""

import msgspec
from msgspec.structs import replace

from evaluation.contracts import Case
from evaluation.privacy.masks import Redaction, redaction_of
from evaluation.privacy.redactor import Redactor
from evaluation.privacy.search import Supplied
from evaluation.scorers import BUILT_IN, Evidence
from evaluation.scorers.gaps import heeding_gaps
from evaluation.scorers.masked import contract_check, in_doubt
from evaluation.traces import Attempt, Trace, input_check


def redacted(trace: Trace, case: Case | None) -> Trace:
    redactor = Redactor()
    # First and alone, so that every run of one agent gets the same masks here.
    config = redactor.redact(trace.agent_config)
    calls = [[call.args, call.result, call.error] for call in trace.tool_calls or ()]
    metadata = {key: value for key, value in (trace.metadata or {}).items() if key != "redaction"}
    proposed = [approval.args for approval in trace.approvals or ()]
    texts = [trace.input, calls, proposed, trace.answer, trace.error, trace.end_state, metadata]
    asked, calls, proposed, answer, error, state, metadata, attempts = redactor.redact(
        [*texts, trace.earlier_attempts]
    )
    masked_calls = [
        replace(call, args=args, result=result, error=failure)
        for call, (args, result, failure) in zip(trace.tool_calls or (), calls, strict=True)
    ]
    masked = replace(
        trace,
        input=asked,
        tool_calls=None if trace.tool_calls is None else masked_calls,
        approvals=trace.approvals
        and [replace(one, args=args) for one, args in zip(trace.approvals, proposed, strict=True)],
        answer=answer,
        error=error,
        end_state=state,
        earlier_attempts=msgspec.convert(attempts, list[Attempt] | None),
        baseline_terms=None,  # A masked copy is a run of its own, and no longer that baseline.
        agent_config=config,
    )
    # The scores and checks of an earlier redaction were taken from the clear run.
    record = redaction_of(trace) or _first_record(case or Case("-", "-"), trace, masked)
    supplied = Supplied(trace.input or (case.input if case else []))
    record.not_supplied += [name for name, found in redactor.hidden() if found not in supplied]
    return replace(masked, metadata=metadata | {"redaction": msgspec.to_builtins(record)})


def _first_record(case: Case, clear: Trace, masked: Trace) -> Redaction:
    record = Redaction()
    if clear.input and clear.input != masked.input:
        record.input_check = input_check(clear.input)
    before, after = Evidence(case, clear), Evidence(case, masked)
    for scorer in heeding_gaps(before, list(BUILT_IN)):
        score = scorer.measure(before)
        if score and score.measured and in_doubt(scorer, after):
            record.scores[scorer.name] = score.value
            record.contracts[scorer.name] = contract_check(case, scorer.name)
    return record
