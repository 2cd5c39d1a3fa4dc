"""Scores a trace file, and attaches the scores to its spans in Phoenix."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evaluation.clients.phoenix import DEFAULT_ADDRESS, find_phoenix
from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.files.trace_file import read_traces
from evaluation.runner.telemetry.annotations import attach_scores, span_id_of
from evaluation.scoring.metrics import Scorer
from evaluation.scoring.renames import TodaysNames
from evaluation.scoring.selection import select_cases
from evaluation.scoring.stream import score_traces
from evaluation.traces import Trace
from evaluation.wording import listed


class Annotated(NamedTuple):
    """`problems` name the runs that got no scores."""

    where: str
    attached: int
    runs: int
    problems: list[str]


def annotate_spans(
    suite: Suite, path: Path, *, only: Sequence[str] = (), scorers: Sequence[Scorer] = ()
) -> Annotated:
    selected = {case.id for case in select_cases(suite, only)}
    names = TodaysNames(suite, is_baseline=False)
    span_ids: list[str | None] = []

    def traces() -> Iterator[Trace]:
        for trace in read_traces(path):
            if names.case_id(trace) in selected:
                span_ids.append(span_id_of(trace))
                yield trace

    scored = score_traces(suite, traces(), scorers=scorers)
    if not scored.runs:
        raise EvalError(f"{path} has no runs of the selected cases. Check --suite.")
    if not any(span_ids):
        raise EvalError(
            f"{path} holds no span ids. Start Phoenix, then capture a Strands agent again."
        )
    phoenix = find_phoenix()
    if phoenix is None:
        raise EvalError(
            f"Phoenix is not at {DEFAULT_ADDRESS}. Start it, or set PHOENIX_COLLECTOR_ENDPOINT."
        )
    pairs = list(zip(span_ids, scored.runs, strict=True))
    due = [(span_id, run) for span_id, run in pairs if span_id and not run.input_changed]
    unknown = attach_scores(phoenix, due)
    left_out = {
        "Phoenix does not have the span of": unknown,
        "No span id was kept for": [run for span_id, run in pairs if not span_id],
        "The input has changed for": [run for span_id, run in pairs if run.input_changed],
    }
    problems = [
        f"{why} {listed([f'{run.case_id} trial {run.trial}' for run in runs])}. Capture again."
        for why, runs in left_out.items()
        if runs
    ]
    return Annotated(phoenix.who, len(due) - len(unknown), len(pairs), scored.problems + problems)
