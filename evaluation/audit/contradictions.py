"""Contracts at odds with themselves, or with the agent's tools. Only certain faults are named."""

from collections.abc import Iterator
from typing import Any

from evaluation.contracts import AnswerItem, CallSpec, Case, tools_named
from evaluation.errors import suggest
from evaluation.scoring.calls import signature
from evaluation.scoring.matching import MISSING, matches, operator_of
from evaluation.scoring.metrics.answer import mentions
from evaluation.scoring.toolbox import Toolbox
from evaluation.wording import counted, quoted


def contradictions(case: Case, offered: Toolbox) -> Iterator[str]:
    required = case.required_calls or []
    for role, entries in (("required", required), ("optional", case.optional_calls)):
        for entry in entries:
            # A narrow ban beside a broad allowance is an exception, not a contradiction.
            if _is_forbidden(case, entry):
                yield f"{signature(entry.name, entry.args)} is both {role} and forbidden"
    names = [entry.name for entry in required]
    needed = sum(max(names.count(name), case.order.count(name)) for name in {*names, *case.order})
    if case.max_tool_calls is not None and case.max_tool_calls < needed:
        yield f"max_tool_calls is {case.max_tool_calls}, below the {counted(needed, 'call')} needed"
    yield from _order_faults(case, names)
    yield from _answer_faults(case)
    if offered.listed:
        for name in sorted(tools_named(case) - offered.schemas.keys()):
            hint = suggest(name, offered.schemas) if offered.schemas else ""
            yield f"the agent was offered no tool named {name}. {hint}".strip()


def _order_faults(case: Case, required: list[str]) -> Iterator[str]:
    optional = {entry.name for entry in case.optional_calls}
    for name in dict.fromkeys(case.order):
        beyond_required = case.order.count(name) > required.count(name)
        if name not in required and _is_forbidden(case, CallSpec(name)):
            yield f"order needs {name}, which is forbidden"
        elif case.required_calls is not None and beyond_required and name not in optional:
            yield f"order needs a call of {name} that is neither required nor optional"


def _answer_faults(case: Case) -> Iterator[str]:
    if case.answer:
        for wanted in case.answer.contains:
            for banned in case.answer.excludes:
                if _says(wanted, banned):
                    yield f"the answer must contain {quoted(wanted)} but not {quoted(banned)}"


def _says(wanted: AnswerItem, banned: AnswerItem) -> bool:
    if wanted == banned:
        return True
    if isinstance(wanted, dict):
        return "$one_of" in wanted and all(_says(one, banned) for one in wanted["$one_of"])
    return isinstance(wanted, str) and isinstance(banned, str) and mentions(wanted, banned)


def _is_forbidden(case: Case, entry: CallSpec) -> bool:
    return any(
        ban.name == entry.name
        and ban.succeeds in (None, entry.succeeds)
        and (not ban.args or _implies(entry.args, ban.args))
        for ban in case.forbidden_calls
    )


def _implies(narrow: Any, wide: Any) -> bool:
    """Whether all that matches `narrow` surely matches `wide`."""
    if not isinstance(narrow, dict | list):
        return matches(wide, narrow)
    inner, outer = (operator_of(p) if isinstance(p, dict) else None for p in (narrow, wide))
    if inner and isinstance(narrow, dict):
        if quoted(narrow, 10**6) == quoted(wide, 10**6):
            return True
        if inner in ("$one_of", "$exact"):
            choices = narrow[inner] if inner == "$one_of" else [narrow[inner]]
            return all(_implies(choice, wide) for choice in choices)
    if outer == "$any":
        return not matches(narrow, MISSING)
    if outer == "$one_of":
        return any(_implies(narrow, choice) for choice in wide[outer])
    if inner or outer or type(narrow) is not type(wide):
        return False
    if isinstance(narrow, list):
        return len(narrow) == len(wide) and all(map(_implies, narrow, wide))
    return all(key in narrow and _implies(narrow[key], value) for key, value in wide.items())
