"""Loads a suite from a file or from Python."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.files.document import Document
from evaluation.files.imports import import_attribute, is_import_string
from evaluation.files.text import StrPath, read_text
from evaluation.suites.native import build_suite, native_form

__all__ = ["load_suite", "native_form"]


def load_suite(source: StrPath, *, metrics: Collection[str] | None = None) -> Suite:
    """Read a suite file, or `module:attribute`. With `metrics`, its marks must name those."""
    if isinstance(source, str) and is_import_string(source) and not Path(source).exists():
        return build_suite(_from_python(source), source.rpartition(":")[2].lower(), metrics)
    return build_suite(_from_file(Path(source)), Path(source).stem, metrics)


def _from_python(source: str) -> Document:
    found = import_attribute(source, "suite")
    try:
        value = msgspec.to_builtins(found)
    except (TypeError, ValueError, RecursionError) as error:
        raise EvalError(
            f"{source}: not a suite ({error}). Name a Suite, a dict like the YAML form, or a list "
            "of cases."
        ) from error
    value = msgspec.json.decode(msgspec.json.encode(value))
    return Document(source, {"cases": value} if isinstance(value, list) else value)


def _from_file(path: Path) -> Document:
    from evaluation.files.yaml_document import parse_json, parse_yaml

    if path.suffix == ".py":
        raise EvalError(f"{path}: name the suite inside it, as in --suite {path.stem}:SUITE")
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    return parse(read_text(path), path)
