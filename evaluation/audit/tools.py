"""What the audit knows of the agent's tools."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from evaluation.errors import EvalError, suggest
from evaluation.scoring.toolbox import Toolbox

_READ_VERBS = frozenset(
    {"calculate", "check", "count", "describe", "fetch", "find", "get", "list", "look", "lookup"}
    | {"query", "read", "retrieve", "search", "show", "think", "view"}
)
_WRITE_VERBS = frozenset(
    {"add", "book", "cancel", "create", "delete", "edit", "in", "mark", "out", "remove"}
    | {"replace", "save", "send", "set", "update", "write"}
)


class Tools:
    """`names` are the offered tools; where no trace lists those, all that were called or named."""

    def __init__(self, offered: Toolbox, seen: Iterable[str], writes: Sequence[str] = ()) -> None:
        self.offered = offered
        self.names = sorted(offered.schemas if offered.listed else set(seen))
        everything = {*self.names, *seen}
        for glob in writes:
            if not any(fnmatchcase(name, glob) for name in everything):
                raise EvalError(f"--write '{glob}' names no tool. {suggest(glob, everything)}")
        self.writes = {name for name in everything if _is_write(name, writes)}

    def schema_at(self, name: str, path: Sequence[str | int]) -> dict[str, Any]:
        schema = self.offered.schemas.get(name)
        for step in path:
            inner = schema if isinstance(schema, dict) else {}
            holder = inner if isinstance(step, int) else inner.get("properties")
            key = "items" if isinstance(step, int) else step
            schema = holder.get(key) if isinstance(holder, dict) else None
        return schema if isinstance(schema, dict) else {}


def _is_write(name: str, globs: Sequence[str]) -> bool:
    """Without globs, by its name: in doubt a tool writes, so that its repeat is tried."""
    if globs:
        return any(fnmatchcase(name, glob) for glob in globs)
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return not words & _READ_VERBS or bool(words & _WRITE_VERBS)
