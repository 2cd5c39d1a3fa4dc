"""From a report to its HTML page."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evaluation.errors import CutShortError, EvalError
from evaluation.files.trace_file import read_traces
from evaluation.render.html.cases import Side, TracedRun
from evaluation.render.html.report import render_report_html
from evaluation.results import Report
from evaluation.scores import RunScore, ScoredTraces
from evaluation.traces import Trace


def html_report(report: Report) -> str:
    """The whole page. Scoring kept no traces, so the report's files are read again."""
    return render_report_html(report, _traced_runs(report))


def _traced_runs(report: Report) -> Iterator[TracedRun]:
    yield from _with_traces("candidate", report.candidate)
    if report.baseline and report.gate:
        yield from _with_traces("baseline", report.baseline)


def _with_traces(side: Side, scored: ScoredTraces) -> Iterator[TracedRun]:
    ids = {run.case_id for run in scored.runs}
    traces = (trace for trace in _read_again(scored.source) if trace.case_id in ids)
    for run in scored.runs:
        trace = next(traces, None)
        if trace is None or not _is_trace_of(run, trace, scored):
            raise EvalError(
                f"{scored.source} no longer holds the runs that were scored. An HTML report reads "
                "its traces twice: give it a file, not a pipe, and let any capture finish first."
            )
        yield side, trace, run


def _read_again(source: str) -> Iterator[Trace]:
    if Path(source).is_file():
        with suppress(CutShortError):
            yield from read_traces(source)


def _is_trace_of(run: RunScore, trace: Trace, scored: ScoredTraces) -> bool:
    calls = None if trace.tool_calls is None else len(trace.tool_calls)
    found = trace.case_id, trace.trial, trace.status, trace.latency_s, calls
    same_run = found == (run.case_id, run.trial, run.status, run.latency_s, run.calls)
    return same_run and trace.run_id in scored.run_ids
