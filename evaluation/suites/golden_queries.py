"""Golden queries: `query, expected_tools, expected_elements, rejected_elements`."""

import re
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from evaluation.contracts import Name
from evaluation.suites.conversion import Conversion, entry_keys

_LISTS = ("queries", "golden_queries", "cases")
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


class _Query(Struct):
    query: Name
    expected_tools: list[Name] | UnsetType | None = UNSET
    expected_elements: list[Name | int | float] | None = None
    rejected_elements: list[Name | int | float] | None = None
    id: Name | int | None = None
    category: str | None = None


def fits(value: Any) -> bool:
    return bool({"query", "expected_tools"} & entry_keys(value, _LISTS))


def convert(into: Conversion) -> None:
    for where, query, unknown in into.records(_LISTS, _Query):
        tools = None if query.expected_tools is UNSET else query.expected_tools or []
        contains = list(map(_by_value, query.expected_elements or ()))
        excludes = query.rejected_elements or []
        into.add(
            where,
            id=query.id,
            input=query.query,
            category=query.category,
            required_calls=tools,
            # The format names tools, not calls: a second search is no fault.
            optional_calls=list(dict.fromkeys(tools)) if tools else None,
            max_tool_calls=0 if tools == [] else None,
            answer={"contains": contains, "excludes": excludes} if contains or excludes else None,
            criteria=unknown,
        )


def _by_value(element: str | float) -> str | float:
    """So that "1141239" is found in 1,141,239, and "300" is not found in 3000."""
    return (
        int(element) if isinstance(element, str) and _WHOLE_NUMBER.fullmatch(element) else element
    )
