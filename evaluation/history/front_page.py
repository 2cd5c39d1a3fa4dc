"""The dashboard's front page: trends, and the runs to choose from."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from evaluation.history.records import PastRun
from evaluation.history.text import known_figures, of_this_suite, when
from evaluation.render import phrases
from evaluation.render.html.page import render_page

_RUNS_DRAWN = 60


class Point(NamedTuple):
    """Heights are percentages from the top. A run without the figure leaves a gap."""

    run: PastRun
    x: float
    y: float
    text: str
    interval: tuple[float, float] | None


class Trend(NamedTuple):
    title: str
    top: str
    points: list[Point]
    lines: list[tuple[Point, Point]]


def render_dashboard(runs: list[PastRun], suite: str | None) -> str:
    """`runs` come newest first."""
    shown = of_this_suite(runs)
    dated = [run for run in shown if run.captured_at][:_RUNS_DRAWN][::-1]
    usable = [run for run in shown if run.status in ("complete", "partial")]
    return render_page(
        "dashboard.html",
        scripts=["dashboard.js"],
        suite=suite,
        runs=shown,
        hidden=len(runs) - len(shown),
        chosen=[run.id for run in usable[:2]],
        figures=known_figures(shown),
        when=when,
        dated=dated,
        trends=[trend for trend in _trends(dated) if trend.points],
    )


def _trends(runs: list[PastRun]) -> Iterator[Trend]:
    yield _trend("Pass rate", runs, [run.pass_rate for run in runs], phrases.percent, top=1)
    amounts = {
        "Latency p95, seconds": [run.latency_p95_s for run in runs],
        "Tokens a run": [run.tokens_per_run for run in runs],
        "Cost a run": [run.cost_per_run for run in runs],
    }
    for title, values in amounts.items():
        yield _trend(title, runs, values, phrases.amount, top=max(filter(None, values), default=1))
    for name in dict.fromkeys(name for run in runs for name in run.metrics):
        yield _trend(name, runs, [run.metrics.get(name) for run in runs], phrases.score, top=1)


def _trend(
    title: str,
    runs: list[PastRun],
    values: list[float | None],
    text: Callable[[float], str],
    *,
    top: float,
) -> Trend:
    def height(value: float) -> float:
        return round(100 - 100 * value / top, 2)

    points = []
    for number, (run, value) in enumerate(zip(runs, values, strict=True)):
        if value is not None:
            low, high = run.pass_rate_low, run.pass_rate_high
            has_interval = text is phrases.percent and low is not None and high is not None
            interval = (height(low or 0), height(high or 0)) if has_interval else None
            x = round(100 * (number + 0.5) / len(runs), 2)
            points.append(Point(run, x, height(value), text(value), interval))
    # Only runs of the whole suite measure the same thing, so only they are joined.
    whole = [point for point in points if point.run.status == "complete"]
    lines = list(pairwise(whole))
    return Trend(title, text(top).removesuffix(".000"), points, lines)
