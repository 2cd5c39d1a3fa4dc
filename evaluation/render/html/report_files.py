"""From a report to its HTML page."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from evaluation.contracts import Suite
from evaluation.errors import CutShortError, EvalError
from evaluation.files.text import StrPath
from evaluation.files.trace_file import read_traces
from evaluation.gate.records import Report
from evaluation.render.html.cases import Side, TracedRun
from evaluation.render.html.report import render_report_html
from evaluation.scoring.records import RunScore, ScoredTraces
from evaluation.scoring.renames import TodaysNames
from evaluation.traces import Trace

# Why a judge passed each label, by case and trial.
Reasons = Mapping[tuple[str, int], Mapping[str, str]]


def html_report(
    report: Report, reasons: Reasons | None = None, baseline_reasons: Reasons | None = None
) -> str:
    """The whole page. Scoring kept no traces, so the report's files are read again."""
    sides = [_with_traces("candidate", report.suite, report.candidate, reasons or {})]
    if report.baseline and report.gate:
        sides.append(
            _with_traces("baseline", report.suite, report.baseline, baseline_reasons or {})
        )
    return render_report_html(report, chain(*sides))


def _with_traces(
    side: Side, suite: Suite, scored: ScoredTraces, judged: Reasons
) -> Iterator[TracedRun]:
    labels = [name for name, kind in scored.kinds.items() if kind == "judge"]
    ids = {run.case_id for run in scored.runs}
    read = (trace for path in scored.files for trace in _read_again(path))
    names = TodaysNames(suite, is_baseline=side == "baseline")
    traces = (names.applied_to(trace) for trace in read if names.case_id(trace) in ids)
    for run in scored.runs:
        trace = next(traces, None)
        if trace is None or not _is_trace_of(run, names.case_id(trace), trace, scored):
            raise EvalError(
                f"{scored.source} no longer holds the runs that were scored. An HTML report reads "
                "its traces twice: give it a file, not a pipe, and let any capture finish first."
            )
        if given := judged.get((trace.case_id, run.trial)):
            passes = {name: given.get(name, "") for name in labels if run.scores.get(name) == 1}
            run = replace(run, reasons=run.reasons | passes)
        yield side, trace, run


def _read_again(path: StrPath) -> Iterator[Trace]:
    if Path(path).is_file():
        with suppress(CutShortError):
            yield from read_traces(path)


def _is_trace_of(run: RunScore, case_id: str, trace: Trace, scored: ScoredTraces) -> bool:
    calls = None if trace.tool_calls is None else len(trace.tool_calls)
    found = case_id, trace.trial, trace.status, trace.latency_s, calls
    same_run = found == (run.case_id, run.trial, run.status, run.latency_s, run.calls)
    return same_run and trace.run_id in scored.run_ids
