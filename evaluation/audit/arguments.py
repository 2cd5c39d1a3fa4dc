"""Finds each value in a call's arguments, and makes a wrong one that still looks real."""

import re
from collections.abc import Iterator
from typing import Any

from evaluation.scoring.matching import MISSING, as_pattern, operator_of
from evaluation.values import Place, identity, is_number

_OTHER_DIGITS = str.maketrans("0123456789", "5678901234")
_OTHER_LETTERS = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "nopqrstuvwxyzabcdefghijklmNOPQRSTUVWXYZABCDEFGHIJKLM",
)
_DATE = re.compile(r"\d{4}(?=-\d\d-\d\d)")


def leaves(value: Any, path: Place = ()) -> Iterator[tuple[Place, Any]]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    elif path:
        yield path, value


def path_text(path: Place) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")


def with_value(holder: Any, path: Place, value: Any) -> Any:
    """A copy with the value at `path` replaced, if there is one."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(holder, dict) and step in holder:
        return holder | {step: with_value(holder[step], rest, value)}
    if isinstance(holder, list):
        return [with_value(v, rest, value) if n == step else v for n, v in enumerate(holder)]
    return holder


def wrong_values(value: Any, schema: dict[str, Any]) -> list[Any]:
    """Of the same type and shape, so that a check of the form alone does not catch them."""
    if isinstance(schema.get("enum"), list):
        choices = schema["enum"]
    elif isinstance(value, bool):
        choices = [not value]
    elif is_number(value):
        far = [value * 10 + 7, schema.get("maximum"), schema.get("minimum"), value + 1, value - 1]
        choices = list(filter(is_number, far))
    elif isinstance(value, str):
        choices = _wrong_texts(value)
    elif isinstance(value, list):
        choices = [["other"], [7], [{"other": 7}]]
    else:
        choices = [{"other": 7}] if isinstance(value, dict) else ["other", 7, True]
    return [choice for choice in choices if identity(choice) != identity(value)]


def _wrong_texts(text: str) -> list[str]:
    if year := _DATE.match(text):
        return [f"{int(year[0]) + 4:04}{text[4:]}"]
    scrambled = text.translate(_OTHER_DIGITS).translate(_OTHER_LETTERS)
    if " " in text:
        return ["something else", scrambled, "nothing of the kind"]
    return [text.translate(_OTHER_DIGITS), scrambled, "other", "else"]


def pinned(pattern: Any, actual: Any, path: Place) -> Any:
    """The pattern, tightened to expect the value that `actual` has at `path`."""
    if not path or not isinstance(actual, dict):
        return as_pattern(actual)
    kept = pattern if isinstance(pattern, dict) and not operator_of(pattern) else {}
    key = f"${path[0]}" if str(path[0]).startswith("$") else path[0]
    return kept | {key: pinned(kept.get(key, MISSING), actual[path[0]], path[1:])}
