"""JSON that people edit, with line numbers."""

import json
import re
from collections import UserDict
from dataclasses import dataclass
from functools import cached_property

from evaluation.errors import EvalError
from evaluation.files.document import MAX_DEPTH, Document
from evaluation.files.jsonl import syntax_fault
from evaluation.files.text import StrPath
from evaluation.values import Place, RepeatedKeyError, is_too_deep, load_json, plain

_NOT_PLAIN = re.compile(r"NaN|Infinity|\\u[dD]|\d[eE]\+?\d{3}")


def parse_json(text: str, source: StrPath, first_line: int = 1) -> Document:
    lines = _JsonLines(text, str(source), first_line)
    try:
        value = load_json(text, unique_keys=True)
    except json.JSONDecodeError as error:
        raise EvalError(
            f"{source}:{first_line + error.lineno - 1}: not valid JSON ({syntax_fault(error)}). "
            "Check the commas, quotes and brackets there."
        ) from error
    except RepeatedKeyError as error:
        len(lines)  # Finding the lines raises the error that names the right one.
        raise EvalError(f"{source}: the key '{error}' appears twice. Keep one.") from error
    except ValueError as error:
        raise EvalError(f"{source}: a value is too long or too deep. Simplify it.") from error
    if is_too_deep(value, MAX_DEPTH):
        len(lines)
    return Document(str(source), plain(value) if _NOT_PLAIN.search(text) else value, lines)


@dataclass
class _JsonLines(UserDict[Place, int]):
    """Found only once a message needs one: that costs far more than parsing a large suite."""

    text: str
    source: str
    first_line: int

    @cached_property
    def data(self) -> dict[Place, int]:  # type: ignore[override]
        from evaluation.files.yaml_document import lines_in_json

        return lines_in_json(self.text, self.source, self.first_line)
