"""Scoring a run that was recorded only in part. What its record lacks passes no check."""

from typing import Any

from evaluation.scoring.evidence import Evidence, Scorer
from evaluation.scoring.records import Score, unmeasured
from evaluation.scoring.shortened import lost_to
from evaluation.traces import SHORTENED, UNSEEN_ARGUMENTS, UNSEEN_REPLIES
from evaluation.wording import listed

_READ_ARGUMENTS_OF = {
    "required_calls": ("required_calls",),
    "forbidden_calls": ("forbidden_calls",),
    "efficiency": ("optional_calls",),
    "tool_f1": ("optional_calls",),
    "multi_tool_f1": ("optional_calls",),
    "needs_approval": ("needs_approval",),
}
_F1 = ("tool_f1", "multi_tool_f1")
_NEED_EVERY_CALL = ("forbidden_calls", "tool_budget", "efficiency", *_F1)
_NEED_THE_MISSING_CALL = ("required_calls", "order", *_F1)


def has_gaps(metadata: dict[str, Any]) -> bool:
    return UNSEEN_ARGUMENTS in metadata or UNSEEN_REPLIES in metadata or SHORTENED in metadata


def heeding_gaps(run: Evidence, table: list[Scorer]) -> list[Scorer]:
    """The scorers for this run. Calls whose arguments are unknown also stop being repeats."""
    metadata = run.trace.metadata or {}
    named = metadata.get(UNSEEN_ARGUMENTS)
    bare = set(map(str, named)) if isinstance(named, list) else set()
    run.repeats = [group for group in run.repeats if group[0].name not in bare]
    return [_heeding(scorer, bare, bool(metadata.get(UNSEEN_REPLIES))) for scorer in table]


def _heeding(scorer: Scorer, bare: set[str], lacks_replies: bool) -> Scorer:
    def measure(run: Evidence) -> Score | None:
        score = scorer.measure(run)
        if score is None or not score.measured:
            return score
        keys = _READ_ARGUMENTS_OF.get(scorer.name, ())
        entries = [entry for key in keys for entry in getattr(run.case, key) or ()]
        if hidden := sorted(bare.intersection(entry.name for entry in entries if entry.args)):
            return unmeasured(f"the arguments of {listed(hidden)} were not recorded")
        if lost := lost_to(scorer, run, entries):
            return unmeasured(f"{lost} had to be shortened to fit the trace file")
        unsure = _NEED_EVERY_CALL if score.value == 1 else _NEED_THE_MISSING_CALL
        if lacks_replies and scorer.name in unsure:
            return unmeasured("some of the model's replies were not recorded, nor their calls")
        return score

    return scorer._replace(measure=measure)
