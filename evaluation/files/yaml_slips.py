"""Finds bare YAML values that a comma split or a `#` cut short: valid, but seldom meant."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any

import yaml

from evaluation.wording import clipped, quoted

_GROUPED_NUMBER = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_COMMENT = re.compile(r"[ \t]+#.*")
_COLON = re.compile(r"\s*:")
# A value, then its comment, where the two read as one text.
_ONE_TEXT = re.compile(
    r"""
    .* \n \s+ \#\d                                     # order #4521
    | (?! [\d.]+\n | (?:true|false|null)\n ) .* \n [ ]\#\w   # post to #general
    | .*\s.*[^\W\d] \n [ ]\#[ ] (?:\d|of\b)            # refund order # 4521
    | .* \b(?:the|my|your|press) \n [ ]\#              # use the # key
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass
class _Collection:
    """One that is still open. Only those in brackets or braces keep their `parts`."""

    start: Any
    is_json: bool
    parts: list[Any] = field(default_factory=list)


@dataclass
class Slips:
    text: str
    source: str
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def watching(self, events: Iterable[Any]) -> Iterator[Any]:
        """The same events, with the slips in them noted on the way."""
        within: list[_Collection] = []
        for event in events:
            holder = within[-1] if within else None
            if isinstance(event, yaml.CollectionEndEvent):
                self._check(within.pop())
            elif holder and holder.start.flow_style:
                holder.parts.append(event)
            if isinstance(event, yaml.CollectionStartEvent):
                within.append(_Collection(event, holder is not None and _in_json(holder)))
            elif _is_bare(event):
                self._check_comment(event)
            yield event

    def _where(self, mark: Any) -> str:
        return f"{self.source}:{mark.line + 1}"

    def _typed(self, first: Any, last: Any) -> str:
        return self.text[first.start_mark.index : last.end_mark.index]

    def _check_comment(self, value: Any) -> None:
        comment = _COMMENT.match(self.text, value.end_mark.index)
        if comment and _ONE_TEXT.match(f"{value.value[-80:]}\n{comment[0]}"):
            kept = quoted(value.value) if value.value else "empty"
            self.warnings.append(
                f"{self._where(value.end_mark)}: the value is {kept}, as YAML takes "
                f"{quoted(comment[0].strip())} for a comment. Put the whole text in quotes; or, "
                "if it is a comment, put two spaces before the # and a space after it."
            )

    def _check(self, collection: _Collection) -> None:
        if isinstance(collection.start, yaml.MappingStartEvent):
            self._check_mapping(collection.parts)
        elif not collection.is_json:
            self._check_list(collection.parts)

    def _check_mapping(self, parts: list[Any]) -> None:
        """The rest of a split value is read as keys without a colon."""
        for index in range(1, len(parts), 2):
            value = parts[index]
            later_keys = (parts[n] for n in range(index + 1, len(parts), 2))
            if not (_is_bare(value) and value.value):
                continue
            if rest := list(takewhile(self._is_stray, later_keys)):
                whole = clipped(self._typed(value, rest[-1]), 80)
                self.faults.append(
                    f"{self._where(value.start_mark)}: inside braces a comma ends a value, so "
                    f"{whole} is read as {quoted(value.value)} and a key {quoted(rest[0].value)}. "
                    f"{_fix(whole)}"
                )

    def _is_stray(self, key: Any) -> bool:
        return _is_bare(key) and not _COLON.match(self.text, key.end_mark.index)

    def _check_list(self, items: list[Any]) -> None:
        runs = [[item] for item in items[:1]]
        for before, item in pairwise(items):
            touches = item.start_mark.index == before.end_mark.index + 1
            if touches and _is_bare(before) and _is_bare(item):
                runs[-1].append(item)
            else:
                runs.append([item])
        for run in runs:
            typed = self._typed(run[0], run[-1]) if len(run) > 1 else ""
            if number := _GROUPED_NUMBER.search(typed):
                # Only a warning: it may well be a list of numbers, and was always read as one.
                self.warnings.append(
                    f"{self._where(run[0].start_mark)}: inside brackets a comma ends an item, so "
                    f"{clipped(number[0], 80)} is not one number. {_fix(number[0])} For separate "
                    "items, put a space after each comma."
                )


def _is_bare(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.style


def _in_json(holder: _Collection) -> bool:
    """Whether its latest part follows a key in double quotes, as in JSON pasted from a program."""
    if isinstance(holder.start, yaml.MappingStartEvent) and len(holder.parts) > 1:
        return getattr(holder.parts[-2], "style", None) == '"'
    return holder.is_json


def _fix(typed: str) -> str:
    if _GROUPED_NUMBER.match(typed.lstrip("-")):
        return "Put it in quotes if it is text, or write the number without commas."
    return "Put it in quotes."
