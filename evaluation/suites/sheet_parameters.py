"""The `tool_parameters` cell: JSON as people type it, and what it expects of a call."""

import ast
import re
import warnings
from functools import partial
from typing import Any

from evaluation.errors import EvalError
from evaluation.scoring.matching import operator_of
from evaluation.values import RepeatedKeyError, each_key_once, load_json, plain
from evaluation.wording import quoted

_CURLY = "[\u201c\u201d\u201e\u201f\u00ab\u00bb]", "[\u2018\u2019\u201a\u201b]"
_WORDS = {"true": True, "false": False, "null": None}


def read_parameters(cell: str) -> Any:
    """JSON or a Python literal, with straight or curly quotes. Nothing in it is ever run."""
    for text in (cell, _straightened(cell)):
        for parse in (partial(load_json, unique_keys=True), _from_python):
            try:
                return plain(parse(text))
            except RepeatedKeyError as key:
                raise EvalError(f"tool_parameters has the key '{key}' twice. Keep one.") from key
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    raise EvalError(
        f"tool_parameters is not valid JSON: {quoted(cell)}. Check its quotes, commas and "
        'brackets; write, say, {"days": 15}.'
    )


def loosely(value: Any) -> Any:
    """Types and case are not held against the call, and `a|b` is either."""
    if isinstance(value, dict):
        return value if operator_of(value) else {key: loosely(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(loosely, value))
    if isinstance(value, str) and len(choices := alternatives(value)) > 1:
        return {"$one_of": [{"$loose": choice} for choice in choices]}
    return {"$loose": value}


def alternatives(text: str) -> list[str]:
    return [choice.strip() for choice in text.split("|") if choice.strip()]


def _straightened(text: str) -> str:
    """Only quotes that open or close a value: the apostrophe of a word stays as typed."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    for curly, straight in zip(_CURLY, "\"'", strict=True):
        text = re.sub(rf"([{{\[,:]\s*){curly}", rf"\1{straight}", text)
        text = re.sub(rf"{curly}(?=\s*[}}\],:])", straight, text)
    return text


def _from_python(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return _literal(ast.parse(text, mode="eval").body)


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Dict):
        return each_key_once(zip(map(_key, node.keys), map(_literal, node.values), strict=True))
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_literal, node.elts))
    if isinstance(node, ast.Name) and node.id.lower() in _WORDS:
        return _WORDS[node.id.lower()]
    value = ast.literal_eval(node)
    if not (value is None or isinstance(value, str | int | float)):
        raise ValueError("not a JSON value")
    return value


def _key(node: ast.expr | None) -> str:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant):
        return str(node.value)
    raise ValueError("not a key")
