"""Finds the cases that failed in a run, to be run again for diagnosis."""

from collections.abc import Sequence
from pathlib import Path

from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.scoring.file_scoring import score_files
from evaluation.scoring.records import RunScore
from evaluation.scoring.scorer import Scorer

RunsByCase = dict[str, list[RunScore]]


def failed_cases(
    suite: Suite, traces: Path, only: Sequence[str], scorers: Sequence[Scorer]
) -> RunsByCase:
    """All the runs of each selected case that failed in one, in the suite's order."""
    scored = score_files(suite, traces, only, scorers, if_missing="Make it with: evallab capture")
    if scored.problems:
        raise EvalError("\n".join(["Cannot tell which cases failed.", *scored.problems]))
    runs = scored.by_case()
    if not runs:
        raise EvalError(f"{traces} has no run of the selected cases. Run: evallab capture")
    return {
        case.id: runs[case.id]
        for case in suite.cases
        if any(run.status != "ok" or run.failed for run in runs.get(case.id, ()))
    }
