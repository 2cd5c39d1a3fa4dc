"""What every format's reader is given, and what it hands back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import msgspec

from evaluation.errors import EvalError
from evaluation.traces import TRACE_FORMAT, Trace, Usage

Shape = TypeVar("Shape")

_TOKENS_IN = ("input_tokens", "prompt_tokens")
_TOKENS_OUT = ("output_tokens", "completion_tokens")


class Record(NamedTuple):
    """One JSON value of an export, and the place to name in a message about it."""

    where: str
    value: Any

    def shaped(self, shape: type[Shape], what: str) -> Shape:
        try:
            return msgspec.convert(self.value, shape)
        except msgspec.ValidationError as error:
            fault = str(error).replace("`$.", "`")
            raise EvalError(f"{self.where}: not {what} ({fault}). Export it again.") from error


@dataclass
class Run:
    """`trace.case_id` is empty where the export names no case. `contract` is the export's own."""

    where: str
    trace: Trace
    contract: dict[str, Any] | None = None


@dataclass
class Export:
    """`unrun` holds the contracts of cases that the export lists, and has no run of."""

    runs: list[Run] = field(default_factory=list)
    unrun: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def new_trace(**fields: Any) -> Trace:
    """Unless a reader says otherwise, nothing is known: not even that no call was made."""
    unknown: dict[str, Any] = {"case_id": "", "tool_calls": None, "answer": "", "agent_config": {}}
    given = {name: value for name, value in fields.items() if value is not None}
    return Trace(format=TRACE_FORMAT, **(unknown | given))


def without_gaps(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def usage_of(reports: Iterable[Any]) -> Usage | None:
    """The sum of each model reply's token counts; unknown if any reply lacks them."""
    counts = [(_count(report, _TOKENS_IN), _count(report, _TOKENS_OUT)) for report in reports]
    known = [(read, wrote) for read, wrote in counts if read is not None and wrote is not None]
    if not known or len(known) < len(counts):
        return None
    return Usage(sum(read for read, _ in known), sum(wrote for _, wrote in known))


def _count(report: Any, keys: tuple[str, ...]) -> int | None:
    found = (report.get(key) for key in keys) if isinstance(report, dict) else ()
    return next((count for count in found if type(count) is int and 0 <= count < 2**40), None)
