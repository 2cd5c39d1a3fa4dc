"""A parsed file that people edit, which can still say on which line each value stood."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from evaluation.errors import EvalError
from evaluation.values import Place, path_of

Fault = tuple[Place, str]

MAX_DEPTH = 64

_MAX_FAULTS_SHOWN = 50


@dataclass(frozen=True)
class Document:
    """One converted from another format has `origins`, which say where each part came from, and
    the `faults` found on the way. `warnings` tell of what may not be read as it was meant."""

    source: str
    value: Any
    lines: Mapping[Place, int] = field(default_factory=dict)
    origins: dict[Place, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def where(self, place: Place) -> str:
        """`file:line: cases[0].id`, with the line of the nearest enclosing value that has one."""
        enclosing = [place[:size] for size in range(len(place), -1, -1)]
        for part in enclosing:
            if part in self.origins:
                return self.origins[part]
        line = next((self.lines[part] for part in enclosing if part in self.lines), None)
        path = path_of(place)
        file = self.source if line is None else f"{self.source}:{line}"
        return f"{file}: {path}" if path else file

    def refuse(self, faults: Iterable[Fault]) -> None:
        """Raise one error that lists every fault, if there is any."""
        refuse_all([*self.faults, *self.located(faults)])

    def located(self, faults: Iterable[Fault]) -> list[str]:
        return [f"{self.where(place)}: {fault}" for place, fault in faults]


def merged(under: Any, over: Any) -> Any:
    """Mappings merge key by key, at every depth; anything else is replaced."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), item) for key, item in over.items()}


def refuse_all(messages: Iterable[str]) -> None:
    distinct = list(dict.fromkeys(messages))
    shown = distinct[:_MAX_FAULTS_SHOWN]
    if len(distinct) > len(shown):
        shown.append(f"… and {len(distinct) - len(shown):,} more problems.")
    if shown:
        raise EvalError("\n".join(shown))
