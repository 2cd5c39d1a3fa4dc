"""How to talk to an agent behind HTTP: the `[http]` settings. See docs/http-agents.md."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta

from evaluation.contracts import Name, Spec
from evaluation.errors import EvalError

Dialect = Literal["openai", "message", "langflow"]


class TraceLookup(Spec, frozen=True):
    """A trace store that holds the tool calls which the agent's replies leave out."""

    kind: Literal["mlflow", "jaeger", "tempo", "otlp-file"]
    source: Name
    token_env: Name | None = None
    wait_s: Annotated[float, Meta(gt=0, le=3600)] = 15.0


class HttpOptions(Spec, frozen=True):
    """Keys stay in the environment: name them in `token_env`, or as `${NAME}` in a header."""

    headers: dict[str, str] = {}
    token_env: Name | None = None
    verify_tls: bool = True
    ca_bundle: Name | None = None
    client_cert: Name | None = None
    client_key: Name | None = None
    stream: bool = True
    dialect: Dialect | None = None
    model: Name | None = None
    body: dict[str, Any] = {}
    shows_calls: bool | None = None
    max_reply_mb: Annotated[float, Meta(gt=0, le=4096)] = 16.0
    traces: TraceLookup | None = None


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    """From `--header 'Name: value'`. A faulty one is not shown, since it may hold a key."""
    parts = [line.partition(":") for line in lines]
    for number, (name, colon, _) in enumerate(parts, 1):
        if not (colon and name.strip()):
            raise EvalError(f"--header number {number} is not a header. Write 'Name: value'.")
    return {name.strip(): value.strip() for name, _, value in parts}
