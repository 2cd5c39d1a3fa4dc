"""Hashes of the files that define an agent, to tell when its traces have gone stale."""

import hashlib
from collections.abc import Iterator, Sequence
from glob import glob
from pathlib import Path
from typing import Any

from evaluation.errors import EvalError
from evaluation.files.packed import PACKED_SUFFIXES
from evaluation.files.text import file_errors
from evaluation.files.trace_sources import TraceSource, trace_paths
from evaluation.settings.project import Settings
from evaluation.suites.shards import unsharded
from evaluation.wording import listed


def watch_for(settings: Settings, traces: TraceSource) -> list[str]:
    """Only the current run, or its shards, must be fresh: any other may be old on purpose."""
    current = {_whole_run(path) for path in trace_paths(settings.traces)}
    return settings.watch if current & set(map(_whole_run, trace_paths(traces))) else []


def _whole_run(path: Path) -> Path:
    path = path.resolve()
    return path.parent / unsharded(path.stem if path.suffix in PACKED_SUFFIXES else path.name)


def watched_hashes(patterns: Sequence[str]) -> dict[str, str]:
    """Each pattern is a file, a folder or a glob, relative to the working folder."""
    hashes: dict[str, str] = {}
    for pattern in patterns:
        files = list(_files(pattern))
        if not files:
            raise EvalError(
                f"The setting watch names '{pattern}', which holds no file, so traces of it would "
                "be stale. Correct it in the settings."
            )
        hashes |= {path.as_posix(): file_hash(path) for path in files}
    return dict(sorted(hashes.items()))


def file_hash(path: Path) -> str:
    with file_errors(path):
        # A checkout with Windows line ends holds the same agent.
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _files(pattern: str) -> Iterator[Path]:
    names = [pattern] if Path(pattern).exists() else glob(pattern, recursive=True)  # noqa: PTH207
    for root in map(Path, names):
        for path in root.rglob("*") if root.is_dir() else [root]:
            hidden = any(part.startswith(".") for part in path.relative_to(root).parts)
            generated = "__pycache__" in path.parts or path.name.endswith("~")
            if path.is_file() and not hidden and not generated:
                yield path


def staleness(stored: list[Any], now: dict[str, str]) -> str | None:
    """Why traces with these `watched` hashes no longer show the agent in the watched files."""
    if not all(isinstance(hashes, dict) for hashes in stored):
        return "they hold no hashes of the watched files"
    changed = {name for then in stored for name in then | now if then.get(name) != now.get(name)}
    return f"{listed(sorted(changed))} changed since they were captured" if changed else None
