"""Requests to one server, over connections that are kept open.

Built on http.client: it needs no extra, and leaves the CPU to 64 runs at a time.
"""

import http.client
import selectors
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import quote, urljoin

from evaluation.clients.addresses import (
    checked_url,
    host_and_port,
    login_header,
    proxy_for,
    request_headers,
    tls_context,
)
from evaluation.clients.http import Secrets, public_url, transport_error, url_secrets
from evaluation.errors import InfraError
from evaluation.settings.http import HttpOptions

_CONNECT_S = 10.0
# Under the 5 s after which uvicorn and Node close an idle connection.
_IDLE_S = 4.0
_TAIL_S = 0.05
_FAILURES = (OSError, http.client.HTTPException)
_URL_SAFE = "%/?&=:@!$'()*+,;"


@dataclass
class Response:
    """A reply whose body is still to be read."""

    status: int
    headers: dict[str, str]
    who: str
    _raw: http.client.HTTPResponse
    _socket: socket.socket
    _client: "Client"
    _deadline: float
    ended: bool = False

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives, within the time and the size allowed."""
        size, limit_mb = 0, self._client.max_reply_mb
        try:
            while not self._raw.isclosed():
                left = _seconds_until(self._deadline)
                if left < (self._socket.gettimeout() or 0) - 1:  # It costs a system call.
                    self._socket.settimeout(left)
                chunk = self._raw.read1(65536)
                if not chunk:
                    break
                size += len(chunk)
                if size > limit_mb * 2**20:
                    fault = f"sent more than {limit_mb:g} MB. Raise max_reply_mb if that is right."
                    raise InfraError(f"{self.who} {fault}", retryable=False)
                yield chunk
            if self._raw.length:
                raise http.client.IncompleteRead(b"", self._raw.length)
        except _FAILURES as error:
            raise transport_error(self.who, error, self._client.secrets) from None
        self._raw.close()
        self.ended = True

    def text(self) -> str:
        return b"".join(self.chunks()).decode("utf-8-sig", "replace")

    def skip_rest(self) -> None:
        """Wait briefly for the body's end, without which the connection cannot serve again."""
        if not self.ended and not self._raw.will_close:
            self._deadline = time.monotonic() + _TAIL_S
            with suppress(InfraError, OSError):
                self._socket.settimeout(_TAIL_S)
                self.text()


class Client:
    """Safe to share between threads. No error that it raises holds a key."""

    def __init__(self, url: str, options: HttpOptions, token: str | None, role: str) -> None:
        self.url = checked_url(url, role)
        self.max_reply_mb = options.max_reply_mb
        self.headers, keys = request_headers(self.url, options, token)
        self._origin = f"{self.url.scheme}://{self.url.netloc.rpartition('@')[2]}"
        self._tls = tls_context(options) if self.url.scheme == "https" else None
        self._proxy = proxy_for(self.url)
        self._proxy_headers = (
            login_header(self._proxy, "proxy-authorization") if self._proxy else {}
        )
        self.keys = [
            *keys,
            *url_secrets(url),
            *url_secrets(self._proxy.geturl() if self._proxy else ""),
        ]
        self.secrets = Secrets(self.keys)
        self.shown = self.secrets.mask(public_url(url))
        self._idle: list[tuple[float, http.client.HTTPConnection]] = []
        self._lock = threading.Lock()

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
        query = "&".join(filter(None, [path.partition("?")[2], self.url.query]))
        target = quote(f"{path.partition('?')[0] or '/'}{'?' if query else ''}{query}", _URL_SAFE)
        sent = {"content-type": "application/json"} if body is not None else {}
        sent |= {**headers, **self.headers}
        for _ in range(4):
            with self._exchange(target, body, sent, deadline) as response:
                if response.status not in (307, 308) and not (
                    body is None and 300 < response.status < 304
                ):
                    yield response
                    return
                place = urljoin(self._origin + target, response.headers.get("location", ""))
            if not place.startswith(f"{self._origin}/"):
                break
            target = quote(place.removeprefix(self._origin), _URL_SAFE)
        fault = f"{response.who} redirects to {public_url(place)}. Name that, if you trust it."
        raise InfraError(self.secrets.mask(fault), retryable=False)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()

    @contextmanager
    def _exchange(
        self, target: str, body: bytes | None, headers: dict[str, str], deadline: float
    ) -> Iterator[Response]:
        who = self.secrets.mask(public_url(self._origin + target))
        if self._proxy and not self._tls:
            target, headers = self._origin + target, headers | self._proxy_headers
        connection = self._connection()
        try:
            if connection.sock is None:
                connection.timeout = min(_CONNECT_S, _seconds_until(deadline) / 2)
                connection.connect()
            sock = connection.sock
            sock.settimeout(_seconds_until(deadline))
            connection.request("GET" if body is None else "POST", target, body, headers)
            _acknowledge_at_once(sock)
            raw = connection.getresponse()
        except _FAILURES as error:
            connection.close()
            raise transport_error(who, error, self.secrets) from None
        named = {name.lower(): value for name, value in raw.getheaders()}
        response = Response(raw.status, named, who, raw, sock, self, deadline)
        try:
            yield response
            response.skip_rest()
        finally:
            raw.close()
            if response.ended and not raw.will_close:
                with self._lock:
                    self._idle.append((time.monotonic(), connection))
            else:
                connection.close()

    def _connection(self) -> http.client.HTTPConnection:
        while True:
            with self._lock:
                if not self._idle:
                    break
                since, connection = self._idle.pop()
            if time.monotonic() - since < _IDLE_S and not _was_closed(connection.sock):
                return connection
            connection.close()
        host, port = host_and_port(self._proxy or self.url)
        if not self._tls:
            return http.client.HTTPConnection(host, port)
        connection = http.client.HTTPSConnection(host, port, context=self._tls)
        if self._proxy:
            connection.set_tunnel(*host_and_port(self.url), self._proxy_headers)
        return connection


def _seconds_until(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError("timed out")
    return seconds


def _acknowledge_at_once(sock: socket.socket) -> None:
    """A server that writes headers and body apart would otherwise wait 40 ms between them."""
    if hasattr(socket, "TCP_QUICKACK"):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _was_closed(sock: socket.socket) -> bool:
    """An idle connection has something to read only when the server has hung up."""
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(sock, selectors.EVENT_READ)
        return bool(selector.select(0))
