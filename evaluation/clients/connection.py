"""Requests to one server through httpx, each within a deadline and a size."""

import json
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx2

from evaluation import __version__
from evaluation.clients.access import Access
from evaluation.clients.http import Secrets, public_url, status_error, transport_error
from evaluation.errors import EvalError, InfraError
from evaluation.values import json_or

# Idle for under the 5 s after which uvicorn and Node close a connection.
_POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=4)
_TAIL_S = 0.05
_FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, OSError)

# Of the request that this thread is making.
_deadline = ContextVar[float]("deadline")


class TooLargeError(InfraError):
    """This one prompt or reply does not fit. The server may well manage the next."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=False)


class Response:
    """A reply whose body is read as it arrives."""

    def __init__(self, raw: httpx2.Response, who: str, client: "Client") -> None:
        self.status, self.headers, self.who = raw.status_code, raw.headers, who
        self._client = client
        self._body = raw.iter_bytes()
        self._text: str | None = None

    def chunks(self) -> Iterator[bytes]:
        size, limit_mb = 0, self._client.access.max_reply_mb
        try:
            for chunk in self._body:
                size += len(chunk)
                if size > limit_mb * 2**20:
                    fault = f"sent more than {limit_mb:g} MB. Raise max_reply_mb if that is right."
                    raise TooLargeError(f"{self.who} {fault}")
                yield chunk
        except _FAILURES as error:
            raise transport_error(self.who, error, self._client.secrets) from None

    def text(self) -> str:
        if self._text is None:
            self._text = b"".join(self.chunks()).decode("utf-8-sig", "replace")
        return self._text

    def failure(self) -> InfraError:
        return status_error(self.who, self.status, self.headers, self.text(), self._client.secrets)


class Client:
    """Safe to share between threads. No error that it raises holds a key.

    Errors call the server by its `name`, or without one by the address of the request.
    """

    connect_s = 10.0

    def __init__(self, access: Access, name: str = "") -> None:
        self.access, self.keys, self.shown = access, access.keys, access.shown
        self.url = urlsplit(access.url)
        self.who = name and f"{name} at {self.shown}"
        self.secrets = Secrets(access.keys)
        self.headers = {"User-Agent": f"agent-eval-lab/{__version__}"} | access.with_bearer()
        # Not httpx's Client, whose cookies would carry one run's session into the next.
        self._transport = transport_to(access)

    @contextmanager
    def request(
        self,
        path: str,
        body: bytes | None = None,
        *,
        deadline: float,
        headers: Mapping[str, str] = {},
    ) -> Iterator[Response]:
        """GET, or POST a JSON body. Redirects stay on this server, so that keys do too."""
        path, _, query = path.partition("?")
        query = "&".join(filter(None, [query, self.url.query]))
        url = self.url._replace(path=path or "/", query=query, fragment="").geturl()
        sent = {} if body is None else {"Content-Type": "application/json"}
        sent |= {name.title(): value for name, value in headers.items()} | self.headers
        # After any other, a POST would go on as a GET.
        redirects = (301, 302, 303, 307, 308) if body is None else (307, 308)
        fault = "redirects again and again. Name the address that it should end at."
        for _ in range(4):
            with self._exchange(url, body, sent, deadline) as response:
                if response.status not in redirects:
                    yield response
                    return
            url = urljoin(url, response.headers.get("location", ""))
            if not url.startswith(f"{self.url.scheme}://{self.url.netloc}/"):
                fault = f"redirects to {public_url(url)}. Name that, if you trust it."
                break
        raise InfraError(self.secrets.mask(f"{response.who} {fault}"), retryable=False)

    def fetch(
        self, path: str, body: bytes | None, seconds: float, headers: Mapping[str, str] = {}
    ) -> Response:
        """The reply, of whatever status, with its text read."""
        deadline = time.monotonic() + seconds
        with self.request(path, body, deadline=deadline, headers=headers) as response:
            response.text()
        return response

    def ask(self, route: str, body: Any = None, seconds: float = 30) -> dict[str, Any]:
        """A JSON API's answer. Routes start at the server's root, not at `/v1`."""
        path = self.url.path.rstrip("/").removesuffix("/v1") + route
        reply = self.fetch(path, None if body is None else json.dumps(body).encode(), seconds)
        if reply.status >= 300:
            raise reply.failure()
        if not isinstance(found := json_or(reply.text(), None), dict):
            raise InfraError(f"{self.who} did not answer {route} with a JSON object")
        return found

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def _exchange(
        self, url: str, body: bytes | None, headers: dict[str, str], deadline: float
    ) -> Iterator[Response]:
        who = self.who or self.secrets.mask(public_url(url))
        _deadline.set(deadline)
        try:
            left = _seconds_left()
            timeout = {"connect": min(self.connect_s, left / 2), "write": left, "read": left}
            method = "GET" if body is None else "POST"
            request = httpx2.Request(
                method, url, headers=headers, content=body, extensions={"timeout": timeout}
            )
            raw = self._transport.handle_request(request)
        except _FAILURES as error:
            raise transport_error(who, error, self.secrets) from None
        with closing(raw):
            _hold_to_deadline(raw.extensions["network_stream"])
            _acknowledge_at_once(raw.extensions["network_stream"])
            response = Response(raw, who, self)
            yield response
            # Wait briefly for the body's end, without which the connection cannot serve again.
            _deadline.set(time.monotonic() + _TAIL_S)
            with suppress(InfraError):
                list(response.chunks())


def transport_to(access: Access) -> httpx2.HTTPTransport:
    # Loading the system's certificates is slow, and plain HTTP has no use for them.
    verify = access.url.startswith("https:") and access.verify
    try:
        return httpx2.HTTPTransport(verify=verify, proxy=access.proxy, limits=_POOL)
    except (httpx2.InvalidURL, ValueError, ImportError):
        variable = f"{urlsplit(access.url).scheme.upper()}_PROXY"
        raise EvalError(f"{variable} must be http://host:port. Mend it, or set NO_PROXY.") from None
    except OSError as error:
        raise EvalError(
            f"SSL_CERT_FILE: cannot use it for TLS ({error}). Name a PEM file."
        ) from None


def _seconds_left() -> float:
    seconds = _deadline.get() - time.monotonic()
    if seconds <= 0:
        raise TimeoutError("timed out")
    return seconds


def _hold_to_deadline(stream: Any) -> None:
    """httpx gives each read the whole timeout afresh, so a slow drip would never run out of it."""
    stream.read = lambda size, timeout=None: type(stream).read(stream, size, _seconds_left())


def _acknowledge_at_once(stream: Any) -> None:
    """A server that writes headers and body apart would otherwise wait 40 ms between them."""
    with suppress(AttributeError, OSError):  # Only Linux has the option.
        stream.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
