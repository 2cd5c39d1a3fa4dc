"""Finds trace files, those that later captures replaced among them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from evaluation.errors import EvalError
from evaluation.files.history_folder import KEPT_FOLDER
from evaluation.files.jsonl import read_lines

_DEEPEST = 4
# A kept copy has its digest before the last suffix.
_TRACE_NAME = re.compile(r"\.jsonl((\.[0-9a-f]{12})?\.(gz|zst))?$", re.IGNORECASE)
_TRACE_KEYS = (b'"case_id"', b'"agent_config"')


def trace_files(places: Iterable[Path]) -> list[Path]:
    """Each file once. A named file comes with its kept copies; a folder is searched."""
    found: dict[Path, Path] = {}
    for place in places:
        if place.is_dir():
            paths = list(filter(_holds_traces, _files_under(place)))
        else:
            kept = sorted((place.parent / KEPT_FOLDER).glob("*"))
            paths = [place, *(copy for copy in kept if _original_name(copy) == place.name)]
        for path in paths:
            if path.is_file():
                found.setdefault(path.resolve(), path)
    return list(found.values())


def _original_name(copy: Path) -> str:
    """`latest.0123456789ab.jsonl` is a copy of `latest.jsonl`."""
    return copy.with_suffix("").stem + copy.suffix


def _files_under(root: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(root):
        folder = Path(name)
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        is_deep = len(folder.relative_to(root).parts) >= _DEEPEST
        folders[:] = sorted(
            inner
            for inner in folders
            if inner == KEPT_FOLDER or not (is_deep or inner[0] == "." or inner == "node_modules")
        )
        yield from (folder / file for file in sorted(files) if _TRACE_NAME.search(file))


def _holds_traces(path: Path) -> bool:
    """Labels and other tools' logs are JSON Lines too. A damaged trace file still counts."""
    if not path.is_file():
        return False
    try:
        with closing(read_lines(path)) as lines:  # type: ignore[type-var]
            return any(
                all(key in line for key in _TRACE_KEYS)
                for _, (_, line) in zip(range(3), lines, strict=False)
            )
    except EvalError:
        return False
