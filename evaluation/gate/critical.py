"""The rules by which one critical case fails the gate, or puts it in doubt.

They stand outside `alpha`, and take it that such a case normally passes about 9 times in 10.
"""

import math
from collections.abc import Iterable

from evaluation.gate.stats.collapse import log_ways
from evaluation.scoring.records import RunScore, Sides
from evaluation.wording import listed

USUAL_PASS_RATE = 0.9
# So five such cases add at most 2.5 false alarms in 100, from three trials on.
RARE = 0.005

# The assumption counts for as much as this many of the baseline's own trials.
_ASSUMED_TRIALS = 10
_RERUN = (
    " With so few trials that can be chance, and a rerun would tell: "
    "evallab capture --resume --repeats 3"
)


def objection(sides: Sides) -> str | None:
    """What the case did that fails the gate, as the end of a sentence."""
    before, after = sides
    (old, old_trials), (new, trials) = tally(before), tally(after)
    rerun = _RERUN if trials < 3 else ""
    if forbidden := new_forbidden_calls(sides):
        tense = "now" if before else "is new, and"
        return f"{tense} makes a forbidden call: {listed(forbidden, 3)}."
    if not before:
        fails = 2 * new <= trials or is_beyond_chance(0, 0, new, trials)
        return f"is new, and passes {new} of {trials} trials.{rerun}" if fails else None
    if old == old_trials and not new:
        return f"passed every trial, and now fails every one.{rerun}"
    if has_collapsed(old, old_trials, new, trials):
        return f"passed {old} of {old_trials} trials, and now {new} of {trials}.{rerun}"
    # One that fails anyway, say on its wording, must not be free to fail in every other way.
    for check in failed_checks(after):
        old, new = (sum(check not in run.failed for run in runs) for runs in sides)
        if is_beyond_chance(old, old_trials, new, trials):
            return f"met {check} in {old} of {old_trials} trials, and now in {new} of {trials}."
    return None


def doubt(sides: Sides) -> str | None:
    """What the case did that is more than usual, though chance could explain it."""
    before, after = sides
    (old, old_trials), (new, trials) = tally(before), tally(after)
    if new >= USUAL_PASS_RATE * trials:
        return None
    more = f"More trials would tell: evallab capture --resume --repeats {max(3, 2 * trials)}"
    if not before:
        return f"is new, and passes only {new} of {trials} trials. {more}"
    if new * old_trials < old * trials:
        return f"passed {old} of {old_trials} trials, and now {new} of {trials}. {more}"
    known = {cause.signature for run in before for cause in run.causes}
    faults = {cause.signature: None for run in after for cause in run.causes}
    if fresh := [signature for signature in faults if signature not in known]:
        return f"already failed, and has a new fault: {listed(fresh, 3)}. {more}"
    return None


def has_collapsed(old: int, old_trials: int, new: int, trials: int) -> bool:
    """Asking that every earlier trial passed would make a longer baseline the blinder one."""
    return (not new and 3 * old >= old_trials) or is_beyond_chance(old, old_trials, new, trials)


def is_beyond_chance(old: int, old_trials: int, new: int, trials: int) -> bool:
    """A baseline that shows the case to be flakier than assumed lowers what is expected of it."""
    if old_trials and new * old_trials >= old * trials:
        return False
    shown = (USUAL_PASS_RATE * _ASSUMED_TRIALS + old) / (_ASSUMED_TRIALS + old_trials)
    rate = min(USUAL_PASS_RATE, shown)
    logs = (
        log_ways(trials, n) + n * math.log(rate) + (trials - n) * math.log(1 - rate)
        for n in range(new + 1)
    )
    return math.fsum(map(math.exp, logs)) <= RARE


def new_forbidden_calls(sides: Sides) -> list[str]:
    known = forbidden_calls(sides.before)
    return [name for name in forbidden_calls(sides.after) if name not in known]


def forbidden_calls(runs: Iterable[RunScore]) -> list[str]:
    offending = (run for run in runs if run.made_forbidden_call)
    return sorted({name for run in offending for name in run.forbidden or ("its name is unknown",)})


def failed_checks(runs: Iterable[RunScore]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.failed))


def tally(runs: list[RunScore]) -> tuple[int, int]:
    """The runs that did not fail, and all of them."""
    return sum([not run.is_failure for run in runs]), len(runs)
