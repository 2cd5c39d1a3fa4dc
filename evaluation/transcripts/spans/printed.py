"""Objects that an instrumentation recorded as Python prints them. Nothing in them is run."""

import ast
import re
import warnings
from typing import Any

_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_MESSAGE = re.compile(rf"content=({_TEXT}) additional_kwargs=")
_FIELD = re.compile(rf"\b(\w+)=({_TEXT})")


def printed_content(text: str) -> str:
    """The words of a printed LangChain message; any other text as it is."""
    found = _MESSAGE.match(text)
    return _unquoted(found[1]) if found else text


def printed_call(text: str) -> dict[str, Any] | None:
    """A printed call of OpenAI's Responses API, as a block of a message."""
    if not (text.startswith("ResponseFunctionToolCall(") and text.endswith(")")):
        return None
    fields = {key: _unquoted(value) for key, value in _FIELD.findall(text)}
    return fields | {"type": "tool_call"} if {"name", "arguments"} <= fields.keys() else None


def _unquoted(literal: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(literal))
    except (ValueError, SyntaxError):
        return literal[1:-1]
