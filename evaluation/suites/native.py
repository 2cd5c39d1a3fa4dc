"""The native suite form: checks it strictly, and builds the contracts."""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from evaluation.contracts import Case, Suite
from evaluation.errors import suggest
from evaluation.files.document import Document, Fault
from evaluation.files.shape import shape_faults
from evaluation.matching import Place, pattern_faults
from evaluation.scorers.answer import item_faults
from evaluation.selection import unknown_metrics
from evaluation.suites.ids import with_ids

CALL_LISTS = ("required_calls", "optional_calls", "forbidden_calls", "needs_approval")
STAND_IN = {"id": "defaults", "input": "defaults"}
_SCORECARD_THRESHOLDS = {
    "tool_selection": 1.0,
    "parameter_accuracy": 0.9,
    "response_accuracy": 0.7,
    "criteria": 0.7,
    "comprehensive": 0.7,
}
_ITEM_LISTS = (
    ("answer", "contains"),
    ("answer", "excludes"),
    ("checks", "blocklist"),
    ("checks", "completeness"),
)


def build_suite(document: Document, name: str, metrics: Collection[str] | None = None) -> Suite:
    """Every fault is listed at once. With `metrics`, thresholds and floors must name those."""
    if not isinstance(document.value, dict):
        document.refuse([((), "the suite has no cases. Write 'cases:', then a list of them.")])
    top = {"name": name, **document.value}
    top.pop("$schema", None)
    defaults, cases = top.pop("defaults", None) or {}, top.pop("cases", None)
    if isinstance(top.get("retired"), list):
        top["retired"] = [_as_id(case_id) for case_id in top["retired"]]

    faults = list(_suite_faults(top, metrics))
    faults += _defaults_faults(defaults)
    if not isinstance(cases, list) or not cases:
        if not document.faults:
            faults.append((("cases",), "the suite has no cases. List at least one under 'cases'."))
        cases = []
    cases = [_spelled_out(case) for case in cases]
    # Where others have one, a missing id is a slip, and a made-up one would hide it.
    if all(isinstance(case, dict) and "id" not in case for case in cases):
        cases = with_ids(cases)
    for index, case in enumerate(cases):
        faults += _case_faults(case, ("cases", index))
    faults += _id_faults(document, cases, top.get("retired"))
    document.refuse(faults)
    shared = _spelled_out(defaults)
    cases = [_over(shared, case) for case in cases]
    if any(case.get("scorecard") is not None for case in cases):
        top["thresholds"] = _SCORECARD_THRESHOLDS | top.get("thresholds", {})
    return msgspec.convert({**top, "cases": cases}, Suite)


def native_form(suite: Suite) -> dict[str, Any]:
    """The suite as plain data that `build_suite` reads back unchanged."""
    form: dict[str, Any] = msgspec.to_builtins(suite)
    cases = form.pop("cases")
    return {"name": suite.name, **form, "cases": cases}


def native_yaml(suite: Suite) -> str:
    from evaluation.files.yaml_document import dump_yaml

    return dump_yaml(native_form(suite))


def _over(defaults: dict[str, Any], case: dict[str, Any]) -> dict[str, Any]:
    """`checks` merge key by key, or asking for one more would drop the suite's own unnoticed."""
    if defaults.get("checks") and case.get("checks") is not None:
        case = case | {"checks": defaults["checks"] | case["checks"]}
    return defaults | case


def _as_id(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _spelled_out(case: Any) -> Any:
    """Expand the short forms: a bare tool name, and an id typed as a number."""
    if not isinstance(case, dict):
        return case
    case = dict(case)
    if "id" in case:
        case["id"] = _as_id(case["id"])
    for key in CALL_LISTS:
        if isinstance(case.get(key), list):
            case[key] = [{"name": call} if isinstance(call, str) else call for call in case[key]]
    return case


def _suite_faults(top: dict[str, Any], metrics: Collection[str] | None) -> Iterator[Fault]:
    faults = list(shape_faults({**top, "cases": []}, Suite))
    for place, fault in faults:
        if len(place) == 1 and place[0] not in Suite.__struct_fields__:
            hint = suggest(str(place[0]), [*Suite.__struct_fields__, "defaults"])
            yield place, f"unknown key '{place[0]}'. {hint}"
        else:
            yield place, fault
    if not faults and metrics is not None:
        yield from unknown_metrics(msgspec.convert({**top, "cases": []}, Suite), metrics)


def _defaults_faults(defaults: Any) -> Iterator[Fault]:
    if not isinstance(defaults, dict):
        yield ("defaults",), "expected a mapping. Write, say, {max_tool_calls: 4}."
        return
    for key in sorted(STAND_IN.keys() & defaults.keys()):
        yield ("defaults", key), f"each case needs its own '{key}'. Move it there."
    yield from _case_faults(_spelled_out(defaults) | STAND_IN, ("defaults",))


def _case_faults(case: Any, place: Place) -> Iterator[Fault]:
    yield from shape_faults(case, Case, place)
    if not isinstance(case, dict):
        return
    for key in CALL_LISTS:
        for index, call in enumerate(_items(case, key)):
            if isinstance(call, dict):
                yield from pattern_faults(call.get("args"), (*place, key, index, "args"))
    yield from pattern_faults(case.get("end_state"), (*place, "end_state"))
    for part, key in _ITEM_LISTS:
        for index, item in enumerate(_items(case.get(part), key)):
            if isinstance(item, dict | float):
                yield from item_faults(item, (*place, part, key, index))
    yield from _scorecard_faults(case.get("scorecard"), (*place, "scorecard"))


def _scorecard_faults(card: Any, place: Place) -> Iterator[Fault]:
    for index, call in enumerate(_items(card, "one_call_of")):
        if isinstance(call, dict):
            yield from pattern_faults(call.get("args"), (*place, "one_call_of", index, "args"))
    for index, rule in enumerate(_items(card, "criteria")):
        if isinstance(rule, dict) and not any(map(rule.get, ("score", "says", "never_says"))):
            fix = "Add 'score', 'says' or 'never_says', or move it to the case's own 'criteria'."
            yield (*place, "criteria", index), f"no rule checks this criterion. {fix}"


def _items(holder: Any, key: str) -> list[Any]:
    items = holder.get(key) if isinstance(holder, dict) else None
    return items if isinstance(items, list) else []


def _id_faults(document: Document, cases: list[Any], retired: Any) -> Iterator[Fault]:
    first_use: dict[str, int] = {}
    for index, case in enumerate(cases):
        case_id = case.get("id") if isinstance(case, dict) else None
        if not isinstance(case_id, str):
            continue
        first = first_use.setdefault(case_id, index)
        if first != index:
            earlier = document.where(("cases", first))
            fix = "Remove one of the cases, or give each its own id."
            yield ("cases", index, "id"), f"duplicate id '{case_id}' (see {earlier}). {fix}"
        elif isinstance(retired, list) and case_id in retired:
            yield ("cases", index, "id"), f"'{case_id}' is also listed as retired. Remove one."
