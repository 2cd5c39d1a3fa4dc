"""Looks through JSON values, and remembers what only its surroundings gave away."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from evaluation.privacy.detectors import Finding, find, without_overlaps
from evaluation.values import is_number, load_json, plain

_SHORTEST_NUMBER = 1000


def embedded_json(text: str) -> Any:
    """Arguments and results are often JSON in a string, where escapes would hide a value."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        value = load_json(text, unique_keys=True)
        # What a copy would not keep whole, such as deep nesting, is searched as text.
        return value if plain(value) == value else None
    except ValueError:
        return None


def texts_in(value: Any, *, every_number: bool = False) -> Iterator[tuple[str, str | None]]:
    """Each string, key and long integer, with the key that holds it."""
    stack: list[tuple[Any, str | None]] = [(value, None)]
    while stack:
        value, key = stack.pop()
        if isinstance(value, dict):
            for name, item in reversed(value.items()):
                stack += [(item, str(name)), (str(name), None)]
        elif isinstance(value, list):
            stack += [(item, key) for item in reversed(value)]
        elif isinstance(value, str):
            inner = embedded_json(value)
            if inner:
                stack.append((inner, key))
            else:
                yield value, key
        elif is_long_integer(value) or (every_number and is_number(value)):
            yield str(value), key


def is_long_integer(value: Any) -> bool:
    return type(value) is int and _SHORTEST_NUMBER <= value < 10**40


class Supplied:
    """What the customer said. It holds a number however either of them spaced it."""

    def __init__(self, said: str | list[str]) -> None:
        self._text = said if isinstance(said, str) else "\n".join(said)
        self._joined = re.sub(r"[ .()-]", "", self._text).upper()

    def __contains__(self, found: Finding) -> bool:
        kind, value = found.value
        if kind not in ("email", "ip", "secret"):
            return value in self._joined
        # Whole: `ann@example.com` is not supplied by `joann@example.com`.
        whole = rf"(?<![A-Za-z0-9])(?<![A-Za-z0-9][._+-]){re.escape(value)}(?!\.?[A-Za-z0-9])"
        return bool(re.search(whole, self._text if kind == "secret" else self._text.casefold()))


class Search:
    """A password under the key `password` is still one when the answer repeats it bare."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str | None], list[Finding]] = {}
        self._cued: dict[str, str] = {}
        self._repeats: Callable[[str], Iterator[re.Match[str]]] = lambda _text: iter(())

    def learn(self, value: Any) -> None:
        for text, key in texts_in(value):
            for finding in self._detected(text, key):
                if not self._detected(finding.text, None):
                    self._cued[finding.text] = finding.kind
        if self._cued:
            choices = "|".join(map(re.escape, sorted(self._cued, key=len, reverse=True)))
            self._repeats = re.compile(rf"(?<!\w)(?:{choices})(?!\w)").finditer

    def find(self, text: str, key: str | None = None) -> list[Finding]:
        again = [Finding(*m.span(), self._cued[m[0]], m[0]) for m in self._repeats(text)]
        return without_overlaps(self._detected(text, key) + again)

    def _detected(self, text: str, key: str | None) -> list[Finding]:
        if (text, key) not in self._found:
            self._found[text, key] = find(text, key) if len(text) > 3 else []
        return self._found[text, key]
