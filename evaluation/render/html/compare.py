"""Several runs side by side, as one HTML file."""

from evaluation.gate.records import Change, Matchup, SideBySide
from evaluation.render.compare_text import figure_rows
from evaluation.render.html.diffs import diff_lines
from evaluation.render.html.page import render_page
from evaluation.render.tables import Row, Table, change_cells


def render_compare_html(result: SideBySide) -> str:
    return render_page(
        "compare.html",
        result=result,
        figures=figure_rows(result) if result.contenders else [],
        matchups=[(matchup, _changes(matchup, result.alpha)) for matchup in result.matchups],
        diff_lines=diff_lines,
    )


def _changes(matchup: Matchup, alpha: float) -> Table:
    rows = [
        Row(name, change_cells(moved), _reading(moved, alpha), moved)
        for name, moved in matchup.comparison.changes.items()
        if not moved.lower_is_better or moved.baseline or moved.candidate
    ]
    return Table(["Metric", "Cases", matchup.first, matchup.second, "Change", "95% interval"], rows)


def _reading(moved: Change, alpha: float) -> str:
    if moved.p_value is None or moved.p_value > alpha:
        return ""
    direction = "better" if (moved.change < 0) == moved.lower_is_better else "worse"
    return f"{direction}, p = {moved.p_value:.2g}"
