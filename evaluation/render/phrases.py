"""Sentences and figures that every report format shares. They are plain text, not yet escaped."""

import difflib

from evaluation.gate.comparison import Sides, fallen_metrics
from evaluation.gate.usability import tally
from evaluation.results import Change, ConfigChange, Interval, Report
from evaluation.wording import clipped, counted, quoted

# The reasons that name a call come before those that only count calls.
_TELLING_FIRST = ("completed", "forbidden_calls", "required_calls", "call_validity", "efficiency")


def headline(report: Report) -> str:
    """What follows the verdict on its line."""
    runs, gate = report.candidate.runs, report.gate
    line = f"{tally(runs)} runs" if runs else "no runs"
    if gate and gate.changes:
        rate = gate.changes["pass_rate"]
        shared = f" on {counted(gate.shared_cases, 'shared case')}" if gate.new_cases else ""
        line += f"; pass rate{shared} {percent(rate.baseline)} → {percent(rate.candidate)}"
    elif report.baseline is None:
        line += "; no baseline to compare with"
    if model := report.model_change:
        which = "model" if model.key == "model" else "model's build"
        old, new = (
            clipped(str(side), 40 if model.key == "model" else 13)
            for side in (model.before, model.after)
        )
        line += (
            f". The {which} differs from the baseline's ({old} → {new}); "
            "to cut your own baseline, run: evallab baseline"
        )
    return line


def percent(share: float) -> str:
    """Never rounded to 0% or 100% unless it is so."""
    shown = min(max(share, 0.001), 0.999) if 0 < share < 1 else share
    return f"{shown:.1%}".replace(".0%", "%")


def score(value: float) -> str:
    return f"{min(value, 0.999) if value < 1 else value:.3f}"


def amount(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"


def change_of(moved: Change) -> str:
    if not moved.change:
        return "0"
    return amount(moved.change, "+") if moved.lower_is_better else f"{moved.change:+.3f}"


def interval_of(moved: Change) -> str:
    if moved.interval is None:
        return ""
    low, high = (
        amount(end, "+") if moved.lower_is_better else f"{end:+.3f}" for end in moved.interval
    )
    return f"{low} to {high}"


def percent_range(interval: Interval) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def fault_of(sides: Sides) -> str:
    """The call and argument at fault in a case that got worse, from its worst trial."""
    fallen = fallen_metrics(sides)
    worst = min(sides.after, key=lambda run: sum(run.scores.get(name, 1) - 1 for name in fallen))
    names = [name for name in fallen if name in worst.reasons]
    if not names:
        worst = min(sides.after, key=lambda run: run.passed)
        names = list(worst.failed)
    names.sort(key=lambda name: (*_TELLING_FIRST, name).index(name))
    return f"{names[0]}: {worst.reasons[names[0]]}" if names else ""


def describe_change(change: ConfigChange) -> list[str]:
    """One line, and for a long text its changed lines too."""
    before, after = change.before, change.after
    if (
        change.key.startswith("watched.")
        or max(len(quoted(before, 99)), len(quoted(after, 99))) > 60
    ):
        what = "added" if before is None else "removed" if after is None else "changed"
        lines = [f"{change.key}: {what}"]
        if isinstance(before, str) and isinstance(after, str) and " " in before + after:
            diff = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0))[2:]
            lines += [f"  {line[0]} {line[1:]}" for line in diff if not line.startswith("@@")]
        return lines
    return [f"{change.key}: {quoted(before)} → {quoted(after)}"]
