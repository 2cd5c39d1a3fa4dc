"""Checks of the path taken. docs/scores.md has each formula."""

from bisect import bisect_left

from evaluation.scoring.calls import Call, signature
from evaluation.scoring.evidence import CALLS_UNSEEN, Evidence
from evaluation.scoring.pairing import is_optional
from evaluation.scoring.records import PERFECT, Score
from evaluation.wording import listed


def wasted_calls(run: Evidence) -> list[Call]:
    unpaired = [call for call in run.calls or () if call.number not in run.paired]
    if not run.case.optional_calls:
        return unpaired
    return [call for call in unpaired if not is_optional(run.case, call)]


def efficiency(run: Evidence) -> Score | None:
    if run.case.required_calls is None:
        return None
    if run.trace.status != "ok":
        return Score(0.0, "the run did not finish")
    if run.calls is None:
        return CALLS_UNSEEN
    wasted = wasted_calls(run)
    if not wasted:
        return PERFECT
    first = wasted[0]
    described = [f"call {first.number} {signature(first.name, first.args)}", *map(str, wasted[1:3])]
    more = f" and {len(wasted) - 3:,} more" if len(wasted) > 3 else ""
    useful = len(run.calls) - len(wasted)
    return Score((1 + useful) / (1 + len(run.calls)), f"not needed: {', '.join(described)}{more}")


def order(run: Evidence) -> Score | None:
    wanted = run.case.order
    if not wanted:
        return None
    if run.calls is None:
        return CALLS_UNSEEN
    turns = names_by_turn(run.calls)
    steps: dict[str, list[int]] = {}
    for step, name in enumerate(wanted):
        steps.setdefault(name, []).append(step)
    # ends[n]: the earliest step on which n + 1 steps made in order can end, in the turns so far.
    ends: list[int] = []
    for names in turns:
        # From the last, so that one turn cannot serve two steps.
        for step in sorted((n for name in set(names) for n in steps.get(name, ())), reverse=True):
            place = bisect_left(ends, step)
            ends[place : place + 1] = [step]
    if len(ends) == len(wanted):
        return PERFECT
    made = listed([" + ".join(names) for names in turns], 8) or "no calls"
    return Score(len(ends) / len(wanted), f"expected {' then '.join(wanted)}; made {made}")


def names_by_turn(calls: list[Call]) -> list[list[str]]:
    """A call without a turn is a turn of its own, in the place where it is listed."""
    if all(call.made.turn is not None for call in calls):
        calls = sorted(calls, key=lambda call: call.made.turn or 0)
    turns: dict[tuple[str, int], list[str]] = {}
    for call in calls:
        key = ("call", call.number) if call.made.turn is None else ("turn", call.made.turn)
        turns.setdefault(key, []).append(call.name)
    return list(turns.values())
