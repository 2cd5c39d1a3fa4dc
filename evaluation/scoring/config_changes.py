"""What differs between two descriptions of an agent."""

from collections.abc import Iterator
from typing import Any

from evaluation.gate.records import ConfigChange
from evaluation.wording import listed


def config_changes(before: dict[str, Any], after: dict[str, Any]) -> list[ConfigChange]:
    """Each differing value, under a dotted key; tools go by name."""
    return list(_changes("", before, after))


def staleness(stored: list[Any], now: dict[str, str]) -> str | None:
    """Why traces with these `watched` hashes no longer show the agent in the watched files."""
    if not all(isinstance(hashes, dict) for hashes in stored):
        return "they hold no hashes of the watched files"
    changed = {name for then in stored for name in then | now if then.get(name) != now.get(name)}
    return f"{listed(sorted(changed))} changed since they were captured" if changed else None


def _changes(key: str, before: Any, after: Any) -> Iterator[ConfigChange]:
    if before == after:
        return
    old, new = _by_name(before), _by_name(after)
    if old is None or new is None or old == new:
        yield ConfigChange(key, before, after)
        return
    for name in old | new:
        yield from _changes(f"{key}.{name}" if key else name, old.get(name), new.get(name))


def _by_name(value: Any) -> dict[str, Any] | None:
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        return {str(item["name"]): item for item in value}
    return value if isinstance(value, dict) else None
