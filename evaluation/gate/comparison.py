"""A run against its baseline, case by case."""

import math
from collections import Counter
from statistics import NormalDist, harmonic_mean
from typing import TYPE_CHECKING, NamedTuple

from evaluation.contracts import Suite
from evaluation.gate.measures import Measure, measures_of
from evaluation.gate.summary import categories, metric_means, pass_rate
from evaluation.results import Change, Comparison
from evaluation.scores import TOLERANCE, RunScore, ScoredTraces
from evaluation.stats.intervals import mean, mean_interval
from evaluation.stats.mcnemar import mcnemar_chi2, mcnemar_exact
from evaluation.stats.power import Tally, detectable_drop, repeats_to_settle

if TYPE_CHECKING:
    from evaluation.stats.permutation import PairedTest


class Sides(NamedTuple):
    before: list[RunScore]
    after: list[RunScore]


def shared_cases(baseline: ScoredTraces, candidate: ScoredTraces) -> dict[str, Sides]:
    """A case that the baseline ran with another input is not shared: it is new."""
    before = baseline.by_case()
    return {
        case_id: Sides(before[case_id], runs)
        for case_id, runs in candidate.by_case().items()
        if case_id in before and not any(run.input_changed for run in before[case_id])
    }


def list_moves(shared: dict[str, Sides], candidate: ScoredTraces) -> Comparison:
    """Which cases moved. One that the infrastructure failed is not held against the agent."""
    moves = Comparison(
        shared_cases=len(shared), regressed=[], improved=[], slipped=[], new_cases=[]
    )
    moves.new_cases = sorted({run.case_id for run in candidate.runs} - shared.keys())
    for case_id, (before, after) in shared.items():
        if any(run.status == "infra_error" or run.is_undecided for run in (*before, *after)):
            continue
        change = pass_rate(after) - pass_rate(before)
        if change:
            (moves.improved if change > 0 else moves.regressed).append(case_id)
        elif fallen_metrics(Sides(before, after)):
            moves.slipped.append(case_id)
    return moves


def fallen_metrics(sides: Sides) -> list[str]:
    old, new = map(metric_means, sides)
    return [name for name in new if name in old and new[name] < old[name] - TOLERANCE]


def compare(
    suite: Suite, shared: dict[str, Sides], candidate: ScoredTraces, *, two_sided: bool = False
) -> Comparison:
    comparison = list_moves(shared, candidate)
    measures = measures_of(candidate, suite.gate.also_test)
    cases = list(shared.values())
    comparison.changes = {m.name: moved for m in measures if (moved := _change(m, cases))}
    for category, ids in categories(suite, shared).items():
        if moved := _change(measures[0], [shared[case_id] for case_id in ids]):
            comparison.category_changes[category] = moved
    if all(len(before) == len(after) == 1 for before, after in cases):
        flips = len(comparison.regressed), len(comparison.improved)
        comparison.mcnemar_p, comparison.mcnemar_chi2_p = (
            mcnemar_exact(*flips),
            mcnemar_chi2(*flips),
        )

    tested = [m for m in measures if m.tested and m.name in comparison.changes]
    test = _run_test(cases, tested, suite.gate.alpha, two_sided)
    for measure, p_value in zip(tested, test.p_values, strict=True):
        comparison.changes[measure.name].p_value = float(p_value)
    comparison.p_value = float(test.p_values.min())
    if not two_sided:
        _add_power(comparison, suite, cases, tested, test)
    return comparison


def _change(measure: Measure, cases: list[Sides]) -> Change | None:
    old, new = [], []
    for sides in cases:
        before, after = (
            [v for run in runs if (v := measure.read(run)) is not None] for runs in sides
        )
        if before and after:
            old.append(mean(before))
            new.append(mean(after))
    if not old:
        return None
    differences = [after - before for before, after in zip(old, new, strict=True)]
    interval = mean_interval(differences)
    if interval and measure.is_score:
        interval = max(-1.0, interval[0]), min(1.0, interval[1])
    return Change(
        baseline=mean(old),
        candidate=mean(new),
        change=mean(differences),
        interval=interval,
        n=len(old),
        lower_is_better=not measure.is_score,
    )


def _run_test(
    cases: list[Sides], measures: list[Measure], alpha: float, two_sided: bool
) -> "PairedTest":
    import numpy as np

    from evaluation.stats.permutation import Block, paired_test

    by_shape: dict[tuple[int, int], list[RunScore]] = {}
    for before, after in cases:
        by_shape.setdefault((len(before), len(after)), []).extend(before + after)
    blocks = []
    for (before_trials, after_trials), runs in sorted(by_shape.items()):
        values = np.empty((len(runs), len(measures)))
        for column, measure in enumerate(measures):
            read = np.array(list(map(measure.read, runs)), dtype=float)
            values[:, column] = read if measure.is_score else -read
        shaped = values.reshape(-1, before_trials + after_trials, len(measures))
        blocks.append(Block(shaped, before_trials))
    return paired_test(blocks, alpha, two_sided=two_sided)


def _add_power(
    comparison: Comparison,
    suite: Suite,
    cases: list[Sides],
    tested: list[Measure],
    test: "PairedTest",
) -> None:
    rules = suite.gate
    tallies = Counter(
        Tally(len(before), len(after), sum(run.passed for run in before + after))
        for before, after in cases
    )
    comparison.detectable_drop = detectable_drop(tallies, rules.alpha, test.critical_z)
    trials = harmonic_mean([len(runs) for sides in cases for runs in sides])
    critical_z = max(test.critical_z, NormalDist().inv_cdf(1 - rules.alpha))
    needed = [
        repeats_to_settle(-moved.change * moved.n, float(spread), trials, critical_z)
        for measure, spread in zip(tested, test.spreads, strict=True)
        if measure.is_score
        and (moved := comparison.changes[measure.name]).change < -rules.margin - TOLERANCE
    ]
    if needed and (comparison.p_value or math.inf) > rules.alpha:
        comparison.repeats_to_settle = min(needed)
