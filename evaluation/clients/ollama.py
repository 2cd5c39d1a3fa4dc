"""What an Ollama server says of itself and its models."""

import os
from typing import Any
from urllib.parse import urlsplit

import httpx

from evaluation.errors import EvalError

DEFAULT_MODEL = "qwen3:30b"

# Without these, Ollama answers 200 to a prompt that does not fit, and drops messages from it.
REFUSE_OVERFLOW = {"truncate": False, "shift": False}

_PORTS = {"": 11434, "http": 80, "https": 443}


def ollama_url(host: str | None = None) -> str:
    """Read OLLAMA_HOST as Ollama's own client does: only a bare host gets port 11434."""
    text = (host or os.environ.get("OLLAMA_HOST") or "").strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = parts.port or _PORTS[parts.scheme]
    except (ValueError, KeyError) as error:
        raise EvalError(f"OLLAMA_HOST '{text}' is not an address. Write host:port.") from error
    name = parts.hostname or "127.0.0.1"
    name = f"[{name}]" if ":" in name else name
    return f"{parts.scheme or 'http'}://{name}:{port}{parts.path.rstrip('/')}"


def describe_model(model: str, host: str | None = None) -> dict[str, Any]:
    """The model's digest and the server's version. Raises with the fix when either is missing."""
    url = ollama_url(host)
    entry = entry_of(model, _get(url, "/api/tags"))
    if entry is None:
        raise EvalError(f"Ollama at {url} has no model '{model}'. Get it with: ollama pull {model}")
    try:
        version = _get(url, "/api/version").get("version")
    except EvalError:  # Proxies often forward only the routes that chat needs.
        version = None
    return {"model": model, "model_digest": entry.get("digest"), "ollama_version": version}


def loaded_context_size(model: str, host: str | None = None) -> int | None:
    """The context that the server gave a loaded model, if it will say."""
    try:
        return (entry_of(model, _get(ollama_url(host), "/api/ps")) or {}).get("context_length")
    except EvalError:
        return None


def entry_of(model: str, listing: dict[str, Any]) -> dict[str, Any] | None:
    """The model's entry in a reply from `/api/tags` or `/api/ps`."""
    entries = (entry for entry in listing.get("models") or [] if isinstance(entry, dict))
    return next((e for e in entries if str(e.get("name")).lower() == _tagged(model)), None)


def _tagged(model: str) -> str:
    return (model if ":" in model.rpartition("/")[2] else f"{model}:latest").lower()


def _get(url: str, route: str) -> dict[str, Any]:
    key = os.environ.get("OLLAMA_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        reply = httpx.get(url + route, headers=headers, timeout=30, follow_redirects=True)
        return dict(reply.raise_for_status().json())
    except httpx.TransportError as error:
        raise EvalError(
            f"Ollama is not answering at {url}. Start it with: ollama serve (or set OLLAMA_HOST)"
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, TypeError) as error:
        raise EvalError(f"{url} does not answer as Ollama does. Check OLLAMA_HOST.") from error
