"""Finds a request's tool calls afterwards, in a trace store. By id, and never by recency."""

import re
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.clients.access import access_to
from evaluation.clients.connection import Client
from evaluation.clients.http import error_detail
from evaluation.errors import InfraError
from evaluation.settings.http import HttpOptions, TraceLookup
from evaluation.transcripts.spans import Activity, Span, by_trace, read_activity, read_spans
from evaluation.values import load_json

_ROUTES = {
    "mlflow": "/ajax-api/2.0/mlflow/get-trace-artifact?request_id=tr-{id}",
    "jaeger": "/api/traces/{id}",
    "tempo": "/api/traces/{id}",
}
_TRACE_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])")
_POLL_S = 0.25
_REPLY_S = 10.0


@dataclass
class TraceContext:
    """The W3C trace context of one request."""

    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def headers(self) -> dict[str, str]:
        return {"traceparent": f"00-{self.trace_id}-{self.span_id}-01"}

    def follow(self, named: Any, headers: Mapping[str, str]) -> None:
        """An agent that starts a trace of its own names it in its reply."""
        told = (named, headers.get("x-trace-id"), headers.get("traceresponse"))
        if found := _TRACE_ID.search(" ".join(map(str, told)).lower()):
            self.trace_id = found[0]


class TraceStore:
    def __init__(self, lookup: TraceLookup, options: HttpOptions) -> None:
        self.wait_s = lookup.wait_s
        self.source = (
            _File(Path(lookup.source)) if lookup.kind == "otlp-file" else _Server(lookup, options)
        )

    def activity(self, context: TraceContext, deadline: float) -> Activity:
        """Spans arrive in batches, so wait for the outermost, and for no more to follow it."""
        last_try = min(deadline, time.monotonic() + self.wait_s)
        count, fault = 0, "it is not there"
        while (left := last_try - time.monotonic()) > 0:
            try:
                spans = self.source.spans(context.trace_id, min(deadline, last_try + _REPLY_S))
            except InfraError as error:
                if not error.retryable:
                    raise
                fault = fault if count else str(error)
            else:
                if len(spans) == count and _is_whole(spans, context.span_id):
                    return read_activity(spans)
                count, fault = len(spans), "only part of it is there" if spans else fault
            time.sleep(min(_POLL_S, left))
        raise InfraError(
            f"No trace {context.trace_id} from {self.source.shown}: {fault}. The agent must "
            "continue the traceparent header or reply with its trace_id. If it does, raise wait_s.",
            retryable=False,
        )


class _Server(Client):
    def __init__(self, lookup: TraceLookup, options: HttpOptions) -> None:
        # The agent's own keys and certificate are not for this server.
        own = HttpOptions(
            token_env=lookup.token_env,
            verify_tls=options.verify_tls,
            ca_bundle=options.ca_bundle,
            max_reply_mb=options.max_reply_mb,
        )
        super().__init__(access_to(lookup.source, own, role="traces.source"))
        self.route = self.url.path.rstrip("/") + _ROUTES[lookup.kind]

    def spans(self, trace_id: str, deadline: float) -> list[Span]:
        route, accept = self.route.replace("{id}", trace_id), {"accept": "application/json"}
        response = self.fetch(route, None, deadline - time.monotonic(), accept)
        text = response.text()
        if response.status == 404:
            return []
        if response.status >= 300:
            raise response.failure()
        try:
            return by_trace(read_spans(load_json(text))).get(trace_id, [])
        except (ValueError, RecursionError):
            fault = f"{response.who} sent no trace: {error_detail(text, self.secrets)}"
            raise InfraError(fault, retryable=False) from None


class _File:
    """Follows a file of JSON lines as an exporter appends to it."""

    def __init__(self, path: Path) -> None:
        self.path, self.shown, self.keys = path, str(path), list[str]()
        self._offset = path.stat().st_size if path.is_file() else 0
        self._traces: dict[str, list[Span]] = {}
        self._lock = threading.Lock()

    def spans(self, trace_id: str, _deadline: float) -> list[Span]:
        with self._lock:
            try:
                self._read_on()
            except OSError as error:
                raise InfraError(str(error.strerror)) from None
            return by_trace(self._traces.get(trace_id, [])).get(trace_id, [])

    def _read_on(self) -> None:
        with self.path.open("rb") as file:
            if self.path.stat().st_size < self._offset:  # It was rotated.
                self._offset = 0
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                with suppress(ValueError, RecursionError):  # Logs may share the file.
                    for span in read_spans(load_json(line)):
                        self._traces.setdefault(span.trace_id, []).append(span)

    def close(self) -> None:
        self._traces.clear()


def _is_whole(spans: list[Span], caller: str) -> bool:
    """A span is exported as it ends, so one whose parent is missing shows work still to come."""
    known = {"", "0" * 16, caller, *(span.span_id for span in spans)}
    return bool(spans) and all(span.parent_id in known for span in spans)
