"""Scores a trace file, and attaches the scores to its spans in Phoenix."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evaluation.clients.phoenix import DEFAULT_ADDRESS, Phoenix, find_phoenix
from evaluation.contracts import Suite
from evaluation.errors import EvalError, InfraError
from evaluation.files.trace_file import read_traces
from evaluation.scoring.records import RunScore
from evaluation.scoring.renames import TodaysNames
from evaluation.scoring.scorer import Scorer
from evaluation.scoring.selection import select_cases
from evaluation.scoring.stream import score_traces
from evaluation.traces import Trace
from evaluation.wording import listed

_SPAN_ID = re.compile(r"[0-9a-f]{16}")
# Phoenix accepts spans at once, and stores them a moment later.
_PAUSES_S = (0, 1, 3)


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
                span_ids.append(_span_id_of(trace))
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
    unknown = _attach_scores(phoenix, due)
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


def _span_id_of(trace: Trace) -> str | None:
    """The agent span of the run's last turn, which holds its answer."""
    spans = (trace.metadata or {}).get("spans")
    last = spans[-1] if isinstance(spans, list) and spans else None
    span_id = last.get("span_id") if isinstance(last, dict) else None
    return span_id if isinstance(span_id, str) and _SPAN_ID.fullmatch(span_id) else None


def _attach_scores(phoenix: Phoenix, runs: Sequence[tuple[str, RunScore]]) -> list[RunScore]:
    """Takes (span id, scores), and gives back the runs whose span Phoenix does not have."""
    with closing(phoenix):

        def is_refused(span_id: str, run: RunScore) -> bool:
            body = msgspec.json.encode({"data": _annotations(span_id, run)})
            path = "/v1/span_annotations?sync=true"
            return phoenix.post(path, body, "application/json", allow=404).status == 404

        try:
            for pause in _PAUSES_S:
                time.sleep(pause if runs else 0)
                runs = [run for run in runs if is_refused(*run)]
        except InfraError as error:
            raise EvalError(f"{error}. Mend that, and run this again.") from None
    return [run for _, run in runs]


def _annotations(span_id: str, run: RunScore) -> list[dict[str, Any]]:
    verdict: str = "pass" if run.passed else "fail" if run.status == "ok" else run.status
    results = (
        {} if run.unchecked else {"passed": (verdict, float(run.passed), ", ".join(run.failed))}
    )
    for name, value in run.scores.items():
        label = "unmeasured" if name in run.unmeasured else "fail" if name in run.failed else "pass"
        results.setdefault(name, (label, value, run.reasons.get(name, "")))
    return [
        {
            "span_id": span_id,
            "name": name,
            "annotator_kind": "CODE",
            "result": {"label": label, "score": score, "explanation": reason or None},
            "metadata": {"case_id": run.case_id, "trial": run.trial},
        }
        for name, (label, score, reason) in results.items()
    ]
