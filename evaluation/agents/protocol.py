"""What capture asks of an agent. An agent gets the prompt, and never the contract."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from evaluation.traces import Approval, ToolCall, Usage


@dataclass(frozen=True)
class Request:
    """One run. `cancelled` is set once capture has stopped waiting for it."""

    turns: list[str]
    seed: int
    session_id: str
    max_turns: int
    deadline: float
    cancelled: threading.Event = field(default_factory=threading.Event)

    def seconds_left(self) -> float:
        """For an agent's own timeouts. It runs a little over, so that capture's fires first."""
        return max(0.0, self.deadline - time.monotonic()) + 0.25


@dataclass
class Observation:
    """Filled in as the run goes, so that a crash or a timeout keeps what came before it."""

    answer: str = ""
    tool_calls: list[ToolCall] | None = None
    end_state: Any = None
    outcome: float | None = None
    usage: Usage | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    calls_assumed: bool = False
    approvals: list[Approval] | None = None
    ttft_s: float | None = None
    # Spent on observing the agent, so no part of its latency.
    overhead_s: float = 0.0
    # Spent waiting while other runs held the event loop.
    held_up_s: float = 0.0
    # The calls that could be seen, where `tool_calls` is `None` because others could not.
    known_calls: list[ToolCall] = field(default_factory=list)

    def add_usage(self, input_tokens: int | None, output_tokens: int | None) -> None:
        """One reply without a count makes the run's total unknown, not smaller."""
        so_far = self.usage or Usage(0, 0)
        self.usage = Usage(
            _sum(so_far.input_tokens, input_tokens), _sum(so_far.output_tokens, output_tokens)
        )

    def add_calls(self, calls: list[ToolCall]) -> None:
        """Add the calls of a later exchange, numbering their turns after those already seen."""
        earlier = self.tool_calls or self.known_calls
        first = 1 + max((call.turn for call in earlier if call.turn is not None), default=-1)
        for call in calls:
            call.turn = None if call.turn is None else first + call.turn
        self.tool_calls = [*earlier, *calls]

    def lose_sight(self) -> None:
        """Calls may have been made that nobody has seen. Those that were seen still happened."""
        self.known_calls, self.tool_calls = self.tool_calls or self.known_calls, None


@runtime_checkable
class Agent(Protocol):
    def describe(self) -> dict[str, Any]:
        """The trace's `agent_config`. Raises `EvalError`, with the fix, if nothing could run."""

    def run(self, request: Request, seen: Observation) -> None:
        """Answer every turn. Called from several threads at once under `--concurrency`.

        Raise `InfraError` for what is not the agent's doing; see `failures.py` for the rest.
        """


@runtime_checkable
class Closable(Protocol):
    """An agent that holds connections or processes also has this."""

    def close(self) -> None:
        """Called once, by whoever loaded the agent, however its runs ended."""


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one + other
