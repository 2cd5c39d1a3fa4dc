"""Small helpers for the sentences in reasons, problems and reports."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from msgspec import json

_encode = json.Encoder(enc_hook=repr).encode


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Collection[str], limit: int = 5) -> str:
    shown = ", ".join(islice(names, limit))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(value: Any, limit: int = 60) -> str:
    """A value as JSON, so that `"5"` and `5` read differently."""
    try:
        return clipped(json.format(_encode(value), indent=0).decode(), limit)
    except (TypeError, ValueError, RecursionError):
        return clipped(ascii(value), limit)
