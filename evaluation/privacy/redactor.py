"""Replaces personal data and secrets with numbered masks."""

import json
from collections import Counter
from typing import Any

from evaluation.privacy.detectors import Finding, find
from evaluation.privacy.masks import MASK, mask_for
from evaluation.privacy.search import Search, embedded_json, is_long_integer, texts_in
from evaluation.values import plain


class Redactor:
    def __init__(self) -> None:
        self._search = Search()
        self._taken: set[str] = set()
        self._last: Counter[str] = Counter()
        self._numbers: dict[tuple[str, str], int] = {}
        self._spellings: dict[tuple[str, str], dict[tuple[str, bool], int]] = {}

    def redact(self, value: Any) -> Any:
        value = plain(value)
        self._search.learn(value)
        self._taken |= {m["value"] for text, _ in texts_in(value) for m in MASK.finditer(text)}
        return self._value(value, None)

    def hidden(self) -> list[tuple[str, Finding]]:
        """Each masked value, under a name such as `CARD_1`."""
        return [
            (f"{kind.upper()}_{self._numbers[kind, value]}", Finding(0, 0, kind, min(written)[0]))
            for (kind, value), written in self._spellings.items()
        ]

    def _value(self, value: Any, key: str | None) -> Any:
        if isinstance(value, dict):
            return {self._text(k, find(k)): self._value(item, k) for k, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, key) for item in value]
        if is_long_integer(value):
            found = self._search.find(str(value), key)
            return self._mask(found[0], is_number=True) if found else value
        if not isinstance(value, str):
            return value
        if inner := embedded_json(value):
            masked = self._value(inner, key)
            if masked != inner:
                return json.dumps(masked, ensure_ascii=False)
        return self._text(value, [] if inner else self._search.find(value, key))

    def _text(self, text: str, found: list[Finding]) -> str:
        parts, done = [], 0
        for finding in found:
            parts += [text[done : finding.start], self._mask(finding)]
            done = finding.end
        return "".join(parts) + text[done:]

    def _mask(self, finding: Finding, *, is_number: bool = False) -> str:
        kind, value = finding.kind, finding.value
        while value not in self._numbers:
            self._last[kind] += 1
            if f"{kind.upper()}_{self._last[kind]}" not in self._taken:
                self._numbers[value] = self._last[kind]
        spellings = self._spellings.setdefault(value, {})
        spelling = spellings.setdefault((finding.text, is_number), len(spellings) + 1)
        return mask_for(kind, self._numbers[value], spelling)
