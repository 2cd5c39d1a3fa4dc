"""MCP task lists: `id, task, expected_tool, expected_args_contain`."""

from typing import Any

from msgspec import Struct

from evaluation.contracts import Name
from evaluation.scoring.matching import as_pattern
from evaluation.suites.conversion import Conversion, entry_keys

_LISTS = ("tasks", "cases", "tests")


class _Task(Struct):
    task: Name
    expected_tool: Name | None
    expected_args_contain: dict[str, Any] | None = None
    id: Name | int | None = None
    category: str | None = None


def fits(value: Any) -> bool:
    return bool({"task", "expected_args_contain"} & entry_keys(value, _LISTS))


def convert(into: Conversion) -> None:
    for where, task, unknown in into.records(_LISTS, _Task):
        args = _subset(as_pattern(task.expected_args_contain or {}))
        calls = [{"name": task.expected_tool, "args": args}] if task.expected_tool else []
        into.add(
            where,
            id=task.id,
            input=task.task,
            category=task.category,
            required_calls=calls,
            max_tool_calls=None if calls else 0,
            criteria=unknown,
        )


def _subset(value: Any) -> Any:
    """Objects already match as subsets; lists must too, in any order."""
    if isinstance(value, dict):
        return {key: _subset(item) for key, item in value.items()}
    return {"$includes": list(map(_subset, value))} if isinstance(value, list) else value
