"""The report as one HTML file."""

from collections.abc import Iterable

from evaluation.gate.failure_groups import group_failures, leading_groups
from evaluation.gate.records import Report
from evaluation.render import tables
from evaluation.render.html.cases import CASES_A_CHUNK, CaseBook, TracedRun
from evaluation.render.html.charts import charts_of
from evaluation.render.html.diffs import diff_lines
from evaluation.render.html.page import PLOTLY, render_page, require
from evaluation.render.terminal import printable

_SCRIPTS = ("dom.js", "align.js", "case-view.js", "case-table.js", "report.js")


def render_report_html(report: Report, traced: Iterable[TracedRun]) -> str:
    """`traced` gives each scored run with its trace."""
    require("jinja2", "plotly")
    book = CaseBook(report, traced)
    groups = group_failures(report.candidate, report.baseline if report.gate else None)
    charts = charts_of(report, book.captured_at)
    drawn = [chart for chart in charts if chart.data]
    data = {
        "metrics": [(printable(name), kind) for name, kind in report.candidate.kinds.items()],
        "causes": [printable(": ".join(filter(None, [g.signature, g.error]))) for g in groups],
        "casesAChunk": CASES_A_CHUNK,
        "cases": list(book.rows(groups)),
        "charts": [chart._asdict() for chart in drawn],
    }
    return render_page(
        "report.html",
        scripts=[*_SCRIPTS, *([PLOTLY, "charts.js"] if drawn else [])],
        report=report,
        metrics=tables.metric_table(report),
        categories=tables.category_table(report),
        diff_lines=diff_lines,
        groups=groups,
        leading=leading_groups(groups, 5),
        charts=charts,
        data=data,
        chunks=book.chunks(),
    )
