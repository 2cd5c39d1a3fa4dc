"""Defaults for the commands: `evallab.toml`, else `[tool.evallab]` in `pyproject.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from evaluation.contracts import Count, Name
from evaluation.errors import EvalError
from evaluation.files.agent_settings import AgentSettings
from evaluation.files.document import Document
from evaluation.files.shape import shape_faults
from evaluation.files.text import read_text
from evaluation.matching import Place

_Positive = Annotated[int, Meta(ge=1)]
_TOML_KEY = re.compile(
    r"""\s*(?:\[+\s*(?P<table>[^\]]+?)\s*\]+\s*(?:#.*)?$|(?P<key>[\w."' -]+?)\s*=)"""
)


class Settings(AgentSettings, frozen=True):
    suite: Name | None = None
    agent: Name | None = None
    traces: Name = "results/latest.jsonl"
    baseline: Name | None = None
    watch: list[Name] = []
    scorers: list[Name] = []
    repeats: _Positive | None = None
    concurrency: _Positive = 1
    max_turns: _Positive = 12
    timeout_s: Annotated[float, Meta(gt=0, le=1e6)] = 300.0
    retries: Count = 2
    redact: bool = False


def load_settings(folder: Path = Path()) -> Settings:
    document = settings_document(folder)
    document.refuse(shape_faults(document.value, Settings))
    return msgspec.convert(document.value, Settings)


def settings_document(folder: Path) -> Document:
    if (folder / "evallab.toml").exists():
        return _read_toml(folder / "evallab.toml")
    if (folder / "pyproject.toml").exists():
        return _read_toml(folder / "pyproject.toml", ("tool", "evallab"))
    return Document("settings", {})


def _read_toml(path: Path, table: tuple[str, ...] = ()) -> Document:
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    try:
        value: Any = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise EvalError(
            f"{path}:{line[1] if line else len(text.splitlines())}: not valid TOML ({error}). "
            'Write each setting as: name = "text"'
        ) from error
    for key in table:
        value = value.get(key, {}) if isinstance(value, dict) else {}
    lines = {
        place[len(table) :]: line
        for place, line in _key_lines(text).items()
        if place[: len(table)] == table
    }
    return Document(str(path), value, lines)


def _key_lines(text: str) -> dict[Place, int]:
    """Where each key stands, for messages only: tomllib keeps no positions."""
    lines: dict[Place, int] = {}
    table: Place = ()
    for number, line in enumerate(text.split("\n"), 1):
        found = _TOML_KEY.match(line)
        if found:
            name = tuple(part.strip("\"' ") for part in (found["table"] or found["key"]).split("."))
            table = name if found["table"] else table
            lines.setdefault(table if found["table"] else table + name, number)
    return lines
