"""A model and MCP servers as the agent: the full loop, or tool selection only."""

import json
import platform
from importlib import import_module
from itertools import count
from typing import Any

from evaluation.agents.protocol import Observation, Request
from evaluation.clients.http import Secrets
from evaluation.clients.mcp_tools import McpTools
from evaluation.clients.providers import Ask, ContextFullError, Message, Outcome, Reply, ToolModel
from evaluation.errors import AgentError, InfraError
from evaluation.settings.agents import AgentSpec
from evaluation.traces import ToolCall
from evaluation.values import plain

NOT_RUN = "The call was noted, and not run."


class ModelWithTools:
    def __init__(self, kind: str, model: str, spec: AgentSpec) -> None:
        self.spec, self.model_name = spec, model
        self.tools = McpTools(spec.servers)
        self.model: ToolModel = import_module(f"evaluation.clients.providers.{kind}").Model(
            model, spec
        )
        self.secrets = Secrets([*self.model.keys, *self.tools.keys])
        self.config: dict[str, Any] | None = None

    def describe(self) -> dict[str, Any]:
        if self.config is None:
            facts, servers = self.model.describe(), self.tools.connect()
            facts["versions"]["python"] = platform.python_version()
            self.config = shared_config(self.spec, self.model_name, self.tools.offered, servers)
            self.config |= facts
        return dict(self.secrets.mask_all(plain(self.config)))

    def run(self, request: Request, seen: Observation) -> None:
        self.describe()
        seen.tool_calls = []
        messages: list[Message] = []
        turns = count()
        for prompt in request.turns:
            messages.append({"role": "user", "content": prompt})
            seen.answer = ""
            for step in range(request.max_turns):
                if request.cancelled.is_set():
                    return
                reply = self._reply(messages, request, seen, looped=step > 0)
                recorded = self._record(reply, next(turns), seen)
                messages.append(reply.message)
                if reply.calls:
                    messages += self.model.told(self._carry_out(reply, recorded, request))
                if not reply.calls or self.spec.mode == "select":
                    seen.answer = self.secrets.mask(reply.text)
                    break
            else:
                raise AgentError(f"ran into the turn limit of {request.max_turns}")

    def close(self) -> None:
        self.tools.close()
        self.model.close()

    def _reply(
        self, messages: list[Message], request: Request, seen: Observation, *, looped: bool
    ) -> Reply:
        seconds = request.seconds_left()
        ask = Ask(self.spec.system_prompt, messages, self.tools.offered, request.seed, seconds)
        try:
            return self.model.reply(ask)
        except ContextFullError as context:
            if looped:
                calls = len(seen.tool_calls or ())
                raise AgentError(f"after {calls} tool calls, it had filled {context}") from None
            raise InfraError(f"the prompt does not fit {context}", retryable=False) from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise InfraError(
                f"the server of {self.spec.agent} sent something other than a model's reply "
                f"({type(error).__name__}); check the base URL"
            ) from None

    def _record(self, reply: Reply, turn: int, seen: Observation) -> list[ToolCall]:
        """Copies, since the trace must not hold a key that the tool itself may need."""
        seen.add_usage(*map(token_count, (reply.input_tokens, reply.output_tokens)))
        mask = self.secrets.mask_all
        recorded = [ToolCall(mask(call.name), mask(call.args), turn) for call in reply.calls]
        seen.tool_calls = [*(seen.tool_calls or ()), *recorded]
        if reply.cut_off:
            raise AgentError("the reply ran into the model's limit on output tokens")
        return recorded

    def _carry_out(self, reply: Reply, recorded: list[ToolCall], request: Request) -> list[Outcome]:
        """One after another, in the model's order, since tools may share state."""
        outcomes = []
        for call_id, call, record in zip(reply.ids, reply.calls, recorded, strict=True):
            text, failed = NOT_RUN, False
            if self.spec.mode != "select" and not request.cancelled.is_set():
                result, failed = self.tools.call(call.name, call.args, request.seconds_left())
                record.result = result = self.secrets.mask_all(plain(result))
                text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
                record.error = (text or "the tool failed") if failed else None
            outcomes.append(Outcome(call_id, call.name, text, failed))
        return outcomes


def shared_config(
    spec: AgentSpec, model: str, tools: list[Any], servers: list[dict[str, Any]]
) -> dict[str, Any]:
    """What every model with MCP servers puts in `agent_config`."""
    return {
        "agent": spec.agent,
        "model": model,
        "mode": spec.mode or "loop",
        "system_prompt": spec.system_prompt,
        "tools": tools,
        "mcp_servers": servers,
    }


def token_count(reported: Any) -> int | None:
    return reported if type(reported) is int and 0 <= reported < 2**40 else None
