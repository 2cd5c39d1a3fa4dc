"""Reads the answer and the tool calls out of chat messages.

It knows the shapes of OpenAI (chat and Responses items), Anthropic, Strands and LangChain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evaluation.scorers.calls import read_args
from evaluation.traces import ToolCall

_ROLES = {"ai": "assistant", "model": "assistant", "human": "user", "function": "tool"}
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "refusal")


@dataclass
class Conversation:
    """`answer` is the agent's last reply; empty if it ended on a call, or never replied."""

    user_turns: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    answer: str = ""
    replies: int = 0


def read_conversation(messages: list[dict[str, Any]]) -> Conversation:
    reader = _Reader()
    for message in messages:
        reader.add(message)
    return reader.conversation


def latest_exchange(messages: list[dict[str, Any]], prompt: str) -> list[dict[str, Any]]:
    """Without the history that some agents hand back along with their reply to `prompt`."""
    asked = [n for n, m in enumerate(messages) if role_of(m) == "user" and not any(_results(m))]
    exact = [n for n in asked if text_of(messages[n].get("content")) == prompt]
    return messages[(exact or asked)[-1] + 1 :] if asked else messages


def role_of(message: dict[str, Any]) -> str:
    role = str(message.get("role") or message.get("type") or "")
    return _ROLES.get(role, role)


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if isinstance(content, dict) and content.get("type", "text") in _TEXT_BLOCKS:
        return text_of(content.get("text") or content.get("refusal"))
    return ""


def tool_call(entry: dict[str, Any], turn: int | None = None) -> ToolCall:
    """One call, from any of the usual spellings. Arguments that are JSON text are parsed."""
    inner = entry["function"] if isinstance(entry.get("function"), dict) else entry
    given = next((inner[key] for key in ("args", "arguments", "input") if key in inner), None)
    parsed = read_args(given)
    return ToolCall(str(inner.get("name") or ""), given if parsed is None else parsed, turn)


def result_of(content: Any) -> Any:
    """A result that is all text, as text; any other as it came."""
    blocks = content if isinstance(content, list) else []
    if blocks and all(isinstance(block, dict) and text_of(block) for block in blocks):
        return "\n".join(map(text_of, blocks))
    return content


class _Reader:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self.waiting: list[tuple[Any, ToolCall]] = []
        self.replying = False

    def add(self, message: dict[str, Any]) -> None:
        role = role_of(message)
        if role in ("assistant", "function_call", "mcp_call"):
            self._add_reply(message, role)
        elif role == "user" and not any(_results(message)):
            self.conversation.user_turns.append(text_of(message.get("content")))
        for call_id, name, content, failed in _results(message):
            self._add_result(call_id, name, content, failed)
        if role != "reasoning":
            self.replying = role in ("assistant", "function_call")

    def _add_reply(self, message: dict[str, Any], role: str) -> None:
        # Responses items of one reply come one after another, with no result between them.
        if not (role == "function_call" and self.replying):
            self.conversation.replies += 1
        entries = [message] if role != "assistant" else list(_call_entries(message))
        for entry in entries:
            call = tool_call(entry, self.conversation.replies - 1)
            self.conversation.calls.append(call)
            if role == "mcp_call":
                call.result, call.error = entry.get("output"), entry.get("error")
            else:
                call_id = entry.get("call_id") or entry.get("id") or entry.get("toolUseId")
                self.waiting.append((call_id, call))
        self.conversation.answer = text_of(message.get("content") or message.get("refusal"))

    def _add_result(self, call_id: Any, name: Any, content: Any, failed: bool) -> None:
        """Ids repeat in real logs, so a result goes to the latest reply that still awaits it."""
        fitting = [
            index
            for index, (waiting_id, call) in enumerate(self.waiting)
            if (waiting_id == call_id if call_id and waiting_id else name in (None, call.name))
        ]
        if fitting:
            latest = max(fitting, key=lambda index: self.waiting[index][1].turn or 0)
            _, call = self.waiting.pop(latest)
            call.result = result_of(content)
            call.error = (text_of(content) or "the tool failed") if failed else None


def _blocks(message: dict[str, Any], key: str = "content") -> list[dict[str, Any]]:
    found = message.get(key)
    return [block for block in found if isinstance(block, dict)] if isinstance(found, list) else []


def _call_entries(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    listed = [*_blocks(message, "tool_calls"), *_blocks(message, "invalid_tool_calls")]
    if isinstance(message.get("function_call"), dict):
        listed.append(message["function_call"])
    yield from listed
    if not listed:  # LangChain repeats the listed calls as content blocks.
        for block in _blocks(message):
            if isinstance(block.get("toolUse"), dict):
                yield block["toolUse"]
            elif block.get("type") in _CALL_BLOCKS:
                yield block


def _results(message: dict[str, Any]) -> Iterator[tuple[Any, Any, Any, bool]]:
    """(call id, tool name, content, whether it failed) of each tool result in a message."""
    found = [message] if role_of(message) in ("tool", "function_call_output") else []
    for block in [] if found else _blocks(message):
        if isinstance(block.get("toolResult"), dict):
            found.append(block["toolResult"])
        elif str(block.get("type")).endswith("tool_result"):
            found.append(block)
    for result in found:
        keys = ("tool_call_id", "call_id", "tool_use_id", "toolUseId")
        yield (
            next((result[key] for key in keys if key in result), None),
            result.get("name") or result.get("tool_name"),
            result.get("content", result.get("output")),
            bool(result.get("is_error") or result.get("error") or result.get("status") == "error"),
        )
