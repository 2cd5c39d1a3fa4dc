"""From trace files to a report."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from evaluation.contracts import Case, Suite
from evaluation.errors import EvalError, suggest
from evaluation.files.trace_file import read_traces
from evaluation.files.trace_sources import TraceSource
from evaluation.files.watch import watched_hashes
from evaluation.gate.config import staleness
from evaluation.gate.verdict import apply_gate
from evaluation.results import Report
from evaluation.scorers import Scorer
from evaluation.scorers.custom import CustomScorer
from evaluation.scores import RunScore
from evaluation.traces import Trace
from evaluation.workflows.file_scoring import HERE, Spread, score_files

if TYPE_CHECKING:
    from evaluation.workflows.judge_scores import JudgeScores


def build_report(
    suite: Suite,
    traces: TraceSource,
    baseline: TraceSource | None = None,
    *,
    only: Sequence[str] = (),
    scorers: Sequence[Scorer | CustomScorer] = (),
    watch: Sequence[str] = (),
    judge: "JudgeScores | None" = None,
    spread: Spread = HERE,
) -> Report:
    """Score both sides afresh, and gate. The run is stale if the files in `watch` changed."""
    if judge:  # Its scorers take note of what they see, which other processes could not pass back.
        if spread.scheduler:
            raise EvalError(
                "A judge's verdicts are not scored on a cluster. Leave out --scheduler."
            )
        spread = HERE
    score = partial(score_files, suite, only=only, spread=spread)
    ours = [*scorers, *(judge.run_scorers() if judge else ())]
    candidate = score(traces, scorers=ours, if_missing="Make it with: evallab capture")
    reference = None
    if baseline is not None:
        theirs = [*scorers, *(judge.baseline_scorers() if judge else ())]
        reference = score(baseline, scorers=theirs, if_missing="Cut it with: evallab baseline")
    if judge:
        candidate.problems += judge.problems(candidate, only)
    if watch and candidate.runs and (stale := staleness(candidate.watched, watched_hashes(watch))):
        candidate.problems.append(
            f"The traces in {candidate.source} are stale: {stale}. Run: evallab capture"
        )
    report = apply_gate(suite, candidate, reference, only=only)
    if judge:
        judge.add_to(report)
    if not watch:
        report.notes.append("Freshness was not checked: no 'watch' setting covers these traces.")
    return report


def runs_of_case(report: Report, case_id: str) -> tuple[Case, list[tuple[str, Trace, RunScore]]]:
    """A case and its (side, trace, scores). Scoring kept no traces, so they are read again."""
    cases = {case.id: case for case in report.suite.cases}
    if case_id not in cases:
        raise EvalError(f"The suite has no case '{case_id}'. {suggest(case_id, cases)}")
    found = []
    for side, scored in (("run", report.candidate), ("baseline", report.baseline)):
        if scored and (runs := [run for run in scored.runs if run.case_id == case_id]):
            traces = (trace for trace in read_traces(scored.files) if trace.case_id == case_id)
            pairs = sorted(zip(runs, traces, strict=False), key=lambda pair: pair[0].trial)
            found += [(side, trace, run) for run, trace in pairs]
    if not found:
        raise EvalError(f"No run of '{case_id}' was scored. Check --only, or run: evallab capture")
    return cases[case_id], found
