"""Exports spans off the agent's thread, with their inputs and outputs where Phoenix shows them."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from openinference.instrumentation.strands_agents import StrandsAgentsToOpenInferenceProcessor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import (
    BatchSpanProcessor,
    ConsoleSpanExporter,
    SpanExporter,
    SpanExportResult,
)

from evaluation import privacy
from evaluation.clients.phoenix import Phoenix, project_name
from evaluation.errors import InfraError
from evaluation.values import plain
from evaluation.wording import counted

_REST_AFTER_FAILURE_S = 30


@contextmanager
def exporting(
    phoenix: Phoenix | None, to_console: bool, redact: bool, tell: Callable[[str], None]
) -> Iterator[None]:
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):  # Else the agent's own setup stays in place.
        provider = TracerProvider()
        trace.set_tracer_provider(provider)
    outlets: list[SpanExporter] = [ConsoleSpanExporter(out=sys.stderr)] if to_console else []
    if phoenix:
        outlets.append(_ToPhoenix(phoenix, tell))
        held = "masked" if redact else "customer text included"
        tell(f"Sending spans ({held}) to {phoenix.who}, project {project_name()}.")
    processor = BatchSpanProcessor(
        _Preparing(outlets, redact),
        max_queue_size=20_000,
        schedule_delay_millis=500,
        max_export_batch_size=128,
    )
    provider.add_span_processor(processor)
    try:
        yield
    finally:
        processor.shutdown()  # type: ignore[no-untyped-call]


class _Preparing(SpanExporter):
    """Works on copies, so that the agent's own exporters get its spans unchanged."""

    def __init__(self, outlets: list[SpanExporter], redact: bool) -> None:
        self.outlets = outlets
        self.redact = redact
        self.converter = StrandsAgentsToOpenInferenceProcessor()
        self.resource = Resource({"openinference.project.name": project_name()})
        self.unfinished: dict[int, list[ReadableSpan]] = {}

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        ready = []
        for span in spans:
            copy = self._rebuilt(span, plain(_texts_of(span)))
            self.converter.on_end(copy)
            if not self.redact:
                ready.append(copy)
                continue
            # Masked a trace at a time: what one span shows to be a secret may be bare in another.
            self.unfinished.setdefault(span.context.trace_id, []).append(copy)
            if span.parent is None:
                ready += self._masked(self.unfinished.pop(span.context.trace_id))
        self._pass_on(ready)
        return SpanExportResult.SUCCESS

    def shutdown(self) -> None:
        while self.unfinished:
            self._pass_on(self._masked(self.unfinished.popitem()[1]))
        for outlet in self.outlets:
            outlet.shutdown()

    def _pass_on(self, spans: list[ReadableSpan]) -> None:
        for outlet in self.outlets if spans else ():
            outlet.export(spans)

    def _masked(self, spans: list[ReadableSpan]) -> list[ReadableSpan]:
        return list(map(self._rebuilt, spans, privacy.redact(list(map(_texts_of, spans)))))

    def _rebuilt(self, span: ReadableSpan, texts: list[Any]) -> ReadableSpan:
        name, attributes, events, description = texts
        return ReadableSpan(
            name=name,
            context=span.context,
            parent=span.parent,
            resource=self.resource,
            attributes=attributes,
            events=[
                Event(title, details, event.timestamp)
                for (title, details), event in zip(events, span.events, strict=True)
            ],
            kind=span.kind,
            status=trace.Status(span.status.status_code, description),
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
        )


def _texts_of(span: ReadableSpan) -> list[Any]:
    """Every part of a span that is exported and can hold a customer's words."""
    events = [[event.name, dict(event.attributes or {})] for event in span.events]
    return [span.name, dict(span.attributes or {}), events, span.status.description]


class _ToPhoenix(SpanExporter):
    """OTLP over HTTP. The stock exporter retries and logs each failure, which holds up the exit."""

    def __init__(self, phoenix: Phoenix, tell: Callable[[str], None]) -> None:
        self.phoenix = phoenix
        self.tell = tell
        self.lost = 0
        self.cause = ""
        self.resting_until = 0.0

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if time.monotonic() >= self.resting_until:
            body = encode_spans(spans).SerializeToString()
            try:
                self.phoenix.post("/v1/traces", body, "application/x-protobuf")
                return SpanExportResult.SUCCESS
            except InfraError as error:
                self.cause = str(error)
                self.resting_until = time.monotonic() + _REST_AFTER_FAILURE_S
        self.lost += len(spans)
        return SpanExportResult.FAILURE

    def shutdown(self) -> None:
        self.phoenix.close()
        if self.lost:
            self.tell(f"{counted(self.lost, 'span')} did not arrive: {self.cause}.")
