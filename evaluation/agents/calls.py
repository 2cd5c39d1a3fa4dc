"""The one point that every tool call of a run passes, whoever runs the tool."""

from typing import Any, Literal

from msgspec.structs import replace

from evaluation.traces import ToolCall

# `shown`: no other call was made. `likely`: others would usually have appeared. `None`: unknown.
Sight = Literal["shown", "likely"] | None


class ToolCalls:
    """An adapter connects its framework to this, and says in `sight` whether it sees every call."""

    def __init__(self) -> None:
        self.made: list[ToolCall] = []
        self.sight: Sight = None

    def request(self, name: str, args: Any, turn: int | None) -> ToolCall:
        """A call that a model has asked for. It counts, even if no tool ever runs it."""
        self.made.append(call := ToolCall(name, args, turn))
        return call

    def answer(self, call: ToolCall, result: Any, failure: str | None = None) -> None:
        call.result = result
        call.error = None if failure is None else failure or "the tool failed"

    def report(self, calls: list[ToolCall], *, anew: bool = False) -> None:
        """Calls that ran out of reach. `anew` tells all the run's calls again, more fully."""
        self.made = joined([] if anew else self.made, calls)


def joined(earlier: list[ToolCall], later: list[ToolCall]) -> list[ToolCall]:
    """The calls of two exchanges, with the turns of the later numbered after the earlier's."""
    first = 1 + max((call.turn for call in earlier if call.turn is not None), default=-1)
    return earlier + [c if c.turn is None else replace(c, turn=first + c.turn) for c in later]
