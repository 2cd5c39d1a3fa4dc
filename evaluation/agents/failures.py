"""Tells the infrastructure's failures from the agent's own."""

from collections.abc import Iterator
from contextlib import suppress

from evaluation.errors import AgentError, InfraError

# In a run's metadata for as long as the agent is waiting out a rate limit.
THROTTLED = "throttled"

# By name, so that no SDK has to be imported: HTTP clients, model providers' SDKs, Strands.
_OUTAGES = frozenset(
    {
        "APIConnectionError",
        "ClientConnectionError",
        "ConnectionError",
        "EndpointConnectionError",
        "IncompleteRead",
        "ModelThrottledException",
        "NoCredentialsError",
        "RateLimitError",
        "Timeout",
        "TransportError",
        "URLError",
        "gaierror",
    }
)
_REFUSED_ACCESS = frozenset({401, 402, 403, 404, 407})
_PASSING = frozenset({408, 429})
_OLLAMA_MID_STREAM = -1


def as_infra_error(error: BaseException) -> InfraError | None:
    """The outage behind this error, or `None` when it is the agent's own doing."""
    for cause in _causes(error):
        if isinstance(cause, InfraError):
            return cause
        if isinstance(cause, AgentError):
            return None
        status = _http_status(cause)
        if status is None:
            if any(kind.__name__ in _OUTAGES for kind in type(cause).__mro__):
                return InfraError(explain(cause))
        elif status in _REFUSED_ACCESS:
            return InfraError(f"HTTP {status}: {explain(cause)}", retryable=False)
        elif status in _PASSING or status >= 500 or status == _OLLAMA_MID_STREAM:
            return InfraError(f"HTTP {status}: {explain(cause)}")
    return None


def held_up(seconds: float) -> str:
    """Why a run is not to blame for missing its time limit."""
    return (
        f"while other runs blocked the event loop for {seconds:.1f} s. An async agent must await "
        "its slow calls (wrap them in asyncio.to_thread), or be captured with --concurrency 1"
    )


def explain(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:  # An agent's own exception may fail even at this.
        message = ""
    if isinstance(error, AgentError | InfraError):
        return message
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def _causes(error: BaseException, depth: int = 0) -> Iterator[BaseException]:
    yield error
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    for cause in inner:
        if cause is not None and depth < 10:
            yield from _causes(cause, depth + 1)


def _http_status(error: BaseException) -> int | None:
    with suppress(Exception):  # A foreign exception's properties may raise anything.
        response = getattr(error, "response", None)
        for holder in (error, response):
            for name in ("status_code", "status"):
                status = getattr(holder, name, None)
                if isinstance(status, int):
                    return status
        if isinstance(response, dict):  # botocore, and so Bedrock.
            return int(response["ResponseMetadata"]["HTTPStatusCode"])
    return None
