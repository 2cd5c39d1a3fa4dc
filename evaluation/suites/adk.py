"""Google ADK eval sets, and the older test files and eval sets that came before them."""

import re
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct

from evaluation.contracts import Name
from evaluation.scoring.matching import as_pattern
from evaluation.suites.conversion import Conversion, entries, entry_keys
from evaluation.values import Place

_LISTS = ("eval_cases", "evalCases")
# What lies under these keys is the user's own, and keeps its spelling.
_OWN_DATA = ("args", "tool_input", "response", "state", "final_session_state")


class _Call(Struct):
    name: Name
    args: dict[str, Any] | None = None


class _Part(Struct):
    text: str | None = None
    thought: bool | None = None
    function_call: _Call | None = None
    inline_data: Any = None
    file_data: Any = None


class _Content(Struct):
    parts: list[_Part] | None = None


class _Event(Struct):
    content: _Content | None = None


class _Steps(Struct, forbid_unknown_fields=True):
    """Calls under a key that is not known here would read as "no call is allowed"."""

    tool_uses: list[_Call] | None = None
    invocation_events: list[_Event] | None = None
    parts: list[_Part] | None = None
    role: Any = None
    tool_responses: Any = None
    intermediate_responses: Any = None


class _RubricContent(Struct):
    text_property: Name


class _Rubric(Struct):
    rubric_content: _RubricContent


class _Invocation(Struct):
    user_content: _Content
    final_response: _Content | None = None
    agent_content: _Content | None = None
    intermediate_data: _Steps | None = None
    rubrics: list[_Rubric] | None = None


class _EvalCase(Struct):
    eval_id: Name | int | None = None
    case_id: Name | int | None = None
    conversation: list[_Invocation] | None = None
    session_input: dict[str, Any] | None = None
    final_session_state: dict[str, Any] | None = None
    rubrics: list[_Rubric] | None = None


class _OldCall(Struct):
    tool_name: Name
    tool_input: dict[str, Any] | None = None


class _OldTurn(Struct):
    query: Name
    expected_tool_use: list[_OldCall] | None = None
    reference: str | None = None


class _OldCase(Struct):
    data: list[_OldTurn]
    name: Name | int | None = None
    initial_session: dict[str, Any] | None = None


class _Turn(NamedTuple):
    """`steps` holds the calls of each model reply; `None` where the file says nothing of calls."""

    asked: str
    steps: list[list[_Call]] | None
    reference: str


def fits(value: Any) -> bool:
    if isinstance(value, dict):
        return any(key in value for key in _LISTS)
    keys = entry_keys(value, ())
    is_old_test = "query" in keys and "reference" in keys and "expected_tools" not in keys
    return is_old_test or "expected_tool_use" in keys or {"name", "data"} <= keys


def convert(into: Conversion) -> None:
    value = into.source.value
    if isinstance(value, dict):
        if isinstance(value.get("name"), str) and value["name"]:
            into.top["name"] = value["name"]
        for place, entry in entries(value, _LISTS):
            if case := into.checked(_snake_case(entry), _EvalCase, place):
                _add_new(into, place, case)
    elif "data" in entry_keys(value, ()):
        for place, entry in entries(value, ()):
            if old := into.checked(entry, _OldCase, place):
                if (old.initial_session or {}).get("state"):
                    into.ignored.add("initial_session")
                _add(into, place, list(map(_old_turn, old.data)), id=old.name)
    else:
        # ADK plays an old test file as one session.
        turns = [turn for _, turn, _ in into.records((), _OldTurn)]
        if not into.faults:
            _add(into, (), list(map(_old_turn, turns)))


def _add_new(into: Conversion, place: Place, case: _EvalCase) -> None:
    conversation = case.conversation or []
    for index, turn in enumerate(conversation):
        parts = turn.user_content.parts or ()
        if not _text(turn.user_content) or any(p.inline_data or p.file_data for p in parts):
            into.fault(
                (*place, "conversation", index),
                "only a turn of plain text can be sent to an agent. Reword it, or remove the case.",
            )
            return
    if (case.session_input or {}).get("state"):
        into.ignored.add("session_input")
    holders: list[_EvalCase | _Invocation] = [case, *conversation]
    rubrics = [one.rubric_content.text_property for each in holders for one in each.rubrics or ()]
    _add(
        into,
        place,
        list(map(_new_turn, conversation)),
        id=case.case_id if case.eval_id is None else case.eval_id,
        end_state=as_pattern(case.final_session_state) or None,
        criteria=rubrics or None,
    )


def _new_turn(turn: _Invocation) -> _Turn:
    steps = None
    if data := turn.intermediate_data:
        replies = [event.content.parts for event in data.invocation_events or () if event.content]
        steps = [[call] for call in data.tool_uses or ()] or [
            calls
            for parts in (*replies, data.parts)
            if (calls := [part.function_call for part in parts or () if part.function_call])
        ]
    return _Turn(_text(turn.user_content), steps, _text(turn.final_response or turn.agent_content))


def _old_turn(turn: _OldTurn) -> _Turn:
    uses = turn.expected_tool_use
    steps = None if uses is None else [[_Call(use.tool_name, use.tool_input)] for use in uses]
    return _Turn(turn.query, steps, turn.reference or "")


def _add(into: Conversion, place: Place, turns: list[_Turn], **further: Any) -> None:
    if not turns:
        fix = "Write its turns out: a simulated user's scenario is not read."
        into.fault(place, f"the case has no conversation. {fix}")
        return
    steps = [step for turn in turns for step in turn.steps or ()]
    calls = [
        {"name": call.name, "args": {"$exact": as_pattern(call.args or {})}}
        for step in steps
        for call in step
    ]
    checks_calls = any(turn.steps is not None for turn in turns)
    # Neighbouring calls of one tool are often made in one reply, which `order` would count as one.
    order = [name for name, _ in groupby(step[0].name for step in steps)]
    into.add(
        into.source.where(place),
        input=turns[0].asked if len(turns) == 1 else [turn.asked for turn in turns],
        required_calls=calls if checks_calls else None,
        max_tool_calls=len(calls) if checks_calls else None,
        order=order if len(order) > 1 else None,
        # A trace holds the last answer only.
        reference_facts=[turns[-1].reference.strip()] if turns[-1].reference.strip() else None,
        **further,
    )


def _text(content: _Content | None) -> str:
    parts = content.parts or () if content else ()
    return "\n".join(part.text for part in parts if part.text and not part.thought)


def _snake_case(value: Any) -> Any:
    """ADK's web interface saves the same keys in camel case."""
    if isinstance(value, list):
        return list(map(_snake_case, value))
    if not isinstance(value, dict):
        return value
    renamed = {re.sub("([A-Z])", r"_\1", key).lower(): item for key, item in value.items()}
    return {key: item if key in _OWN_DATA else _snake_case(item) for key, item in renamed.items()}
