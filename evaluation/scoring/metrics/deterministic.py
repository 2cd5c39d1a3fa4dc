"""Checks of what was called and what was left behind. docs/scores.md has each formula."""

from collections.abc import Iterator
from math import fsum

from evaluation.contracts import CallSpec
from evaluation.scoring.attempts import EarlierCall, in_attempt
from evaluation.scoring.calls import Call, fully_matches, shortfalls, signature
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.hiding import has_mask, hides, hides_arguments, hides_pairing
from evaluation.scoring.matching import in_words, key_checks, matches, mismatches
from evaluation.scoring.pairing import Pair
from evaluation.scoring.reads import (
    CALLS_IF_SEEN,
    EARLIER_ATTEMPTS,
    END_STATE,
    TOOLBOX,
    calls,
    checked_by,
    no_tool,
    whole_arguments,
)
from evaluation.scoring.records import PERFECT, Cause, Score, unmeasured
from evaluation.scoring.scorer import any_case, named, scorer
from evaluation.scoring.toolbox import UnreadableSchemaError
from evaluation.wording import clipped, counted, listed, quoted

_NOT_RUN = unmeasured("the contract asks whether a call succeeds, and in select mode none is run")


@scorer(reads=[], scores_unfinished=True)
def completed(run: Evidence) -> Score:
    if run.trace.status == "ok":
        return PERFECT
    return Score(0.0, f"{run.trace.status}: {clipped(run.trace.error or 'no message', 300)}")


def _required_faults(run: Evidence) -> Iterator[str | Cause]:
    for pair in run.pairs:
        if pair.credit == 1:
            continue
        tool, call = named(pair.entry.name), pair.call
        if call is None:
            yield f"no call to {tool}" if run.calls else "no tool was called"
        elif call.args is None:
            yield f"malformed arguments to {tool}"
        elif wrong := pair.wrong():
            for place, _, _ in wrong:
                yield f"the wrong {named(str(place[0])) if place else 'input'} for {tool}"
        elif call.made.error:
            yield Cause(f"{tool} failed", str(call.made.error))
        else:
            yield f"{tool} succeeded, but should have failed"


@scorer(
    reads=[calls(arguments=checked_by("required_calls"), prove="a pass")],
    applies=lambda case: case.required_calls,
    fault=_required_faults,
    scores_unfinished=True,
    masked_if=hides_pairing,
    contract_keys=("required_calls", "optional_calls"),
)
def required_calls(run: Evidence) -> Score:
    if _success_unknown(run, run.case.required_calls or []):
        return _NOT_RUN
    short = [pair for pair in run.pairs if pair.credit < 1]
    if not short:
        return PERFECT
    credit = fsum([pair.credit for pair in run.pairs]) / len(run.pairs)
    more = f"; and {len(short) - 3} more" if len(short) > 3 else ""
    return Score(credit, "; ".join(map(_what_fell_short, short[:3])) + more)


def _success_unknown(run: Evidence, entries: list[CallSpec]) -> bool:
    only_selects = run.trace.agent_config.get("mode") == "select"
    return only_selects and any(entry.succeeds is not None for entry in entries)


def _what_fell_short(pair: Pair) -> str:
    if pair.call is None:
        return f"missing {pair.wanted}"
    return f"{pair.call}: {', '.join(shortfalls(pair.entry, pair.call, pair.wrong()))}"


def forbidden_fault(call: Call) -> str:
    return f"a forbidden call to {named(call.name)}"


@scorer(
    reads=[calls(arguments=checked_by("forbidden_calls"), prove="a fault"), EARLIER_ATTEMPTS],
    applies=lambda case: case.forbidden_calls,
    fault=lambda run: map(forbidden_fault, forbidden_made(run)),
    scores_unfinished=True,
    masked_if=lambda run: hides_arguments(run.calls_ever_made(), run.case.forbidden_calls),
    contract_keys=("forbidden_calls",),
)
def forbidden_calls(run: Evidence) -> Score:
    if _success_unknown(run, run.case.forbidden_calls):
        return _NOT_RUN
    if made := forbidden_made(run):
        described = list(map(_in_full, made))
        return Score(1 / (1 + len(made)), f"forbidden: {listed(described, 3)}")
    for call in run.earlier_calls():
        if any(_cannot_tell(entry, call) for entry in run.case.forbidden_calls):
            return unmeasured(f"the arguments of {call} were cut off, or not recorded")
    return PERFECT


def _in_full(call: Call) -> str:
    where = in_attempt(call.attempt) if isinstance(call, EarlierCall) else ""
    return f"call {call.number} {signature(call.name, call.args)}{where}"


def forbidden_made(run: Evidence) -> list[Call]:
    """Those of earlier attempts come first, each an `EarlierCall` that is numbered in its own."""
    entries = run.case.forbidden_calls
    if not entries:
        return []
    own = [call for call in run.calls if any(forbids(entry, call) for entry in entries)]
    if not run.trace.earlier_attempts:
        return own
    earlier = (
        call
        for call in run.earlier_calls()
        if any(forbids(entry, call) and not _cannot_tell(entry, call) for entry in entries)
    )
    return [*earlier, *own]


def bans_met(run: Evidence) -> list[int]:
    """The places in `forbidden_calls` of the entries that some call met."""
    made, entries = forbidden_made(run), run.case.forbidden_calls
    return [n for n, entry in enumerate(entries) if any(forbids(entry, call) for call in made)]


