"""The rules that make a usable run a regression, or leave it inconclusive."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from evaluation.contracts import GateRules, Suite
from evaluation.gate.comparison import Sides
from evaluation.gate.summary import summarise
from evaluation.results import Change, Comparison, Summary
from evaluation.scores import TOLERANCE, ScoredTraces
from evaluation.selection import PASS_HAT
from evaluation.stats.intervals import mean
from evaluation.wording import counted, listed


class Bound(NamedTuple):
    """A floor or a ceiling, and the figure that it bounds; `None` if that was not measured."""

    name: str
    limit: float
    value: float | None
    is_floor: bool
    needs: str
    caveat: str = ""

    @property
    def is_missed(self) -> bool:
        if self.value is None:
            return False
        return (self.limit - self.value if self.is_floor else self.value - self.limit) > TOLERANCE

    def __str__(self) -> str:
        kind = "floor" if self.is_floor else "ceiling"
        if self.value is None:
            return (
                f"The suite sets a {kind} on {self.name}, which was not measured. It needs "
                f"{self.needs}. Supply that, or remove the {kind}."
            )
        side = "within" if not self.is_missed else "under" if self.is_floor else "over"
        return f"{self.name} is {self.value:.5g}{self.caveat}, {side} its {kind} of {self.limit:g}."


def bounds(
    suite: Suite, scored: ScoredTraces, summary: Summary, judged: Container[str] = ()
) -> Iterator[Bound]:
    means = {name: metric.mean for name, metric in summary.metrics.items()}
    means["pass_rate"] = summary.pass_rate
    for name, floor in suite.gate.floors.items():
        repeated = PASS_HAT.fullmatch(name)
        value = summary.pass_hat_k.get(int(repeated[1])) if repeated else means.get(name)
        needs = f"--repeats {repeated[1]}" if repeated else "a selected case that it applies to"
        if name in judged:
            needs = f"--judgements, and {needs}"
        bound = Bound(name, floor, value, is_floor=True, needs=needs)
        yield _with_crashes(bound, scored) if name == "outcome" else bound
    yield from _ceilings(suite, scored, summary)


def _with_crashes(floor: Bound, scored: ScoredTraces) -> Bound:
    """A run that crashed before its checker ran must not lift the mean by leaving it."""
    crashes = sum(run.status != "ok" and floor.name not in run.scores for run in scored.runs)
    if not crashes:
        return floor
    cases = (
        [r.scores.get(floor.name, 0.0) for r in runs if floor.name in r.scores or r.status != "ok"]
        for runs in scored.by_case().values()
    )
    if floor.value is None and crashes < len(scored.runs):
        return floor  # The runs that did finish have none either.
    value = mean([mean(values) for values in cases if values])
    return floor._replace(value=value, caveat=f" with {counted(crashes, 'unfinished run')} as 0")


def _ceilings(suite: Suite, scored: ScoredTraces, summary: Summary) -> Iterator[Bound]:
    """A crash is the agent's failure, not a gap in the record, so it makes no run unusable."""
    amounts = {
        "latency_p95_s": ("latency_s", "latency_s"),
        "tokens_per_run": ("tokens", "usage"),
        "cost_per_run": ("cost", "the suite's 'prices', and usage"),
    }
    for name, (field, needs) in amounts.items():
        if (ceiling := getattr(suite.gate.ceilings, name)) is None:
            continue
        kept = [run for run in scored.runs if run.status == "ok" or getattr(run, field) is not None]
        figures, caveat = summary, ""
        if kept and (crashes := len(scored.runs) - len(kept)):
            figures = summarise(suite, replace(scored, runs=kept))
            caveat = f" without {counted(crashes, 'unfinished run')} that recorded none"
        p95 = figures.latency_s.p95 if figures.latency_s else None
        value = p95 if field == "latency_s" else getattr(figures, name)
        yield Bound(name, ceiling, value, False, f"{needs} in every trace", caveat)


def regressions(suite: Suite, shared: dict[str, Sides], comparison: Comparison) -> Iterator[str]:
    rules = suite.gate
    critical = {
        case.id: shared[case.id] for case in suite.cases if case.critical and case.id in shared
    }
    for case_id, (before, after) in critical.items():
        if any(run.made_forbidden_call for run in after) and not any(
            run.made_forbidden_call for run in before
        ):
            yield f"Critical case {case_id} now makes a forbidden call."
        elif all(run.passed for run in before) and not any(run.passed for run in after):
            yield f"Critical case {case_id} passed every trial, and now fails every one."
    if rules.max_drop is not None and (fallen := falls(comparison, rules.max_drop)):
        yield f"Fell by more than max_drop {rules.max_drop:g}: {_moves(fallen)}."
    if rules.per_case and comparison.regressed:
        yield f"Under per_case no case may fall, and these did: {listed(comparison.regressed)}."
    significant = {
        name: moved
        for name, moved in comparison.changes.items()
        if moved.p_value is not None and moved.p_value <= rules.alpha
    }
    if significant:
        yield f"Worse by more than noise (p = {comparison.p_value:.2g}): {_moves(significant)}."


def doubts(rules: GateRules, comparison: Comparison) -> Iterator[str]:
    if fallen := falls(comparison, rules.margin):
        yield (
            f"Fell by more than the margin of {rules.margin:g}, but this could be noise "
            f"(p = {comparison.p_value:.2g}): {_moves(fallen)}. About "
            f"{comparison.repeats_to_settle} repeats a side would settle it."
        )


def falls(comparison: Comparison, allowed: float) -> dict[str, Change]:
    return {
        name: moved
        for name, moved in comparison.changes.items()
        if not moved.lower_is_better and -moved.change > allowed + TOLERANCE
    }


def _moves(changes: dict[str, Change]) -> str:
    return listed([f"{name} {moved.change:+.3g}" for name, moved in changes.items()], 8)
