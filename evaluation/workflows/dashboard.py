"""Puts the history's pages on a server."""

from evaluation.history.server import Dashboard, Pages
from evaluation.render.html.dashboard import render_dashboard
from evaluation.workflows.browsing import History
from evaluation.workflows.html_report import html_report


def open_dashboard(history: History, port: int) -> Dashboard:
    """Listening, but not yet answering. Each page looks at the trace files anew."""
    suite = history.suite.name if history.suite else None
    pages = Pages(
        runs=lambda: render_dashboard(history.runs(), suite),
        report=lambda run, baseline: html_report(history.report(run, baseline)),
    )
    pages.runs()  # So that a missing extra shows in the terminal, and the first page comes quickly.
    return Dashboard(pages, port)
