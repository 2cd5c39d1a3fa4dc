"""Finds what an agent did in the spans of OpenTelemetry or MLflow.

for spans in by_trace(read_spans(document)).values():
    calls = read_activity(spans).calls
"""

from evaluation.transcripts.spans.activity import Activity, read_activity
from evaluation.transcripts.spans.envelopes import holds_spans, read_spans
from evaluation.transcripts.spans.span import Span, by_trace

__all__ = ["Activity", "Span", "by_trace", "holds_spans", "read_activity", "read_spans"]
