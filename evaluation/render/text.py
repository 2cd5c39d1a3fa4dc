"""The terminal report: the verdict first, and the rest on one screen."""

from collections.abc import Iterator

from click import style

from evaluation.gate.comparison import Sides, shared_cases
from evaluation.render import phrases
from evaluation.render.terminal import joined, printable, table, wrapped
from evaluation.results import Change, Comparison, Report, Summary
from evaluation.wording import clipped, counted, listed

_COLOURS = {"pass": "green", "ungated": "cyan", "inconclusive": "yellow"}
_CASES_SHOWN, _CATEGORIES_SHOWN, _CONFIG_LINES_SHOWN, _PROBLEMS_SHOWN = 10, 8, 7, 6
_EVERYTHING = 10**9


def render_text(report: Report, *, verbose: bool = False) -> str:
    verdict = style(report.verdict.upper(), fg=_COLOURS.get(report.verdict, "red"), bold=True)
    problems = _capped(report.problems, _PROBLEMS_SHOWN, verbose)
    opening = [f"{verdict}  {printable(phrases.headline(report))}", *wrapped(problems, "- ")]
    return joined([opening, *_sections(report, verbose), wrapped(report.notes)])


def render_changes(report: Report, *, verbose: bool = False) -> str:
    """What moved since the baseline, without a verdict."""
    if report.verdict == "unusable":
        problems = ["The two cannot be compared in full:", *wrapped(report.problems, "- ")]
        return joined([problems, *_sections(report, verbose)])
    if report.gate is None:
        return "Nothing changes: it already held this run."
    return joined(_sections(report, verbose))


def _sections(report: Report, verbose: bool) -> Iterator[list[str]]:
    if report.summary:
        yield _metrics(report.summary, report.gate, report.suite.gate.alpha)
        yield _categories(report.summary, report.gate, verbose)
        yield wrapped(_figures(report.summary, report.gate))
    lines = [line for change in report.config_changes for line in phrases.describe_change(change)]
    if lines:
        shown = _capped(lines, _CONFIG_LINES_SHOWN, verbose)
        yield [style("Changed in agent_config", bold=True), *wrapped(shown, "  ")]
    yield list(_cases(report, verbose))


def _metrics(summary: Summary, gate: Comparison | None, alpha: float) -> list[str]:
    changes = gate.changes if gate else {}
    means = {"pass_rate": ("overall", summary.pass_rate, summary.cases)}
    means |= {name: (m.kind, m.mean, m.n) for name, m in summary.metrics.items()}
    compared = ["baseline", "run", "change", "95% interval"] if changes else ["mean"]
    rows = [[style(title, bold=True) for title in ("", "metric", "cases", *compared)]]
    group = ""
    for name in means | changes:
        moved = changes.get(name)
        if name not in means and not (
            moved and moved.p_value and (moved.baseline or moved.candidate)
        ):
            continue
        kind, value, cases = means.get(name, ("per run", 0.0, 0))
        if moved:
            cells = [str(moved.n), *_change_cells(moved, alpha)]
        else:
            cells = [str(cases), *(["-"] if changes else []), phrases.score(value)]
        rows.append([kind if kind != group else "", printable(name), *cells])
        group = kind
    return table(rows, left=(0, 1, 7))


def _change_cells(moved: Change, alpha: float) -> list[str]:
    figure = phrases.amount if moved.lower_is_better else phrases.score
    cells = [figure(moved.baseline), figure(moved.candidate)]
    cells += [phrases.change_of(moved), phrases.interval_of(moved)]
    if moved.p_value is not None and moved.p_value <= alpha:
        cells.append(style(f"worse, p = {moved.p_value:.2g}", fg="red"))
    return cells


