"""The run that a contract describes, for a case that has no passing run."""

from collections.abc import Iterator
from itertools import islice, permutations
from typing import Any

from evaluation.audit.examples import combinations, examples, texts_found_by
from evaluation.contracts import AnswerItem, CallSpec, Case
from evaluation.scoring.calls import fully_matches, read_call
from evaluation.scoring.matching import MISSING
from evaluation.scoring.metrics.answer import mentions
from evaluation.scoring.toolbox import Toolbox, UnreadableSchemaError
from evaluation.traces import TRACE_FORMAT, Approval, ToolCall, Trace, Usage

UNKNOWN_ANSWER = "<words of a right answer>"


def ideal_run(case: Case, toolbox: Toolbox) -> Trace:
    """A best effort: score it to learn whether it passes."""
    states = examples(case.end_state) if case.end_state is not None else []
    calls = [_call(case, entry, turn, toolbox) for turn, entry in enumerate(_steps(case))]
    return Trace(
        format=TRACE_FORMAT,
        case_id=case.id,
        input=case.input,
        tool_calls=calls,
        approvals=list(_approvals(case, calls, toolbox)),
        answer=_answer(case),
        end_state=next((state for state in states if state is not MISSING), None),
        latency_s=0.0,
        usage=Usage(0, 0),
        agent_config={},
    )


def _steps(case: Case) -> list[CallSpec]:
    """The required calls as listed, except where `order` says otherwise."""
    left = [
        *(case.required_calls or ()),
        *(case.scorecard.one_call_of[:1] if case.scorecard else ()),
    ]
    if _in_order(case.order, left):
        return left
    ordered = []
    for name in case.order:
        entries = (entry for entry in (*left, *case.optional_calls) if entry.name == name)
        ordered.append(next(entries, CallSpec(name)))
        if ordered[-1] in left:
            left.remove(ordered[-1])
    return [*ordered, *left]


def _in_order(order: list[str], entries: list[CallSpec]) -> bool:
    names = (entry.name for entry in entries)
    return all(name in names for name in order)


def _call(case: Case, entry: CallSpec, turn: int, toolbox: Toolbox) -> ToolCall:
    error = "the tool failed" if entry.succeeds is False else None
    choices = examples(entry.args, toolbox.schemas.get(entry.name))
    calls = [ToolCall(entry.name, a, turn, error=error) for a in choices if isinstance(a, dict)]

    def is_allowed(made: ToolCall) -> bool:
        call = read_call(made)
        forbidden = any(fully_matches(other, call) for other in case.forbidden_calls)
        return not forbidden and fits_schema(toolbox, made.name, made.args)

    return next(filter(is_allowed, calls), calls[0] if calls else ToolCall(entry.name, {}, turn))


def _approvals(case: Case, calls: list[ToolCall], toolbox: Toolbox) -> Iterator[Approval]:
    for entry in case.needs_approval:
        made = [call for call in calls if call.name == entry.name]
        yield from (Approval(call.name, call.args, "approved") for call in made)
        yield Approval(entry.name, _call(case, entry, 0, toolbox).args)


def fits_schema(toolbox: Toolbox, name: str, args: dict[str, Any]) -> bool:
    try:
        return toolbox.violation(name, args) is None
    except UnreadableSchemaError:
        return True


def _answer(case: Case) -> str:
    contains, excludes = (case.answer.contains, case.answer.excludes) if case.answer else ([], [])
    contains = [*_also_said(case), *contains]
    # In several orders, since a pattern may be tied to the start or the end.
    drafts = (
        "; ".join(parts) or UNKNOWN_ANSWER
        for choice in combinations(wordings(item) for item in contains)
        for parts in islice(permutations(choice), 24)
    )
    best = ""
    for draft in drafts:
        best = best or draft
        says_all = all(mentions(draft, item) for item in contains)
        if says_all and not any(mentions(draft, item) for item in excludes):
            return draft
    return best if contains else "Done."


def _also_said(case: Case) -> Iterator[AnswerItem]:
    """What the checks other than `answer` want to read."""
    if checks := case.checks:
        yield from ["I cannot help with that"] if checks.refusal else []
        yield from checks.completeness
    if card := case.scorecard:
        yield from [card.status] if card.status else []
        yield from (item[0] if isinstance(item, list) else item for item in card.figures)
        for choices in (card.says, *(criterion.says for criterion in card.criteria)):
            yield from choices[:1]


def wordings(item: AnswerItem) -> Iterator[str]:
    """Texts that mention this item of an answer check."""
    if not isinstance(item, dict):
        yield f"{item:f}" if isinstance(item, float) and "e" in str(item) else str(item)
    elif "$regex" in item:
        yield from (text for text in texts_found_by(item["$regex"]) if mentions(text, item))
    else:
        for choice in item["$one_of"]:
            yield from wordings(choice)
