"""A tool call as scorers see it, and how far it meets an entry of a contract."""

from typing import Any

import msgspec
from msgspec import Struct

from evaluation.contracts import CallSpec
from evaluation.matching import (
    MISSING,
    Mismatch,
    identity,
    in_words,
    literal_key,
    matches,
    mismatches,
    operator_of,
)
from evaluation.traces import ToolCall
from evaluation.wording import quoted


class Call(Struct, gc=False):
    """`args` is `None` when the call is malformed; `number` counts from 1."""

    number: int
    name: str
    args: dict[str, Any] | None
    made: ToolCall
    _identity: bytes = b""

    def __str__(self) -> str:
        return f"call {self.number} {self.name}"

    def identity(self) -> bytes:
        """Of its arguments, worked out at most once."""
        if not self._identity:
            self._identity = identity(self.made.args if self.args is None else self.args)
        return self._identity


def read_args(args: Any) -> dict[str, Any] | None:
    """The arguments as an object, or `None` when they are malformed."""
    if isinstance(args, dict):
        return args
    if args is None or args == "":
        return {}
    if not isinstance(args, str):
        return None
    try:
        parsed = msgspec.json.decode(args)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def read_calls(made: list[ToolCall]) -> list[Call]:
    return [
        Call(n, call.name, call.args if type(call.args) is dict else read_args(call.args), call)
        for n, call in enumerate(made, 1)
    ]


def count_checks(entry: CallSpec) -> int:
    keys = 1 if operator_of(entry.args) else len(entry.args)
    return keys + (entry.succeeds is not None)


def unmet_checks(entry: CallSpec, call: Call) -> int:
    """A malformed call meets no check, and fails one even where there is none."""
    args = call.args
    if args is None:
        return count_checks(entry) or 1
    unmet = int(entry.succeeds is not None and entry.succeeds == bool(call.made.error))
    if operator_of(entry.args):
        return unmet + (not matches(entry.args, args))
    for key, wanted in entry.args.items():
        unmet += not matches(wanted, args.get(literal_key(key), MISSING))
    return unmet


def fully_matches(entry: CallSpec, call: Call) -> bool:
    return entry.name == call.name and not unmet_checks(entry, call)


def shortfalls(entry: CallSpec, call: Call, wrong: list[Mismatch] | None = None) -> list[str]:
    """Each unmet check, in words. `wrong` spares finding the mismatches again."""
    if call.args is None:
        return [f"malformed arguments {quoted(call.made.args)}"]
    found = in_words(mismatches(entry.args, call.args) if wrong is None else wrong, "args")
    if entry.succeeds is True and call.made.error:
        found.append(f"the tool failed with {quoted(call.made.error)}")
    elif entry.succeeds is False and not call.made.error:
        found.append("the tool succeeded, but was expected to fail")
    return found


def signature(name: str, args: dict[str, Any] | None) -> str:
    if args and args.keys() == {"$exact"}:
        args = args["$exact"]
    return f"{name}({quoted(args, 80) if args else ''})"
