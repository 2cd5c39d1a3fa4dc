"""Attaches a run's scores to its span in Phoenix."""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import msgspec

from evaluation.clients.phoenix import Phoenix
from evaluation.errors import EvalError, InfraError
from evaluation.scoring.records import RunScore
from evaluation.traces import Trace

_SPAN_ID = re.compile(r"[0-9a-f]{16}")
# Phoenix accepts spans at once, and stores them a moment later.
_PAUSES_S = (0, 1, 3)


def span_id_of(trace: Trace) -> str | None:
    """The agent span of the run's last turn, which holds its answer."""
    spans = (trace.metadata or {}).get("spans")
    last = spans[-1] if isinstance(spans, list) and spans else None
    span_id = last.get("span_id") if isinstance(last, dict) else None
    return span_id if isinstance(span_id, str) and _SPAN_ID.fullmatch(span_id) else None


def attach_scores(phoenix: Phoenix, runs: Sequence[tuple[str, RunScore]]) -> list[RunScore]:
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
