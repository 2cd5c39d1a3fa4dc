"""Turns whatever an agent hands back into JSON values, so that no run is lost in writing."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any

import msgspec

MAX_DEPTH = 100
# Python refuses to print an integer of more than 4,300 digits.
_MAX_INTEGER_BITS = 14_000


def plain(value: Any, _within: tuple[int, ...] = (), depth: int = MAX_DEPTH) -> Any:
    """A copy made of JSON values alone. What JSON cannot hold becomes text that shows it."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Enum):
        return plain(value.value, _within, depth)
    if isinstance(value, str):
        return plain_text(value)
    if isinstance(value, int):
        return int(value) if value.bit_length() <= _MAX_INTEGER_BITS else hex(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if id(value) in _within or len(_within) >= depth:
        return f"<{type(value).__name__} nested too deeply>"
    within = (*_within, id(value))
    try:
        if isinstance(value, Mapping):
            return {plain_text(str(key)): plain(item, within, depth) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item, within, depth) for item in value]
        return plain(_simpler(value), within, depth)
    except Exception:  # A foreign object's own methods may raise anything.
        return f"<unreadable {type(value).__name__}>"


def is_too_deep(value: Any, depth: int) -> bool:
    """Whether `plain` would have to cut this JSON value short."""
    level = [value]
    for _ in range(depth):
        holders = (item for item in level if isinstance(item, dict | list))
        level = [
            part for item in holders for part in (item.values() if isinstance(item, dict) else item)
        ]
    return any(isinstance(item, dict | list) for item in level)


def plain_text(text: str) -> str:
    """Lone surrogates, which UTF-8 cannot hold, become visible escapes."""
    return text.encode("utf-8", "backslashreplace").decode()


def _simpler(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode("utf-8", "backslashreplace")
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value) if Decimal(str(float(value))) == value else str(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    for method in ("model_dump", "tolist"):  # pydantic, NumPy
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)
