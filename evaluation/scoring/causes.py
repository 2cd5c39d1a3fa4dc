"""Why a run failed, in words that leave out the particulars, so that like failures read alike."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter

from evaluation.contracts import AnswerSpec
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.matching import key_checks, matches
from evaluation.scoring.metrics.answer import tells
from evaluation.scoring.metrics.deterministic import forbidden_made, forbidden_numbers
from evaluation.scoring.metrics.trajectory import wasted_calls
from evaluation.scoring.records import Cause
from evaluation.wording import clipped

_number = attrgetter("number")
_STOPPED = {"agent_error": "the agent did not finish", "infra_error": "a failure outside the agent"}


def causes_of(
    run: Evidence, failed: tuple[str, ...], unmeasured: tuple[str, ...]
) -> tuple[Cause, ...]:
    """Each fault once, though several metrics may have caught it."""
    if run.trace.status != "ok":
        # What else an unfinished run lacks follows from this, but a forbidden call does not.
        stopped = _cause(_STOPPED[run.trace.status], run.trace.error or "no message")
        return (stopped, *dict.fromkeys(_forbidden(run)))
    masked: list[str] = []
    if run.trace.redaction is not None:
        from evaluation.scoring.masked import doubted

        masked = doubted(run, _EXPLAINERS)
    found: list[Cause] = []
    # These two only count or judge what the others name, so they speak when nothing else does.
    silent = {"tool_budget": "efficiency" in failed, "outcome": len(failed) > 1}
    for metric in failed:
        if metric in unmeasured:
            found.append(_cause(f"{_named(metric)} could not be measured"))
        elif silent.get(metric):
            continue
        elif metric in _EXPLAINERS and metric not in masked:
            found += _EXPLAINERS[metric](run)
        else:
            found.append(_cause(f"{_named(metric)} is under its pass mark"))
    return tuple(dict.fromkeys(found))


def _required(run: Evidence) -> Iterator[Cause]:
    for pair in run.pairs:
        if pair.credit == 1:
            continue
        tool, call = _named(pair.entry.name), pair.call
        if call is None:
            yield _cause(f"no call to {tool}" if run.calls else "no tool was called")
        elif call.args is None:
            yield _cause(f"malformed arguments to {tool}")
        elif wrong := pair.wrong():
            for place, _, _ in wrong:
                yield _cause(f"the wrong {_named(str(place[0])) if place else 'input'} for {tool}")
        elif call.made.error:
            yield _cause(f"{tool} failed", str(call.made.error))
        else:
            yield _cause(f"{tool} succeeded, but should have failed")


def _forbidden(run: Evidence) -> Iterator[Cause]:
    return (_cause(f"a forbidden call to {_named(call.name)}") for call in forbidden_made(run))


def _extra(run: Evidence) -> Iterator[Cause]:
    forbidden = forbidden_numbers(run)
    needed = [call for call in run.calls or () if call.number in run.paired]
    for call in wasted_calls(run):
        if call.number in forbidden:
            yield _cause(f"a forbidden call to {_named(call.name)}")
            continue
        following = bisect(needed, call.number, key=_number)
        if following < len(needed):
            place = f"before {_named(needed[following].name)}"
        elif needed:
            place = f"after {_named(needed[-1].name)}"
        else:
            place = "instead of a required call" if run.pairs else "where none is needed"
        yield _cause(f"an extra {_named(call.name)} {place}")


def _loops(run: Evidence) -> Iterator[Cause]:
    for group in run.repeats:
        if run.excess(group, run.case.max_repeats):
            yield _cause(f"{_named(group[0].name)} repeated with the same arguments")


def _invalid(run: Evidence) -> Iterator[Cause]:
    for call in run.calls or ():
        if call.args is None:
            yield _cause(f"malformed arguments to {_named(call.name)}")
        elif run.toolbox.violation(call.name, call.args):
            yield _cause(f"arguments that break the schema of {_named(call.name)}")


def _invented(run: Evidence) -> Iterator[Cause]:
    for call in run.calls or ():
        if call.name not in run.toolbox.schemas:
            yield _cause(f"a call to {_named(call.name)}, which is not a tool")


def _state(run: Evidence) -> Iterator[Cause]:
    for key, wanted, found in key_checks(run.case.end_state or {}, run.trace.end_state, "value"):
        if not matches(wanted, found):
            yield _cause(f"the wrong {_named(key)} in the end state")


def _answer(run: Evidence) -> Iterator[Cause]:
    spec, text = run.case.answer or AnswerSpec(), run.trace.answer
    if not all(tells(text, item) for item in spec.contains):
        yield _cause("the answer lacks what it must say" if text.strip() else "an empty answer")
    if any(tells(text, item) for item in spec.excludes):
        yield _cause("the answer says what it must not")


@lru_cache(maxsize=4096)
def _named(name: str) -> str:
    """Backticks mark a name, so it cannot hold one itself."""
    return f"`{clipped(name, 80).replace('`', '%60')}`"


# Thousands of runs fail in a handful of ways, and can hold the same records.
@lru_cache(maxsize=4096)
def _cause(signature: str, error: str = "") -> Cause:
    return Cause(signature, clipped(error, 300))


_EXPLAINERS: dict[str, Callable[[Evidence], Iterable[Cause]]] = {
    "required_calls": _required,
    "forbidden_calls": _forbidden,
    "tool_budget": lambda _: [_cause("more calls than the budget allows")],
    "retry_loops": _loops,
    "call_validity": _invalid,
    "known_tools": _invented,
    "answer": _answer,
    "end_state": _state,
    "outcome": lambda _: [_cause("only the outside checker failed the run")],
    "efficiency": _extra,
    "order": lambda run: [_cause(f"not {' then '.join(map(_named, run.case.order))}")],
}