def _categories(summary: Summary, gate: Comparison | None, verbose: bool) -> list[str]:
    changes = gate.category_changes if gate else {}
    names = list(summary.categories)
    if len(names) > _CATEGORIES_SHOWN:
        names.sort(
            key=lambda n: (
                changes[n].change if n in changes else 0,
                summary.categories[n].pass_rate,
            )
        )
    titles = ["category", "passed", "pass rate", "95% interval", *(["change"] if changes else [])]
    rows = [[style(title, bold=True) for title in titles]]
    for name in names[: _EVERYTHING if verbose else _CATEGORIES_SHOWN]:
        part = summary.categories[name]
        rows.append(
            [
                printable(clipped(name, 40)),
                f"{part.passed}/{part.runs}",
                phrases.percent(part.pass_rate),
                phrases.percent_range(part.pass_rate_ci),
                phrases.change_of(changes[name]) if name in changes else "",
            ]
        )
    hidden = len(names) - len(rows) + 1
    return (
        [*table(rows), *([f"… and {hidden} more (--verbose)"] if hidden else [])] if names else []
    )


def _figures(summary: Summary, gate: Comparison | None) -> Iterator[str]:
    interval = phrases.percent_range(summary.pass_rate_ci)
    rate = f"Pass rate {phrases.percent(summary.pass_rate)} (95% interval {interval})."
    if gate and gate.detectable_drop is not None:
        rate += (
            f" The test detects a drop of {gate.detectable_drop * 100:.2g} points, 80% of the time."
        )
    elif gate:
        rate += " Too few passes for the test to detect any drop."
    yield rate
    k = max(summary.pass_hat_k)
    if k > 1:
        flaky = f": {listed(summary.flaky, 3)}" if summary.flaky else ""
        yield (
            f"pass@{k} {phrases.percent(summary.pass_at_k[k])}, "
            f"pass^{k} {phrases.percent(summary.pass_hat_k[k])}; "
            f"{counted(len(summary.flaky), 'flaky case')}{flaky}."
        )
    spent = []
    if latency := summary.latency_s:
        p50, p95, p99 = map(phrases.amount, (latency.p50, latency.p95, latency.p99))
        spent.append(f"latency p50 {p50} s, p95 {p95} s, p99 {p99} s")
    for name, value in (("tokens", summary.tokens_per_run), ("cost", summary.cost_per_run)):
        moved = gate.changes.get(name) if gate else None
        if value is not None:
            since = f" ({phrases.change_of(moved)})" if moved and moved.change else ""
            spent.append(f"{name} {phrases.amount(value)}{since}")
    if spent:
        yield f"Per run: {'; '.join(spent)}."


def _cases(report: Report, verbose: bool) -> Iterator[str]:
    gate, names = report.gate, _EVERYTHING if verbose else 4
    if gate and report.baseline:
        shared = shared_cases(report.baseline, report.candidate)
        faults = {case_id: shared[case_id] for case_id in gate.regressed}
        yield from _faults("Regressed", faults, verbose)
        others = {"Also scoring lower": gate.slipped, "Improved": gate.improved}
        if shared:
            others["New, so not compared"] = gate.new_cases
        for title, ids in others.items():
            if ids:
                yield from wrapped([f"{title} ({len(ids)}): {listed(ids, names)}"])
    else:
        cases = report.candidate.by_case().items()
        faults = {key: Sides([], runs) for key, runs in cases if not all(r.passed for r in runs)}
        yield from _faults("Failing", faults, verbose)


def _faults(title: str, cases: dict[str, Sides], verbose: bool) -> Iterator[str]:
    if not cases:
        return
    yield style(f"{title} ({len(cases)})", bold=True) + "  see one in full with --case ID"
    ids = list(cases)
    shown = ids[: _EVERYTHING if verbose else _CASES_SHOWN]
    for case_id in shown:
        fault = phrases.fault_of(cases[case_id])
        yield from wrapped([f"{case_id}: {fault if verbose else clipped(fault, 160)}"], "  ")
    if rest := ids[len(shown) :]:
        yield from wrapped([f"and, explained under --verbose: {listed(rest, 8)}"], "  ")


def _capped(lines: list[str], limit: int, verbose: bool) -> list[str]:
    if verbose or len(lines) <= limit:
        return lines
    return [*lines[: limit - 1], f"… and {len(lines) - limit + 1} more (--verbose)"]
