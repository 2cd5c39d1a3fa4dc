"""One side's figures. Means are over cases, each case first averaged over its trials."""

from collections.abc import Callable, Container

from evaluation.contracts import Suite
from evaluation.gate.records import Latency, MetricMean, Summary
from evaluation.gate.stats.intervals import mean, percentile, wilson_interval
from evaluation.gate.stats.repeats import pass_at_k, pass_hat_k
from evaluation.scoring.records import Kind, RunScore, ScoredTraces

UNCATEGORISED = "(none)"

Cases = dict[str, list[RunScore]]


def summarise(suite: Suite, scored: ScoredTraces) -> Summary:
    """Some run must have been checked. A category in which none was has no figures."""
    cases = scored.by_case()
    summary = _figures(cases, scored.kinds)
    for category, ids in categories(suite, cases).items():
        if not all(run.unchecked for key in ids for run in cases[key]):
            summary.categories[category] = _figures({key: cases[key] for key in ids}, scored.kinds)
    return summary


def categories(suite: Suite, cases: Container[str]) -> dict[str, list[str]]:
    """These cases' ids by category, in the suite's order; empty if none has a category."""
    grouped: dict[str, list[str]] = {}
    for case in suite.cases:
        if case.id in cases:
            grouped.setdefault(case.category or UNCATEGORISED, []).append(case.id)
    return {} if grouped.keys() == {UNCATEGORISED} else grouped


def pass_rate(runs: list[RunScore]) -> float:
    return sum([run.passed for run in runs]) / len(runs)


def metric_means(runs: list[RunScore]) -> dict[str, float]:
    """One case's mean of each metric, over the trials that it applies to."""
    if len(runs) == 1:
        return runs[0].scores
    names = {name for run in runs for name in run.scores}
    return {name: mean([run.scores[name] for run in runs if name in run.scores]) for name in names}


def _figures(cases: Cases, kinds: dict[str, Kind]) -> Summary:
    # A run that crashed needs no judge to fail, so it stays in.
    checked = {
        key: (trials, sum([run.passed for run in runs]))
        for key, runs in cases.items()
        if (trials := sum([not run.unchecked for run in runs]))
    }
    tallies = list(checked.values())
    rate = mean([passes / trials for trials, passes in tallies])
    by_case = [metric_means(runs) for runs in cases.values()]
    metrics = {}
    for name, kind in kinds.items():
        values = [means[name] for means in by_case if name in means]
        if values:
            metrics[name] = MetricMean(mean(values), len(values), kind)
    latencies = sorted(v for case in _recorded(cases, lambda run: run.latency_s) for v in case)
    tokens = _recorded(cases, lambda run: run.tokens)
    costs = _recorded(cases, lambda run: run.cost)
    return Summary(
        cases=len(checked),
        runs=sum(trials for trials, _ in tallies),
        passed=sum(passes for _, passes in tallies),
        errors=sum(run.status != "ok" for runs in cases.values() for run in runs),
        pass_rate=rate,
        pass_rate_ci=wilson_interval(rate, len(checked)),
        pass_at_k=pass_at_k(tallies),
        pass_hat_k=pass_hat_k(tallies),
        metrics=metrics,
        flaky=[key for key, (trials, passes) in checked.items() if 0 < passes < trials],
        unchecked=[key for key in cases if key not in checked],
        latency_s=Latency(*(percentile(latencies, p) for p in (0.5, 0.95, 0.99)))
        if latencies
        else None,
        tokens_per_run=mean(list(map(mean, tokens))) if tokens else None,
        cost_per_run=mean(list(map(mean, costs))) if costs else None,
    )


def _recorded(cases: Cases, read: Callable[[RunScore], float | None]) -> list[list[float]]:
    """Each case's values, or nothing if a run lacks one: a part is not passed off as the whole."""
    found = []
    for runs in cases.values():
        values = [value for run in runs if (value := read(run)) is not None]
        if len(values) < len(runs):
            return []
        found.append(values)
    return found
