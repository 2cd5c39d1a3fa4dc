"""The files that make up one run: a file, a folder, a glob, or a list of those."""

import os
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from evaluation.errors import EvalError
from evaluation.files.packed import PACKED_SUFFIXES
from evaluation.files.text import StrPath, file_errors
from evaluation.wording import listed

TraceSource = StrPath | Sequence[StrPath]

_ENDINGS = tuple(f".jsonl{packing}" for packing in ("", *PACKED_SUFFIXES))


def trace_paths(source: TraceSource) -> list[Path]:
    """A name that finds nothing stays in the list, for its reader to report."""
    return [path for name in _names(source) for path in _found(Path(name)) or [Path(name)]]


def label_of(source: TraceSource) -> str:
    return listed([str(name) for name in _names(source)], 2)


def _names(source: TraceSource) -> Sequence[StrPath]:
    if isinstance(source, str | os.PathLike):
        return [source]
    if not source:
        raise EvalError("No trace file was named. Name at least one.")
    return source


def _found(path: Path) -> list[Path]:
    with file_errors(path):
        if path.is_dir():
            names = sorted(child.name for child in path.iterdir())
            return [path / name for name in names if name.endswith(_ENDINGS) and name[0] != "."]
        return [path] if path.exists() else sorted(map(Path, glob(str(path))))  # noqa: PTH207
