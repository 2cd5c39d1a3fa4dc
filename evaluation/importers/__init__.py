"""Reads the runs that other tools recorded. The format is told by content."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evaluation.errors import EvalError
from evaluation.importers import tau, tau2
from evaluation.importers.loading import load_records
from evaluation.importers.records import Export, Record, Run

__all__ = ["FORMATS", "Export", "Run", "read_exports"]


class Format(NamedTuple):
    """`read` is given the records of all files at once, as one run may span several."""

    name: str
    recognises: Callable[[Any], bool]
    read: Callable[[list[Record]], Export]


FORMATS = (
    Format("tau-bench", tau.recognises, tau.read),
    Format("tau2-bench", tau2.recognises, tau2.read),
)

_MAX_WRAPPING = 4


def read_exports(paths: Sequence[Path]) -> dict[str, Export]:
    """What the files hold, by the name of its format."""
    found: dict[Format, list[Record]] = {}
    for path in paths:
        for loaded in load_records(path):
            for kind, record in _recognised(loaded):
                found.setdefault(kind, []).append(record)
    return {kind.name: kind.read(records) for kind, records in found.items()}


def _recognised(record: Record, depth: int = 0) -> Iterator[tuple[Format, Record]]:
    where, value = record
    kind = next((kind for kind in FORMATS if kind.recognises(value)), None)
    if kind:
        yield kind, record
    elif isinstance(value, list) and value and depth < _MAX_WRAPPING:
        for index, item in enumerate(value):
            yield from _recognised(Record(f"{where}[{index}]", item), depth + 1)
    elif value == []:
        raise EvalError(f"{where} is an empty list, so it holds no runs. Export them again.")
    else:
        names = ", ".join(kind.name for kind in FORMATS)
        raise EvalError(f"{where}: not in a format that can be imported. Those are: {names}.")
