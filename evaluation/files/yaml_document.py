"""YAML, with line numbers, and with nothing guessed.

A bare value is a number, true, false or null only when JSON would read it so. All else stays as
typed: `NO`, `01234`, `2026-01-05` and `+1555` are text.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from evaluation.errors import EvalError
from evaluation.files.document import MAX_DEPTH, Document, refuse_all
from evaluation.files.text import StrPath
from evaluation.files.yaml_slips import Slips
from evaluation.values import Place, is_number, load_json

MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 20_000_000

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,400})(\.[0-9]+)?([eE]([-+]?[0-9]{1,2}|[-+][0-9]{3}))?")
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")


def parse_yaml(text: str, source: StrPath) -> Document:
    slips = Slips(text, str(source))
    reader = _Reader(slips.watching(yaml.parse(text, _LOADER)), str(source))
    try:
        value = reader.read()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = (
            f", {error.context} at line {error.context_mark.line + 1}" if error.context_mark else ""
        )
        raise EvalError(
            f"{source}:{line}: not valid YAML ({error.problem}{began}). Check the indentation "
            "(plain spaces, not tabs or no-break spaces), "
            "and quote text that holds ': ', '#' or brackets."
        ) from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise EvalError(f"{source}:{line}: holds a control character. Remove it.") from error
    refuse_all(slips.faults)
    return Document(str(source), value, reader.lines, warnings=slips.warnings)


def lines_in_json(text: str, source: str, first_line: int) -> dict[Place, int]:
    """JSON is YAML, near enough to find lines and repeated keys in it."""
    # YAML reads these escapes differently.
    blanked = re.sub(r"\\u([dD][89a-fA-F]..)|[\x7f-\x9f\u2028\u2029]", r"_\1", text)
    reader = _Reader(yaml.parse(blanked.replace("\t", " "), _LOADER), source, first_line)
    try:
        reader.read()
    except yaml.YAMLError:
        return {}
    return reader.lines


def dump_yaml(value: Any) -> str:
    """Text that `parse_yaml`, and any other YAML reader, reads back as the same value."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        bare = data.isprintable() and isinstance(_bare(data), str)
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if bare else '"')

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        is_operator = any(key.startswith("$") for key in data)
        return self.represent_mapping("tag:yaml.org,2002:map", data, is_operator)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_short = all(not isinstance(item, dict) and len(str(item)) < 30 for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, is_short)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(dict, _Dumper.represent_dict)
_Dumper.add_representer(list, _Dumper.represent_list)


class _Reader:
    """Builds values from the parser's events, where depth and aliases can still be limited."""

    def __init__(self, events: Iterator[Any], source: str, first_line: int = 1) -> None:
        self.source = source
        self.first_line = first_line
        self.events = events
        self.lines: dict[Place, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = self.characters = 0
        self.aliased_values = self.aliased_characters = 0

    def read(self) -> Any:
        documents: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if value is not None and documents:
                    raise self._fault(event, "a second document starts. Remove the '---' line.")
                documents += [] if value is None else [value]
        return documents[0] if documents else None

    def _fault(self, event: Any, message: str) -> EvalError:
        return EvalError(f"{self.source}:{event.start_mark.line + self.first_line}: {message}")

    def _value(self, event: Any, place: Place) -> Any:
        self.lines.setdefault(place, event.start_mark.line + self.first_line)
        if len(place) > MAX_DEPTH:
            raise self._fault(event, f"nested more than {MAX_DEPTH} deep. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and event.tag not in _TEXT_TAGS:
            raise self._fault(event, f"the tag {event.tag} is not read. Remove it, or add quotes.")
        values, characters = self.values, self.characters
        self.values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self.characters += len(event.value)
            value = event.value if event.style or event.tag else _bare(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*place, n)) for n, item in enumerate(self._children())]
        else:
            value = self._mapping(place)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - values, self.characters - characters
        return value

    def _children(self) -> Iterator[Any]:
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self._fault(event, f"*{event.anchor} names no anchor above it. Quote it if text.")
        value, values, characters = self.anchors[event.anchor]
        self.values += values
        self.aliased_values += values
        self.characters += characters
        self.aliased_characters += characters
        for size, limit, unit in (
            (self.aliased_values, MAX_ALIASED_VALUES, "values"),
            (self.aliased_characters, MAX_ALIASED_CHARACTERS, "characters"),
        ):
            if size > limit:
                raise self._fault(event, f"aliases expand past {limit:,} {unit}. Use fewer.")
        return value

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._fault(key, "a key must be text. Quote a value that starts with '{'.")
            if key.value in own:
                raise self._fault(key, f"the key '{key.value}' appears twice. Keep one.")
            self.characters += len(key.value)
            self.lines[*place, key.value] = key.start_mark.line + self.first_line  # type: ignore[union-attr]
            value = self._value(next(self.events), (*place, key.value))
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self._fault(key, "'<<' merges mappings only. Point it at one.")
                inherited = part | inherited
        return inherited | own


def _bare(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    number = load_json(text) if _NUMBER.fullmatch(text) else None
    return number if is_number(number) else text
