"""Falls that a team has accepted, and exactly what each of them waives."""

from typing import Annotated, Literal

from msgspec import Meta

from evaluation.contracts import Name, Spec
from evaluation.gate import critical
from evaluation.scoring.records import RunScore, Sides

_Passes = Annotated[str, Meta(pattern=r"^\d{1,9}/[1-9]\d{0,8}$")]


class Fall(Spec, frozen=True, kw_only=True):
    """One case when it was accepted. Passes are written as in `2/3`; a new case has no `was`."""

    was: _Passes | None = None
    now: _Passes
    fails: list[Name] = []
    fails_old_contract: list[Name] = []
    forbidden_calls: list[Name] = []
    # Only for a critical case, whose waiver is that exact.
    faults: list[Name] = []


class Acceptance(Spec, frozen=True):
    """`baseline` is the digest of the only baseline against which this holds.

    `cases` is `None` once someone has deleted the last of them from the file.
    """

    reason: Name
    baseline: Name
    cases: dict[Name, Fall] | None


class Acceptances(Spec, frozen=True):
    format: Literal[1]
    accepted: list[Acceptance] | None


def fall_of(sides: Sides, then: Sides | None, is_critical: bool) -> Fall:
    """`then` holds the same runs under the baseline's contract, if that was another."""
    views = [sides, then] if then else [sides]
    faults = {cause.signature for view in views for run in view.after for cause in run.causes}
    return Fall(
        faults=sorted(faults) if is_critical else [],
        was=_passes(sides.before) if sides.before else None,
        now=_passes(sides.after),
        fails=critical.failed_checks(sides.after),
        fails_old_contract=critical.failed_checks(then.after) if then else [],
        forbidden_calls=sorted({n for view in views for n in critical.new_forbidden_calls(view)}),
    )


def covers(accepted: Fall, sides: Sides, then: Sides | None, is_critical: bool) -> bool:
    """Only the fall that was accepted is waived, and no later fault of another kind."""
    now = fall_of(sides, then, is_critical)
    if not {*now.forbidden_calls} <= {*accepted.forbidden_calls}:
        return False
    if not is_critical:
        # A noisy agent slips in some new way at each capture, which must not end the waiver.
        known = {*accepted.fails, *critical.failed_checks(sides.before)}
        strays = sum(not known.issuperset(run.failed) for run in sides.after)
        return 2 * strays <= len(sides.after)
    (old, old_trials), (new, trials) = (map(int, fall.now.split("/")) for fall in (accepted, now))
    return (
        {*now.fails} <= {*accepted.fails}
        and {*now.faults} <= {*accepted.faults}
        and {*now.fails_old_contract} <= {*accepted.fails_old_contract}
        and not critical.has_collapsed(old, old_trials, new, trials)
    )


def _passes(runs: list[RunScore]) -> str:
    return "{}/{}".format(*critical.tally(runs))
