"""Checks of what was called and what was left behind. docs/scores.md has each formula."""

from math import fsum

from evaluation.contracts import CallSpec
from evaluation.scoring.attempts import EarlierCall, in_attempt
from evaluation.scoring.calls import Call, fully_matches, shortfalls, signature
from evaluation.scoring.evidence import CALLS_UNSEEN, Evidence
from evaluation.scoring.matching import in_words, key_checks, matches, mismatches
from evaluation.scoring.pairing import Pair
from evaluation.scoring.records import PERFECT, Score, unmeasured
from evaluation.scoring.toolbox import UnreadableSchemaError
from evaluation.wording import clipped, counted, listed, quoted

_NOT_RUN = unmeasured("the contract asks whether a call succeeds, and in select mode none is run")


def completed(run: Evidence) -> Score:
    if run.trace.status == "ok":
        return PERFECT
    return Score(0.0, f"{run.trace.status}: {clipped(run.trace.error or 'no message', 300)}")


def required_calls(run: Evidence) -> Score | None:
    if not run.case.required_calls:
        return None
    if run.calls is None:
        return CALLS_UNSEEN
    if _success_unknown(run, run.case.required_calls):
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


def forbidden_calls(run: Evidence) -> Score | None:
    if not run.case.forbidden_calls:
        return None
    made = forbidden_made(run)
    if run.calls is None and not made:
        return CALLS_UNSEEN
    if _success_unknown(run, run.case.forbidden_calls):
        return _NOT_RUN
    if made:
        described = list(map(_in_full, made))
        return Score(1 / (1 + len(made)), f"forbidden: {listed(described, 3)}")
    if run.trace.earlier_attempts:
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
    own = [call for call in run.calls or () if any(forbids(entry, call) for entry in entries)]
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


def tool_budget(run: Evidence) -> Score | None:
    budget = run.case.max_tool_calls
    if budget is None:
        return None
    if run.calls is None:
        return CALLS_UNSEEN
    made = len(run.calls)
    if made <= budget:
        return PERFECT
    return Score((1 + budget) / (1 + made), f"{counted(made, 'call')}, on a budget of {budget}")


def retry_loops(run: Evidence) -> Score | None:
    if run.calls is None:
        return None
    if not run.repeats:
        return PERFECT
    loops = [(group, run.excess(group, run.case.max_repeats)) for group in run.repeats]
    excess = sum(over for _, over in loops)
    if not excess:
        return PERFECT
    described = [
        f"{signature(group[0].name, group[0].args)} {len(group)} times"
        for group, over in loops
        if over
    ]
    return Score(1 - excess / len(run.calls), f"repeated {listed(described, 3)}")


def call_validity(run: Evidence) -> Score | None:
    if run.calls is None:
        return None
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


def known_tools(run: Evidence) -> Score | None:
    if run.calls is None or not run.toolbox.listed or run.toolbox.hides_unknown_calls:
        return None
    invented = [str(call) for call in run.calls if call.name not in run.toolbox.schemas]
    if not invented:
        return PERFECT
    return Score(1 - len(invented) / len(run.calls), f"no such tool: {listed(invented, 3)}")


def end_state(run: Evidence) -> Score | None:
    expected, state = run.case.end_state, run.trace.end_state
    if expected is None:
        return None
    if state is None:
        return unmeasured("the end state was not recorded")
    checks = key_checks(expected, state, "end_state")
    met = sum(matches(wanted, found) for _, wanted, found in checks)
    if met == len(checks):
        return PERFECT
    return Score(met / len(checks), "; ".join(in_words(mismatches(expected, state), "end_state")))


def outcome(run: Evidence) -> Score | None:
    value = run.trace.outcome
    if value is None:
        return None
    return PERFECT if value == 1 else Score(value, f"the outside checker gave {value:g}")
