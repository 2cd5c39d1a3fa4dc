"""Chat models that are offered tools. Each provider is one module with a `Model` class."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from evaluation.traces import ToolCall

Message = dict[str, Any]


class ContextFullError(Exception):
    """The conversation does not fit. Whose fault that is depends on how far it had come."""


class Ask(NamedTuple):
    """`messages` are in the provider's own form. Each tool has name, description and parameters."""

    system_prompt: str | None
    messages: list[Message]
    tools: list[dict[str, Any]]
    seed: int
    seconds: float

    def functions(self) -> list[dict[str, Any]]:
        keys = ("name", "description", "parameters")
        return [{"type": "function", "function": {k: tool[k] for k in keys}} for tool in self.tools]

    def with_system(self) -> list[Message]:
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return [*system, *self.messages]


@dataclass
class Reply:
    """`message` goes back into the conversation. `ids` are the provider's, one for each call."""

    message: Message
    text: str
    calls: list[ToolCall]
    ids: list[Any]
    input_tokens: int | None
    output_tokens: int | None
    cut_off: bool


class Outcome(NamedTuple):
    """What the model is told of one call."""

    call_id: Any
    name: str
    text: str
    failed: bool


class ToolModel(Protocol):
    keys: list[str]

    def describe(self) -> dict[str, Any]:
        """Its part of `agent_config`. Raises `EvalError`, with the fix, if it cannot be used."""

    def reply(self, ask: Ask) -> Reply: ...

    def told(self, outcomes: list[Outcome]) -> list[Message]: ...

    def close(self) -> None: ...
