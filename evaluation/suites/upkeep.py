"""The keys that a team keeps a suite in order with: ids, renames, quarantine and tags."""

from collections.abc import Iterator
from typing import Any

from evaluation.files.document import Document, Fault
from evaluation.files.shape import truth_of
from evaluation.suites.names import names_in
from evaluation.values import Place, is_number


def as_id(value: Any) -> Any:
    return str(value) if type(value) is int else value


def with_plain_upkeep(case: dict[str, Any]) -> dict[str, Any]:
    """Ids and tags as text, and `quarantined: no` as no quarantine rather than as its reason."""
    case = case | {key: as_id(case[key]) for key in ("id", "renamed_from") if key in case}
    if "quarantined" in case and truth_of(case["quarantined"]) is False:
        case["quarantined"] = None
    if case.get("tags") is not None:
        case["tags"] = _tags(case["tags"])
    return case


def _tags(typed: Any) -> Any:
    items = typed if isinstance(typed, list) else [typed]
    if not all(isinstance(item, str) or is_number(item) for item in items):
        return typed
    return list(dict.fromkeys(tag for item in items for tag in names_in(str(item))))


def lacks_a_reason(case: dict[str, Any]) -> bool:
    reason = case.get("quarantined")
    if reason is None:
        return False
    return truth_of(reason) is True or str(reason).strip().lower() in ("", "x")


def quarantine_faults(case: Any, defaults: dict[str, Any], place: Place) -> Iterator[Fault]:
    whole = defaults | case if isinstance(case, dict) else {}
    if whole.get("critical") is True and whole.get("quarantined"):
        shared = [key for key in ("critical", "quarantined") if key not in case]
        origin = f" ('{shared[0]}' comes from 'defaults')" if shared else ""
        fix = "Set one of the two to false here."
        yield (*place, "quarantined"), f"a critical case cannot be quarantined{origin}. {fix}"


def id_faults(document: Document, cases: list[Any], retired: Any) -> Iterator[Fault]:
    ids: dict[str, int] = {}
    for index, case_id in _texts_under("id", cases):
        first = ids.setdefault(case_id, index)
        if first != index:
            earlier = document.where(("cases", first))
            fix = "Remove one of the cases, or give each its own id."
            yield ("cases", index, "id"), f"duplicate id '{case_id}' (see {earlier}). {fix}"
        elif isinstance(retired, list) and case_id in retired:
            yield ("cases", index, "id"), f"'{case_id}' is also listed as retired. Remove one."
    heirs: dict[str, int] = {}
    for index, old in _texts_under("renamed_from", cases):
        place = ("cases", index, "renamed_from")
        if old in ids:
            holder = document.where(("cases", ids[old]))
            fix = "Name the id that this case had before, or remove the key."
            yield place, f"the suite still has a case '{old}' (see {holder}). {fix}"
        elif (first := heirs.setdefault(old, index)) != index:
            earlier = document.where(("cases", first))
            yield place, f"another case is renamed from '{old}' too (see {earlier}). Keep one."


def _texts_under(key: str, cases: list[Any]) -> Iterator[tuple[int, str]]:
    for index, case in enumerate(cases):
        if isinstance(case, dict) and isinstance(case.get(key), str):
            yield index, case[key]
