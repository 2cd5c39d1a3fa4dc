"""Finds an agent's routes under the URL that was given, and words its requests."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from evaluation.clients.access import access_to
from evaluation.clients.connection import Client, Response
from evaluation.clients.http import error_detail
from evaluation.errors import InfraError
from evaluation.settings.http import HttpOptions
from evaluation.values import json_object
from evaluation.wording import clipped

TOKEN_VARIABLE = "AGENT_API_TOKEN"
NO_SUCH_ROUTE = (404, 405)

_COMPLETIONS = "/chat/completions"
_LANGFLOW = "/api/v1/run/"
_UNWELL = ("unhealthy", "not_ready", "error", "down", "fail")


class Endpoint:
    def __init__(self, url: str, options: HttpOptions) -> None:
        self.client = Client(access_to(url, options, TOKEN_VARIABLE, "The agent's URL"))
        self.options = options
        self.shown = self.client.shown
        self.dialect = options.dialect or (
            "langflow" if _LANGFLOW in self.client.url.path else None
        )
        self.streams = options.stream and self.dialect != "langflow"
        self._routes = _chat_routes(self.client.url.path)

    @contextmanager
    def chat(
        self,
        messages: list[dict[str, Any]],
        fields: Mapping[str, Any],
        *,
        deadline: float,
        headers: Mapping[str, str] = {},
    ) -> Iterator[Response]:
        """Send a conversation. The first route that exists is the one used from then on."""
        refusals = {}
        for route in self._routes:
            body = json.dumps(self._body(route, messages, fields)).encode()
            with self.client.request(route, body, deadline=deadline, headers=headers) as response:
                if response.status not in NO_SUCH_ROUTE:
                    if response.status < 300:
                        self._routes = [route]
                    yield response
                    return
                detail = error_detail(response.text(), self.client.secrets)
                refusals[route or "/"] = f"HTTP {response.status} {clipped(detail, 100)}".strip()
        tried = "; ".join(f"{route}: {refusal}" for route, refusal in refusals.items())
        fault = f"{self.shown} has no chat route ({tried}). Give the whole URL of the route."
        raise InfraError(self.client.secrets.mask(fault), retryable=False)

    def post_raw(self, body: bytes, seconds: float) -> tuple[int, str]:
        """The status and text with which the chat route answers these very bytes."""
        return self._first_found(self._routes, body, seconds)

    def health(self, seconds: float = 10) -> tuple[int, str]:
        """The status and text of `/health`, beside the chat route or at the server's root."""
        base = self.client.url.path.partition(_LANGFLOW)[0].rstrip("/")
        base = base.removesuffix(_COMPLETIONS).removesuffix("/chat")
        routes = [f"{root}/health" for root in (base.removesuffix("/v1"), base, "")]
        return self._first_found([*dict.fromkeys(routes), "/healthz"], None, seconds)

    def _first_found(
        self, routes: list[str], body: bytes | None, seconds: float
    ) -> tuple[int, str]:
        for route in routes:
            response = self.client.fetch(route, body, seconds)
            if response.status not in NO_SUCH_ROUTE:
                break
        return response.status, self.client.secrets.mask(response.text())

    def _body(
        self, route: str, messages: list[dict[str, Any]], fields: Mapping[str, Any]
    ) -> dict[str, Any]:
        prompt = messages[-1]["content"]
        extra = dict(fields)
        seed, session_id = extra.pop("seed", None), extra.pop("session_id", None)
        stream = extra.pop("stream", self.streams)
        body: dict[str, Any]
        if self.dialect == "langflow":
            body = {"input_value": prompt, "input_type": "chat", "output_type": "chat"}
            return body | {"session_id": session_id} | self.options.body | extra
        body = {} if self.dialect == "message" else {"messages": messages}
        # Under /chat, older kits read `message` and newer ones `messages`.
        if self.dialect == "message" or (not self.dialect and route.rstrip("/").endswith("/chat")):
            body["message"] = prompt
        body["stream"] = stream
        if self.options.model:  # Only a whole OpenAI endpoint is sure to accept the rest.
            body |= {"model": self.options.model, "seed": seed}
            body |= {"stream_options": {"include_usage": True}} if stream else {}
        return body | self.options.body | extra


def _chat_routes(path: str) -> list[str]:
    base = path.rstrip("/")
    if base.endswith((_COMPLETIONS, "/chat")) or _LANGFLOW in path:
        return [path]
    if base.endswith("/v1"):
        return [base + _COMPLETIONS, base.removesuffix("/v1") + _COMPLETIONS]
    below = [base + _COMPLETIONS, f"{base}/v1{_COMPLETIONS}", f"{base}/chat"]
    return [path, *below] if base else [*below, "/"]


def unready_reason(status: int, text: str) -> str | None:
    """Why a reply of the health route says that the agent is not ready."""
    health = json_object(text)
    unwell = str(health.get("status")).lower() in _UNWELL
    if status >= 300 or unwell or health.get("agent_initialized") is False:
        return f"HTTP {status}: {error_detail(text)}".removesuffix(": ")
    return None
