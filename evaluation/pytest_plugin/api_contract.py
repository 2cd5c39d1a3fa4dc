"""What any agent behind HTTP should do, whatever its tools and its model."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pytest

from evaluation.agents.http import HttpAgent
from evaluation.agents.http.endpoint import NO_SUCH_ROUTE, unready_reason
from evaluation.agents.http.events import END, UnreadableError, parse, read_events
from evaluation.agents.http.exchange import Exchange
from evaluation.clients.http import error_detail
from evaluation.errors import InfraError
from evaluation.pytest_plugin.running import AgentUnderTest, fail

_GREETING = "Hello! In one sentence, what can you help with?"
_INVALID: dict[str, dict[str, Any] | None] = {
    "not-json": None,
    "no-messages": {},
    "empty-messages": {"messages": []},
    "wrong-type": {"messages": 5},
}


def health(tested: AgentUnderTest) -> None:
    with _service(tested) as agent:
        status, text = agent.endpoint.health()
    if status in NO_SUCH_ROUTE:
        fail(f"{agent.endpoint.shown} has no /health route. Add one that answers 200 when ready.")
    if reason := unready_reason(status, text):
        fail(f"The agent says that it is not ready ({reason}).")


def reply_schema(tested: AgentUnderTest) -> None:
    with _service(tested) as agent:
        content_type, data = _greet(tested, agent, stream=False)
        text = data.decode("utf-8-sig", "replace")
        body = parse(text)
    exchange = Exchange(_GREETING)
    if not (isinstance(body, dict) and exchange.take_body(body)):
        fail(f"The reply has no choices, messages or answer: {error_detail(text, agent.secrets)}")
    faults = [] if "json" in content_type else [f"its Content-Type is '{content_type}', not JSON"]
    if not (exchange.answer.strip() or exchange.calls()):
        faults.append("its answer is empty")
    if body.get("usage") and None in exchange.usage:
        faults.append("its usage lacks whole numbers for prompt_tokens and completion_tokens")
    if isinstance(body.get("choices"), list):
        faults += (fault for choice in body["choices"] for fault in _choice_faults(choice))
    _report("The reply", faults)


def invalid_body(fields: dict[str, Any] | None, tested: AgentUnderTest) -> None:
    with _service(tested) as agent:
        if fields is not None and agent.endpoint.dialect == "langflow":
            pytest.skip("a Langflow request has no required field")
        valid_part = {"model": agent.options.model} if agent.options.model else {}
        body = b'{"messages": [' if fields is None else json.dumps(valid_part | fields).encode()
        status, text = agent.endpoint.post_raw(body, tested.trials.limits.timeout_s)
    if status not in (400, 415, 422):
        sent = body.decode()
        fail(f"The body {sent} got HTTP {status}, not 400 or 422: {error_detail(text)}")


def streaming(tested: AgentUnderTest) -> None:
    with _service(tested) as agent:
        if not agent.endpoint.streams:
            pytest.skip("streaming is off for this agent")
        content_type, data = _greet(tested, agent, stream=True)
        events = list(read_events([data]))
    if "text/event-stream" not in content_type:
        fail(f"Asked to stream, the agent sent '{content_type}', not text/event-stream.")
    exchange = Exchange(_GREETING)
    faults = [] if events[-1:] == [END] else ["it does not end with [DONE]"]
    for event in events:
        if isinstance(event, dict):
            exchange.take_event(event)
            if event.get("error"):
                faults.append(f"it has an error: {error_detail(json.dumps(event), agent.secrets)}")
    if not exchange.finish_reason:
        faults.append("no chunk gives a finish_reason")
    if not (exchange.answer.strip() or exchange.calls()):
        faults.append("no chunk has content")
    _report("The stream", faults)


CHECKS: dict[str, Callable[[AgentUnderTest], None]] = {
    "health": health,
    "reply_schema": reply_schema,
    **{f"invalid_body[{name}]": partial(invalid_body, body) for name, body in _INVALID.items()},
    "streaming": streaming,
}


@contextmanager
def _service(tested: AgentUnderTest) -> Iterator[HttpAgent]:
    agent = tested.trials.agent
    if not isinstance(agent, HttpAgent):
        fail("The API-contract tests need an agent behind HTTP. Set AGENT_URL.")
    try:
        yield agent
    except InfraError as error:
        fail(str(error))
    except UnreadableError as error:
        fail(f"The agent sent what is not JSON: {error_detail(str(error), agent.secrets)}")
    except EOFError:
        fail("The stream stopped inside an event.")


def _greet(tested: AgentUnderTest, agent: HttpAgent, *, stream: bool) -> tuple[str, bytes]:
    messages = [{"role": "user", "content": _GREETING}]
    fields = {"stream": stream, "seed": 1, "session_id": tested.trials.run_id}
    deadline = time.monotonic() + tested.trials.limits.timeout_s
    with agent.endpoint.chat(messages, fields, deadline=deadline) as reply:
        if reply.status != 200:
            raise reply.failure()
        return reply.headers.get("content-type", ""), b"".join(reply.chunks())


def _choice_faults(choice: Any) -> Iterator[str]:
    message = choice.get("message") if isinstance(choice, dict) else None
    if not isinstance(message, dict):
        yield "a choice has no message"
        return
    if message.get("role") != "assistant":
        yield "a message's role is not 'assistant'"
    if not isinstance(choice.get("finish_reason"), str):
        yield "a choice has no finish_reason"


def _report(what: str, faults: list[str]) -> None:
    if faults:
        fail(f"{what} breaks the contract: {'; '.join(faults)}.")