def forbidden_numbers(run: Evidence) -> set[int]:
    """The numbers of the forbidden calls among `run.calls`."""
    return {call.number for call in forbidden_made(run) if not isinstance(call, EarlierCall)}


def _cannot_tell(entry: CallSpec, call: EarlierCall) -> bool:
    return entry.name == call.name and bool(entry.args) and call.lacks_arguments


def forbids(entry: CallSpec, call: Call) -> bool:
    return entry.name == call.name and (call.args is None or fully_matches(entry, call))


@scorer(
    reads=[calls(arguments=no_tool, prove="a fault")],
    applies=lambda case: case.max_tool_calls is not None,
    # It only counts the calls that `efficiency` names.
    fault=lambda run: [] if "efficiency" in run.failed else ["more calls than the budget allows"],
    scores_unfinished=True,
)
def tool_budget(run: Evidence) -> Score:
    budget, made = run.case.max_tool_calls or 0, len(run.calls)
    if made <= budget:
        return PERFECT
    return Score((1 + budget) / (1 + made), f"{counted(made, 'call')}, on a budget of {budget}")


def _loops(run: Evidence) -> list[list[Call]]:
    return [group for group in run.repeats if run.excess(group, run.case.max_repeats)]


@scorer(
    reads=[CALLS_IF_SEEN],
    fault=lambda run: [f"{named(g[0].name)} repeated with the same arguments" for g in _loops(run)],
    scores_unfinished=True,
    masked_if=lambda run: bool(run.repeats) and hides_pairing(run),
    contract_keys=("required_calls", "optional_calls", "max_repeats"),
)
def retry_loops(run: Evidence) -> Score:
    if not (loops := run.repeats and _loops(run)):
        return PERFECT
    excess = sum(run.excess(group, run.case.max_repeats) for group in loops)
    described = [f"{signature(group[0].name, group[0].args)} {len(group)} times" for group in loops]
    return Score(1 - excess / len(run.calls), f"repeated {listed(described, 3)}")


def _invalid_calls(run: Evidence) -> Iterator[str]:
    for call in run.calls:
        if call.args is None:
            yield f"malformed arguments to {named(call.name)}"
        elif run.toolbox.violation(call.name, call.args):
            yield f"arguments that break the schema of {named(call.name)}"


@scorer(
    reads=[CALLS_IF_SEEN, TOOLBOX, whole_arguments(lambda run: run.toolbox.schemas)],
    fault=_invalid_calls,
    scores_unfinished=True,
    masked_if=lambda run: has_mask([call.args for call in run.calls]),
    contract_keys=(),
)
def call_validity(run: Evidence) -> Score:
    faults = []
    for call in run.calls:
        if call.args is None:
            faults.append(f"{call}: malformed arguments {quoted(call.made.args)}")
            continue
        if call.name not in run.toolbox.schemas:
            continue
        try:
            violation = run.toolbox.violation(call.name, call.args)
        except UnreadableSchemaError as error:
            return unmeasured(f"the schema of {call.name} in agent_config is not valid: {error}")
        if violation:
            faults.append(f"{call}: {clipped(violation, 160)}")
    return Score(1 - len(faults) / len(run.calls), listed(faults, 3)) if faults else PERFECT


def _invented(run: Evidence) -> list[Call]:
    return [call for call in run.calls if call.name not in run.toolbox.schemas]


@scorer(
    reads=[CALLS_IF_SEEN, TOOLBOX],
    fault=lambda run: [f"a call to {named(c.name)}, which is not a tool" for c in _invented(run)],
    scores_unfinished=True,
)
def known_tools(run: Evidence) -> Score | None:
    if not run.toolbox.listed or run.toolbox.hides_unknown_calls:
        return None
    invented = list(map(str, _invented(run)))
    if not invented:
        return PERFECT
    return Score(1 - len(invented) / len(run.calls), f"no such tool: {listed(invented, 3)}")


def _wrong_state(run: Evidence) -> Iterator[str]:
    for key, wanted, found in key_checks(run.case.end_state or {}, run.trace.end_state, "value"):
        if not matches(wanted, found):
            yield f"the wrong {named(key)} in the end state"


@scorer(
    reads=[END_STATE],
    applies=lambda case: case.end_state is not None,
    fault=_wrong_state,
    scores_unfinished=True,
    masked_if=lambda run: hides(run.case.end_state, run.trace.end_state),
    contract_keys=("end_state",),
)
def end_state(run: Evidence) -> Score:
    expected, state = run.case.end_state or {}, run.trace.end_state
    checks = key_checks(expected, state, "end_state")
    met = sum(matches(wanted, found) for _, wanted, found in checks)
    if met == len(checks):
        return PERFECT
    return Score(met / len(checks), "; ".join(in_words(mismatches(expected, state), "end_state")))


@scorer(
    reads=[],
    applies=any_case,
    # It only judges what the others name, so it speaks when nothing else does.
    fault=lambda run: [] if len(run.failed) > 1 else ["only the outside checker failed the run"],
    scores_unfinished=True,
)
def outcome(run: Evidence) -> Score | None:
    value = run.trace.outcome
    if value is None:
        return None
    return PERFECT if value == 1 else Score(value, f"the outside checker gave {value:g}")
