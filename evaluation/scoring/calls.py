"""A tool call as scorers see it, and how far it meets an entry of a contract."""

from itertools import count
from operator import attrgetter
from typing import Any

from msgspec import Struct

from evaluation.contracts import CallSpec
from evaluation.scoring.matching import (
    MISSING,
    Mismatch,
    in_words,
    literal_key,
    matches,
    mismatches,
    operator_of,
)
from evaluation.traces import ToolCall, read_args
from evaluation.values import identities
from evaluation.wording import quoted

_name = attrgetter("name")


class Call(Struct, gc=False):
    """`args` is `None` when the call is malformed; `number` counts from 1.

    Two calls of one tool are identical exactly when they share their `identity`.
    """

    number: int
    name: str
    args: dict[str, Any] | None
    made: ToolCall
    identity: bytes

    def __str__(self) -> str:
        return f"call {self.number} {self.name}"


def read_calls(made: list[ToolCall]) -> list[Call]:
    args = [call.args if type(call.args) is dict else read_args(call.args) for call in made]
    known_by = args
    if None in args:
        known_by = [call.args if a is None else a for call, a in zip(made, args, strict=True)]
    return list(map(Call, count(1), map(_name, made), args, made, identities(known_by)))


def read_call(made: ToolCall) -> Call:
    return read_calls([made])[0]


def by_turn(calls: list[Call]) -> list[list[Call]]:
    """A call without a turn is a turn of its own, in the place where it is listed."""
    if all(call.made.turn is not None for call in calls):
        calls = sorted(calls, key=lambda call: call.made.turn or 0)
    turns: dict[tuple[str, int], list[Call]] = {}
    for call in calls:
        key = ("call", call.number) if call.made.turn is None else ("turn", call.made.turn)
        turns.setdefault(key, []).append(call)
    return list(turns.values())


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
