"""What the OpenAI and Anthropic SDKs have in common: their set-up and their failures."""

import os
import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import httpx2

from evaluation.clients.access import access_to
from evaluation.clients.connection import Client, transport_to
from evaluation.clients.http import status_error, transport_error
from evaluation.clients.ollama import entry_of, server_version
from evaluation.clients.providers import ContextFullError, Reply
from evaluation.errors import AgentError, EvalError, InfraError, suggest
from evaluation.settings.agents import AgentParts
from evaluation.values import load_json

_OVERFLOW = re.compile(
    r"context.(length|window|size|limit)|prompt is too long|maximum model length", re.I
)


class SdkModel:
    sdk: Any
    client_class: Any
    usual_url: str
    default_settings: dict[str, Any] = {}

    def __init__(self, model: str, parts: AgentParts) -> None:
        self.model, self.settings = model, self.default_settings | parts.model_options
        prefix = self.sdk.__name__.upper()
        url = parts.base_url or os.environ.get(f"{prefix}_BASE_URL") or self.usual_url
        # The provider's own key never goes to another server unasked.
        own_server = not parts.base_url or url.startswith(self.usual_url.rstrip("/") + "/")
        own_server |= url == self.usual_url
        self.access = access_to(url, parts.http, f"{prefix}_API_KEY" if own_server else None)
        self.elsewhere = not url.startswith(self.usual_url)
        if not (self.elsewhere or self.access.token or self.access.headers):
            raise EvalError(
                f"{prefix}_API_KEY is not set. Export it or put it in .env; for another server, "
                "pass --base-url."
            )
        self.plain = Client(self.access, "The model server")
        self.keys, self.is_ollama = self.access.keys, False
        root, _, query = self.access.url.partition("?")
        self.client = self.client_class(
            base_url=self.base_of(root.rstrip("/")),
            api_key=self.access.token or "none",
            default_headers=self.access.headers,
            default_query=dict(httpx2.QueryParams(query)),
            http_client=httpx2.Client(transport=transport_to(self.access)),
            max_retries=0,  # Capture retries, and counts the attempts.
        )

    def base_of(self, url: str) -> str:
        """A server's address, with or without `/v1`, as the SDK expects it."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        name = self.sdk.__name__
        config: dict[str, Any] = {"base_url": self.access.shown, "model_settings": self.settings}
        config["versions"] = {name: version(name)}
        served = self._served_models()
        if self.elsewhere and (ollama := server_version(self.plain)):
            self.is_ollama = config["hides_unknown_tools"] = True
            config["versions"]["ollama-server"] = ollama
            served += [model.removesuffix(":latest") for model in served]
            config["model_digest"] = self._ollama_says("/api/tags", "digest")
            # Only here is the list known to be whole: gateways and aliases serve unlisted names.
            if self.model.lower() not in map(str.lower, served):
                fix = suggest(self.model, served) if served else f"Run: ollama pull {self.model}"
                raise EvalError(f"{self.plain.who} has no model '{self.model}'. {fix}")
        return config

    def post(self, create: Callable[..., Any], **request: Any) -> dict[str, Any]:
        """The reply as it was sent, since the SDKs' types take other servers' shapes on trust."""
        who, secrets = self.plain.who, self.plain.secrets
        try:
            return dict(load_json(create(model=self.model, **request).http_response.content))
        except self.sdk.APIStatusError as error:
            reply = error.response
            failure = status_error(who, reply.status_code, reply.headers, reply.text, secrets)
            if reply.status_code in (400, 413, 422) and _OVERFLOW.search(reply.text):
                raise ContextFullError(f"the model's context ({failure})") from None
            if "error parsing tool call" in reply.text or "tool_use_failed" in reply.text:
                raise AgentError(f"the model's call could not be read: {failure}") from None
            raise failure from None
        except self.sdk.APIConnectionError as error:
            raise transport_error(who, error.__cause__ or error, secrets) from None

    def refuse_truncation(self, reply: Reply) -> Reply:
        """On these routes, Ollama cuts a prompt that does not fit and answers 200."""
        size = self._ollama_says("/api/ps", "context_length") if self.is_ollama else None
        if size and (reply.input_tokens or 0) + (reply.output_tokens or 0) >= size:
            raise ContextFullError(f"the context of {size} tokens; use ollama/MODEL with num_ctx")
        return reply

    def close(self) -> None:
        self.client.close()
        self.plain.close()

    def _served_models(self) -> list[str]:
        """Also shows, at no cost, that the server is up and takes the key."""
        try:
            listing = self.client.models.with_raw_response.list(timeout=30).http_response.json()
            return [str(entry["id"]) for entry in listing["data"]]
        except self.sdk.APIStatusError as error:
            if error.status_code != 401:  # Many servers, and many keys, only chat.
                return []
            refusal = status_error(self.plain.who, 401, {}, error.response.text, self.plain.secrets)
            raise EvalError(f"{refusal}. Name the key's variable with --token-env.") from None
        except self.sdk.APIConnectionError as error:
            outage = transport_error(self.plain.who, error.__cause__ or error, self.plain.secrets)
            raise EvalError(f"{outage}. Start it, or correct its URL or TLS settings.") from None
        except (ValueError, KeyError, TypeError):
            return []

    def _ollama_says(self, route: str, key: str) -> Any:
        try:
            return entry_of(self.model, self.plain.ask(route)).get(key)
        except InfraError:
            return None
